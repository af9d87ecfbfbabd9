"""Nutch's URL filters and normalizers, read from its own files and giving its own verdicts."""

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
