"""What a Graph is made of."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar, overload

T = TypeVar("T")


class Edge(NamedTuple):
    """A link from one URL to another. `kind` is the element that made it, or `redirect`."""

    source_url: str
    target_url: str
    kind: str
    anchor_text: str
    rel: str


class Rows(Sequence[T]):
    """A sequence that is read from the file each time that it is used."""

    def __init__(self, read: Callable[[], Iterator[T]]) -> None:
        self._read = read
        self._unstarted: list[T] | None = None

    def __iter__(self) -> Iterator[T]:
        def rows() -> Iterator[T]:
            self._unstarted = None
            yield from counted or self._read()

        counted: list[T] = []
        self._unstarted = counted
        return rows()

    def __reversed__(self) -> Iterator[T]:
        return reversed(list(self._read()))

    def __len__(self) -> int:
        counted, self._unstarted = self._unstarted, None
        if counted is None:
            return sum(1 for _ in self._read())
        # `list` makes an iterator and then asks for the length. Share the rows, to read only once.
        counted += self._read()
        return len(counted)

    def __bool__(self) -> bool:
        return any(True for _ in self._read())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple | Rows) and list(self._read()) == list(other)

    def __repr__(self) -> str:
        first = list(itertools.islice(self._read(), 4))
        return repr(first) if len(first) < 4 else f"{repr(first[:3])[:-1]}, ...]"

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice) or index < 0:
            return list(self._read())[index]
        for row in itertools.islice(self._read(), index, None):
            return row
        raise IndexError(index)
