"""Showing a changed line that is too long to show whole."""

from collections.abc import Iterator, Sequence

from linksieve.extensions.comparison.alignment import common_start

_WIDTH, _LEAD = 160, 40  # how much is shown, and how much of that is before its difference


def excerpts(lines: Sequence[str], others: Sequence[str], most: int) -> Iterator[str]:
    """Of the first lines, the part where each departs from the most similar of the other side."""
    for line in lines[:most]:
        shared = max((common_start(line, other) for other in others[:most]), default=0)
        start = max(0, shared - _LEAD) if len(line) > _WIDTH else 0
        yield "…" * bool(start) + line[start : start + _WIDTH] + "…" * (start + _WIDTH < len(line))
