"""What a Graph is made of."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, overload

from linksieve.rules.verdicts import REQUESTED, State
from linksieve.store.reader import Reader

T = TypeVar("T")

_METADATA = (
    *("title", "description", "h1", "canonical_url", "language", "robots"),
    *("size", "elapsed", "content_hash", "stale", "stale_since"),
)
NODE_COLUMNS = (
    "id, url, state, depth, status, content_type, reason, detail, user_data, metadata, "
    + ", ".join(_METADATA)
)


@dataclass(frozen=True)
class Node:
    """A URL, and what became of it."""

    url: str
    state: State
    depth: int | None
    scanned: bool  # it was requested, whatever the answer
    response_status: int | None
    content_type: str | None
    title: str | None
    metadata: dict[str, Any] = field(hash=False, repr=False)
    user_data: dict[str, Any] = field(hash=False, repr=False)
    reason: str | None
    detail: str | None
    _source: tuple[Reader, int] = field(compare=False, repr=False)

    @property
    def html(self) -> str | None:
        """The page's HTML, if the crawl had `keep_html`."""
        reader, task = self._source
        return reader.html_of(task) if self.state == "fetched" else None

    def get_title(self) -> str | None:
        return self.title


def node_from(reader: Reader, row: Sequence[Any]) -> Node:
    """From a row of `NODE_COLUMNS`."""
    task, url, state, depth, status, content_type, reason, detail, user_data, extra = row[:10]
    metadata = {name: v for name, v in zip(_METADATA, row[10:], strict=True) if v is not None}
    return Node(
        *(url, state, depth, state in REQUESTED, status, content_type, metadata.get("title")),
        metadata | json.loads(extra) if extra else metadata,
        json.loads(user_data) if user_data else {},
        *(reason, detail, (reader, task)),
    )


class Edge(NamedTuple):
    """A link from one URL to another. `kind` is the element that made it, or `redirect`."""

    source_url: str
    target_url: str
    kind: str
    anchor_text: str
    rel: str


class Problem(NamedTuple):
    """Something that went wrong without failing the page: user code raised, or a limit was met."""

    url: str
    source: str
    message: str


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
        # `list` makes an iterator and then asks for the length, so that iterator gets these rows.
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
