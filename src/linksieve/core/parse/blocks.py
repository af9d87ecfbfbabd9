"""The fingerprint of a page's text: two hashes for each of its blocks, in order.

A block starts at each line, table cell and link, so a label is recognized in any list. One hash is
of the block as it stands. The other is of its shape, which for a short block leaves out numbers.
Across a site, a block that repeats is template, and a shape that repeats is a field or a counter.
The fingerprint also has each block's place, and a mark for each block with a sign of noise.
No text is stored, so a sign that a later release words differently can make a block differ once.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import unquote_plus

from xxhash import xxh32_digest, xxh32_intdigest

from linksieve.core import urls
from linksieve.core.parse.places import Place
from linksieve.core.parse.signs import LONG, Moment, Sign, signs_of

# Of a longer page, all that lies between these first and last blocks counts as one block.
_FIRST_BLOCKS, _LAST_BLOCKS = 1800, 200
_OWN_SHAPE = b"\0"  # stands for the shape of a long block, which is the block itself
_NOT_IN_SHAPE = b" 0123456789abcdef"  # ids and hashes are numbers too
_URL_WORD = re.compile(r"[^\W_]{3,}")
_MOST_URL_WORDS = 16  # the last ones
_ECHO = b"\1"
_ALL_BUT_ECHOES = bytes(set(range(256)) - {*_ECHO, *b"\n"})
_COUNTS, _RUN, _MARK = struct.Struct(">3H"), struct.Struct(">HB"), struct.Struct(">HB5I")


class Run(NamedTuple):
    """The blocks from `start` on lie in this place."""

    start: int
    place: int


class Mark(NamedTuple):
    """The `Signs` of a block, with hashes for its texts."""

    kinds: int
    seconds: int
    step: int
    steady: int
    masked: int
    masked_shape: int


class Blocks(NamedTuple):
    texts: Sequence[int]
    shapes: Sequence[int]
    echoes: Sequence[int]  # the positions of the short blocks that repeat a word of the page's URL
    runs: Sequence[Run]
    marks: Mapping[int, Mark]  # by position
    long: Sequence[int] = ()  # the positions of the long blocks

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        count, run_count, mark_count = _COUNTS.unpack_from(packed)
        hashes = struct.unpack_from(f">{2 * count}I", packed, _COUNTS.size)
        shapes, own = list(hashes[count:]), xxh32_intdigest(_OWN_SHAPE)
        for at in (long := [at for at, shape in enumerate(shapes) if shape == own]):
            shapes[at] = hashes[at]
        runs_at = _COUNTS.size + 8 * count
        marks_at = runs_at + _RUN.size * run_count
        echoes_at = marks_at + _MARK.size * mark_count
        runs = list(map(Run._make, _RUN.iter_unpack(packed[runs_at:marks_at])))
        marks = {at: Mark(*rest) for at, *rest in _MARK.iter_unpack(packed[marks_at:echoes_at])}
        echoes = [at for at, echo in enumerate(packed[echoes_at:].split(b"\n")) if echo]
        return cls(hashes[:count], shapes, echoes, runs, marks, long)

    def place_of(self, at: int) -> Place:
        return Place(self.runs[bisect_right(self.runs, (at, len(Place))) - 1].place)

    def mark_of(self, at: int) -> Mark:
        text = self.texts[at]
        return self.marks.get(at) or Mark(Sign.NONE, 0, 0, text, text, self.shapes[at])


class BlockTexts(NamedTuple):
    """A page's text, cut into blocks."""

    texts: list[bytes]
    places: dict[int, Place]  # from each position on
    long: list[int]  # the positions of the long ones
    short: bytes  # a line for each block, with a stand-in for the long ones

    @classmethod
    def of(cls, parts: Iterable[tuple[Place, bytes]]) -> Self:
        """Each part has a line for each block.

        This runs for every page, so it leaves the loops to the methods of `bytes`.
        """
        texts: list[bytes] = []
        starts: dict[int, Place] = {}
        for place, part in parts:
            starts[len(texts)] = place
            texts += filter(None, map(bytes.strip, part.split(b"\n")))
        if middle := texts[_FIRST_BLOCKS:-_LAST_BLOCKS]:
            texts[_FIRST_BLOCKS:-_LAST_BLOCKS] = [b" ".join(middle)]
            first = {at: place for at, place in starts.items() if at < _FIRST_BLOCKS}
            last = {max(_FIRST_BLOCKS, at - len(middle)) + 1: place for at, place in starts.items()}
            starts = first | {_FIRST_BLOCKS: Place.CONTENT} | last
        lines = (texts := texts or [b""]).copy()
        for at in (long := [at for at, text in enumerate(texts) if len(text) >= LONG]):
            lines[at] = _OWN_SHAPE
        return cls(texts, starts, long, b"\n".join(lines))

    def fingerprint(self, url: str, marks: Mapping[int, Mark]) -> bytes:
        """As `Blocks.unpack` reads it."""
        texts, short = self.texts, self.short.lower()
        shapes = short.translate(None, _NOT_IN_SHAPE).split(b"\n")
        for word in _words_of(url):
            short = short.replace(word, _ECHO)
        return b"".join(
            [
                _COUNTS.pack(len(texts), len(self.places), len(marks)),
                *map(xxh32_digest, texts + shapes),
                *map(_RUN.pack, self.places, self.places.values()),
                *[_MARK.pack(at, *mark) for at, mark in marks.items()],
                short.translate(None, _ALL_BUT_ECHOES).rstrip(b"\n"),
            ]
        )


@lru_cache(maxsize=4096)  # most such blocks are on many pages
def mark_of(
    block: bytes, triggers: tuple[int, ...], moments: tuple[Moment, ...], now: int
) -> Mark | None:
    if not (signs := signs_of(block, triggers, moments, now)):
        return None
    steady, masked = signs.steady.encode(), signs.masked.encode()
    shape = masked.lower().translate(None, _NOT_IN_SHAPE)
    hashes = map(xxh32_intdigest, (steady, masked, shape))
    return Mark(signs.kinds, signs.seconds, signs.step, *hashes)


def _words_of(url: str) -> list[bytes]:
    target = unquote_plus(urls.target_of(url).removesuffix(".html"))
    words = _URL_WORD.findall(target.lower())[-_MOST_URL_WORDS:]
    if not target.isascii():  # bytes are lowered only as far as they are ASCII
        words += [word.title() for word in words]
    return [word.encode(errors="replace").lower() for word in words]
