"""Which blocks of two versions of a page differ, and which old one became which new one."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from xxhash import xxh32_intdigest

from linksieve.core.parse.blocks import Blocks, Mark
from linksieve.core.parse.places import Place

# The shapes of bare numbers, which only the block before them gives a meaning.
_BARE = frozenset(map(xxh32_intdigest, (b"", b".", b",", b"()")))
_MOST_MATCHED = 10_000  # matching can take the square of this, so more counts as one difference


class Block(NamedTuple):
    at: int
    text: int
    place: Place
    mark: Mark
    key: int  # by which it is recognized on other pages, whatever its value


class Edit(NamedTuple):
    """A block that was removed or added, or one that keeps its shape and has another value."""

    old: Block | None
    new: Block | None


def block_at(blocks: Blocks, at: int) -> Block:
    return Block(at, blocks.texts[at], blocks.place_of(at), blocks.mark_of(at), key_at(blocks, at))


def key_at(blocks: Blocks, at: int) -> int:
    key = blocks.mark_of(at).masked_shape
    if at and key in _BARE:
        return (key * 31 + blocks.mark_of(at - 1).masked_shape) & 0xFFFFFFFF
    return key


def edits(old: Blocks, new: Blocks) -> Iterator[list[Edit]]:
    """In groups of neighbours. Titles are left out."""
    return _edits(old, _after_title(old), new, _after_title(new), (_masked, _texts, _outer_shapes))


def common_start(a: Sequence[Hashable], b: Sequence[Hashable]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((n for n, (x, y) in pairs if x != y), min(len(a), len(b)))


def opcodes(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[tuple[bool, slice, slice]]:
    """The stretches of two sequences, and whether they are equal.

    `SequenceMatcher` is slow, so it gets only what lies between a common start and a common end.
    """
    head = common_start(a, b)
    tail = common_start(a[head:][::-1], b[head:][::-1])
    yield True, slice(head), slice(head)
    middles = a[head : len(a) - tail], b[head : len(b) - tail]
    if max(map(len, middles)) > _MOST_MATCHED:
        yield False, slice(head, len(a) - tail), slice(head, len(b) - tail)
    elif any(middles):
        for tag, i, j, k, m in SequenceMatcher(None, *middles).get_opcodes():
            yield tag == "equal", slice(head + i, head + j), slice(head + k, head + m)
    yield True, slice(len(a) - tail, None), slice(len(b) - tail, None)


_Keys = Callable[[Blocks, range], Sequence[int]]


def _edits(
    old: Blocks, before: range, new: Blocks, after: range, ways: Sequence[_Keys]
) -> Iterator[list[Edit]]:
    """Each way of matching blocks is tried on what the earlier ones left."""
    if not (ways and before and after):
        removed = [Edit(block_at(old, at), None) for at in before]
        yield removed + [Edit(None, block_at(new, at)) for at in after]
        return
    keys, *other_ways = ways
    for is_equal, in_old, in_new in opcodes(keys(old, before), keys(new, after)):
        a, b = before[in_old], after[in_new]
        if not is_equal:
            yield from _edits(old, a, new, b, other_ways)
        elif _texts(old, a) != _texts(new, b):
            pairs = ((i, k) for i, k in zip(a, b, strict=True) if old.texts[i] != new.texts[k])
            yield from ([Edit(block_at(old, i), block_at(new, k))] for i, k in pairs)


def _after_title(blocks: Blocks) -> range:
    has_title = bool(blocks.texts) and blocks.place_of(0) == Place.TITLE
    return range(has_title, len(blocks.texts))


def _texts(blocks: Blocks, part: range) -> Sequence[int]:
    return blocks.texts[part.start : part.stop]


def _masked(blocks: Blocks, part: range) -> Sequence[int]:
    keys = list(_texts(blocks, part))
    for at, mark in blocks.marks.items():
        if at in part:
            keys[at - part.start] = mark.masked
    return keys


def _outer_shapes(blocks: Blocks, part: range) -> Sequence[int]:
    """In the content, a block with another number is simply another block."""
    return [
        blocks.mark_of(at).masked_shape if blocks.place_of(at).is_outside else blocks.texts[at]
        for at in part
    ]
