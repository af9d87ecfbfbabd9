"""Our own patterns, which match a URL as people read it: /кошик/, and not its encoding.

A pattern that is itself percent-encoded or in punycode is matched against the encoded URL.
"""

import heapq
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

from linksieve.core.rules.patterns import Pattern, PatternSet
from linksieve.core.rules.readable import readable_escapes, readable_host, readable_url

_NEVER = Pattern("(?!)", r"\x00", decisive=True)


class Spelling(NamedTuple):
    """The parts of a URL that a pattern sees decoded."""

    host: bool
    escapes: bool
    spaces: bool

    @classmethod
    def of(cls, source: str) -> Self:
        return cls("xn--" not in source, "%" not in source or not source.isascii(), " " in source)

    def spell(self, url: str) -> str:
        url = readable_host(url) if self.host else url
        url = readable_escapes(url) if self.escapes else url
        return url.replace("%20", " ") if self.spaces else url


class UrlPatterns:
    def __init__(self, sources: Iterable[str]) -> None:
        self._sources = list(map(_in_one_spelling, sources))
        self._plain = PatternSet.from_python(self._sources)
        self._has_spaces = any(" " in source for source in self._sources)

    def first(self, url: str) -> int | None:
        """The index of the first pattern found in the URL."""
        return next(self.matching(url), None) if self._sources else None

    def matching(self, url: str) -> Iterator[int]:
        """The index of each pattern found in the URL, in order. May raise `PatternTimeout`."""
        if readable_url(url) == url and not (self._has_spaces and "%20" in url):
            return self._plain.matching(url)
        found = (each.matching(spelling.spell(url)) for spelling, each in self._by_spelling.items())
        return heapq.merge(*found)

    @cached_property
    def _by_spelling(self) -> dict[Spelling, PatternSet]:
        spellings = list(map(Spelling.of, self._sources))
        sets = {}
        for spelling in set(spellings):
            patterns = [
                Pattern.from_python(source, any_script=True) if its == spelling else _NEVER
                for source, its in zip(self._sources, spellings, strict=True)
            ]
            sets[spelling] = PatternSet(patterns, any_script=True)
        return sets


def is_found(source: str, url: str) -> bool:
    """For a single pattern, with no bound on its time."""
    source = _in_one_spelling(source)
    return re.search(source, Spelling.of(source).spell(url)) is not None


def _in_one_spelling(source: str) -> str:
    """A pattern that mixes another script with percent-encoding is decoded as a whole."""
    return source if source.isascii() else readable_escapes(source)
