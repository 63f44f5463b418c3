"""What every layer needs: errors, files, seeds, devices, progress and parallel work."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
