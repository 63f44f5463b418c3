"""Files in and out: tables, text, audio, and writing that leaves no half files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
