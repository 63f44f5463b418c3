"""Whether an alignment fits its recordings, with the corpus as its own acoustic model."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
