"""Sets of characters, and how to write one so that every regex engine reads it alike."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CharSet:
    ranges: tuple[tuple[int, int], ...] = ()  # inclusive, in order, and never adjacent

    @staticmethod
    def of(ranges: Iterable[tuple[int, int]]) -> "CharSet":
        merged: list[tuple[int, int]] = []
        for first, last in sorted(span for span in ranges if span[0] <= span[1]):
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
            else:
                merged.append((first, last))
        return CharSet(tuple(merged))

    def __or__(self, other: "CharSet") -> "CharSet":
        return CharSet.of(self.ranges + other.ranges)

    def __and__(self, other: "CharSet") -> "CharSet":
        return ~(~self | ~other)

    def __invert__(self) -> "CharSet":
        firsts = [0, *(last + 1 for _, last in self.ranges)]
        lasts = [*(first - 1 for first, _ in self.ranges), sys.maxunicode]
        return CharSet.of(zip(firsts, lasts, strict=True))

    def __contains__(self, code: int) -> bool:
        return any(first <= code <= last for first, last in self.ranges)

    def for_regex(self) -> str:
        return _written(self.ranges) or "(?!)"

    def for_re2(self) -> str:
        """The printable ASCII members, which are all that a prefilter meets."""
        return _written((self & spans(" ~")).ranges) or r"\x00"


def spans(*members: str) -> CharSet:
    """From single characters and pairs of a first and a last: `spans("az", "_")`."""
    return CharSet.of((ord(member[0]), ord(member[-1])) for member in members)


EVERYTHING = ~CharSet()


def _written(ranges: tuple[tuple[int, int], ...]) -> str:
    members = [escaped(a) if a == b else f"{escaped(a)}-{escaped(b)}" for a, b in ranges]
    if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
        return members[0]
    return f"[{''.join(members)}]" if members else ""


def escaped(code: int) -> str:
    if code > 0x7F:
        return f"\\U{code:08x}"
    return chr(code) if chr(code).isalnum() else f"\\x{code:02x}"
