"""Many patterns searched for at once, with the answer of a plain loop and a bound on its time.

An RE2 set finds, in one linear pass, every pattern that can match. Only those that RE2 cannot
express exactly (look-around, back-references) then run in a backtracking engine, on a clock.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from linksieve.rules import syntax

# Seconds that one pattern may take on one URL. Sound patterns need microseconds.
TIME_LIMIT = 0.05
# A pattern that keeps running out of time gets a tenth, so that many such URLs stall nothing.
_TIMEOUTS_FORGIVEN = 20
_SET_SIZE = 4000  # RE2 refuses to compile sets that are much larger
_SET_MEMORY = 64 << 20


class PatternTimeout(Exception):
    """The pattern at `index` could not be decided in time."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index


@dataclass(frozen=True, slots=True)
class Pattern:
    """One pattern, written for both engines.

    `exact` is in the syntax of the `regex` package. `screen` is in RE2's, and must be found in
    every printable ASCII text that `exact` is found in; if `decisive`, then in no other.
    """

    exact: str
    screen: str = ""
    decisive: bool = False

    @classmethod
    def from_python(cls, source: str) -> Self:
        """Raises `re.error` for what `re` would refuse."""
        tree = syntax.parse(source)
        return cls(syntax.for_regex(tree), *syntax.for_re2(tree))


class PatternSet:
    def __init__(self, patterns: Sequence[Pattern]) -> None:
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
        screened = text.isascii() and text.isprintable()
        for start, screens, decisive in self._blocks:
            hits = screens.Match(text) if screened and screens else None
            if hits:
                hits.sort()
                hits.pop()  # the sentinel
                for hit in hits:
                    if decisive[hit] or self._search(start + hit, text):
                        yield start + hit
            else:
                indexes = range(start, start + len(decisive))
                yield from (index for index in indexes if self._search(index, text))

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
    def _blocks(self) -> list[tuple[int, Any, list[bool]]]:
        starts = range(0, len(self._patterns), _SET_SIZE)
        return [(at, *_compile_set(self._patterns[at : at + _SET_SIZE])) for at in starts]


def _compile_set(patterns: Sequence[Pattern]) -> tuple[Any, list[bool]]:
    """The RE2 set, or None if it is too large, and which of its hits need no second look."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = _SET_MEMORY
    screens = re2.Set.SearchSet(options)
    decisive = []
    for pattern in patterns:
        try:
            screens.Add(pattern.screen)
            decisive.append(pattern.decisive)
        except re2.error:  # such as a count above 1,000: let every text through to `exact`
            screens.Add("")
            decisive.append(False)
    # RE2 reports running out of memory as "no match". A sentinel that always hits tells them apart.
    screens.Add("")
    try:
        screens.Compile()
    except re2.error:
        return None, decisive
    return screens, decisive
