"""Nutch's URL filters and normalizers, read from its own files and giving its own verdicts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
