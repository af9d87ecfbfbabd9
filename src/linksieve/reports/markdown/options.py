"""What a user can ask of a page's Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, TypedDict

from linksieve.core.errors import InputError

SMALLEST_CHUNK = 50  # characters; with less, not even a code fence leaves room for a word


class ContentChoices(TypedDict, total=False):
    """The keyword arguments of the functions that give Markdown."""

    content: Literal["main", "all"]
    keep: str | Iterable[str]
    drop: str | Iterable[str]
    indexable: bool
    link_targets: bool


@dataclass(frozen=True)
class ContentOptions:
    everything: bool = False
    keep: tuple[str, ...] = ()  # selectors
    drop: tuple[str, ...] = ()
    changed: bool = False
    indexable: bool = False
    link_targets: bool = True
    chunks: bool = False
    chunk_size: int | None = None
    chunk_overlap: int = 0

    def __post_init__(self) -> None:
        size, overlap = self.chunk_size, self.chunk_overlap
        if size is not None and size < SMALLEST_CHUNK:
            raise InputError(f"a chunk's size should be {SMALLEST_CHUNK} characters or more")
        if overlap and size is None:
            raise InputError("chunks can overlap only if they have a size")
        if overlap and size and not 10 <= overlap <= size // 2:
            raise InputError(
                f"the overlap should be from 10 to {size // 2}, which is half the size"
            )

    @classmethod
    def of(
        cls,
        content: str = "main",
        keep: str | Iterable[str] = (),
        drop: str | Iterable[str] = (),
        *,
        changed: bool = False,
        indexable: bool = False,
        link_targets: bool = True,
        chunks: bool = False,
        chunk_size: int | None = None,
        chunk_overlap: int = 0,
    ) -> Self:
        if content not in ("main", "all"):
            raise InputError(f"content should be 'main' or 'all', and not {content!r}")
        kept, dropped = ((each,) if isinstance(each, str) else tuple(each) for each in (keep, drop))
        chunking = chunks or chunk_size is not None, chunk_size, chunk_overlap
        return cls(content == "all", kept, dropped, changed, indexable, link_targets, *chunking)
