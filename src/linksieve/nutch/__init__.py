"""Nutch's URL filters and normalizers, read from its own files and giving its own verdicts."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from linksieve.nutch.conf import NutchConf
    from linksieve.nutch.filters import (
        DomainDenylistURLFilter,
        DomainURLFilter,
        PrefixURLFilter,
        SuffixURLFilter,
        URLFilter,
        UrlValidator,
    )
    from linksieve.nutch.patternfilters import AutomatonURLFilter, FastURLFilter, RegexURLFilter
    from linksieve.nutch.seeds import read_seeds

__all__ = [
    "AutomatonURLFilter",
    "DomainDenylistURLFilter",
    "DomainURLFilter",
    "FastURLFilter",
    "NutchConf",
    "PrefixURLFilter",
    "RegexURLFilter",
    "SuffixURLFilter",
    "URLFilter",
    "UrlValidator",
    "read_seeds",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        """Names are imported on first use, so reading a list of URLs loads no filter."""
        if name in __all__:
            for module in ("seeds", "filters", "patternfilters", "conf"):
                if found := vars(importlib.import_module(f"{__name__}.{module}")).get(name):
                    return found
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
