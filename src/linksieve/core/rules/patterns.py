"""Searching for many patterns at once, with the same result as a loop and a time limit.

An RE2 set finds, in one linear pass, every pattern that can match. Only those that RE2 cannot
express exactly (look-around, back-references) then run in a backtracking engine, with a timeout.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from linksieve.core.rules import syntax

# Seconds that one pattern may take on one URL. Sound patterns need microseconds.
TIME_LIMIT = 0.05
# After this many timeouts a pattern gets a tenth of the time, so it cannot stall the crawl.
_TIMEOUTS_FORGIVEN = 20
_SET_SIZE = 4000  # RE2 refuses to compile sets that are much larger
_SET_MEMORY = 64 << 20
_NOT_PRINTABLE_ASCII = re.compile("[^ -~]")


class PatternTimeout(Exception):
    """The pattern at `index` could not be decided in time."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index


@dataclass(frozen=True, slots=True)
class Pattern:
    """One pattern, written for both engines.

    `exact` is in the syntax of the `regex` package. `prefilter` is in RE2's, and must be found in
    every printable ASCII text that `exact` is found in; if `decisive`, then in no other.
    """

    exact: str
    prefilter: str = ""
    decisive: bool = False

    @classmethod
    def from_python(cls, source: str, *, any_script: bool = False) -> Self:
        """Raises `re.error` for what `re` would refuse. `any_script` is as in `for_re2`."""
        tree = syntax.parse(source)
        prefilter = syntax.for_re2(tree, any_script=any_script)
        return cls(syntax.for_regex(tree), prefilter, not any_script and syntax.is_regular(tree))


class PatternSet:
    def __init__(self, patterns: Sequence[Pattern], *, any_script: bool = False) -> None:
        """`any_script`: the prefilters were written with it, so they serve for every text."""
        self._any_script = any_script
        self._patterns = list(patterns)
        self._compiled: dict[int, Any] = {}
        self._timeouts = [0] * len(patterns)

    @classmethod
    def from_python(cls, sources: Iterable[str]) -> Self:
        return cls([Pattern.from_python(source) for source in sources])

    def first(self, text: str) -> int | None:
        """The index of the first pattern found in `text`."""
        return next(self.matching(text), None) if self._patterns else None

    def matching(self, text: str) -> Iterator[int]:
        """The index of each pattern found in `text`, in order. May raise `PatternTimeout`."""
        shown = _NOT_PRINTABLE_ASCII.sub(syntax.BEYOND_ASCII, text) if self._any_script else text
        is_prefiltered = self._any_script or (text.isascii() and text.isprintable())
        for start, prefilters in self._sets.items():
            if hits := prefilters.Match(shown) if is_prefiltered and prefilters else None:
                hits.sort()
                hits.pop()  # the one that always hits
                for hit in hits:
                    if self._patterns[start + hit].decisive or self._search(start + hit, text):
                        yield start + hit
            else:
                yield from (index for index in self._block(start) if self._search(index, text))

    def _block(self, start: int) -> range:
        return range(start, min(start + _SET_SIZE, len(self._patterns)))

    def _search(self, index: int, text: str) -> bool:
        if index not in self._compiled:
            import regex

            self._compiled[index] = regex.compile(self._patterns[index].exact)
        limit = TIME_LIMIT if self._timeouts[index] < _TIMEOUTS_FORGIVEN else TIME_LIMIT / 10
        try:
            return self._compiled[index].search(text, timeout=limit) is not None
        except TimeoutError:
            self._timeouts[index] += 1
            raise PatternTimeout(index) from None

    @cached_property
    def _sets(self) -> dict[int, Any]:
        """By the index of their first pattern."""
        return {at: self._compile_set(at) for at in range(0, len(self._patterns), _SET_SIZE)}

    def _compile_set(self, start: int) -> Any:
        """None if it is too large."""
        import re2

        options = re2.Options()
        options.log_errors = False
        options.max_mem = _SET_MEMORY
        prefilters = re2.Set.SearchSet(options)
        for index in self._block(start):
            try:
                prefilters.Add(self._patterns[index].prefilter)
            except re2.error:  # such as a count above 1,000: let every text through to `exact`
                prefilters.Add("")
                self._patterns[index] = Pattern(self._patterns[index].exact)
        # RE2 reports running out of memory as "no match". A pattern that always hits shows which.
        prefilters.Add("")
        try:
            prefilters.Compile()
        except re2.error:
            return None
        return prefilters
