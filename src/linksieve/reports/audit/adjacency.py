"""The links of a large site, at four bytes each."""

from array import array
from collections.abc import Iterable, Iterator, Sequence


class Adjacency:
    """Each id's distinct targets, stored one after another in a single array."""

    def __init__(self, rows: Iterable[tuple[int, set[int]]], ids: int) -> None:
        """`rows` has each source once, in any order, and every id is below `ids`."""
        self._targets = array("I")
        self._starts, self._ends = array("Q", [0]) * ids, array("Q", [0]) * ids
        for source, targets in rows:
            self._starts[source] = len(self._targets)
            self._targets.extend(targets)
            self._ends[source] = len(self._targets)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, source: int) -> Sequence[int]:
        return self._targets[self._starts[source] : self._ends[source]]

    def __iter__(self) -> Iterator[Sequence[int]]:
        return map(self.__getitem__, range(len(self)))
