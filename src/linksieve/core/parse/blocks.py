"""The fingerprint of a page's text: two hashes for each of its blocks, in order.

A block starts at each line, table cell and link, so a label is recognized in any list. One hash is
of the block as it stands. The other is of its shape, which for a short block leaves out numbers.
Across a site, a block that repeats is template, and a shape that repeats is a field or a counter.
"""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple, Self
from urllib.parse import unquote_plus

from xxhash import xxh32_digest, xxh32_intdigest

from linksieve.core import urls

# Of a longer page, all that lies between these first and last blocks counts as one block.
_FIRST_BLOCKS, _LAST_BLOCKS = 1800, 200
_LONG = 160  # bytes; a heading, a timer or a list of chosen filters is shorter
_OWN_SHAPE = b"\0"  # stands for the shape of a long block, which is the block itself
_NOT_IN_SHAPE = b" 0123456789abcdef"  # ids and hashes are numbers too
_URL_WORD = re.compile(r"[^\W_]{3,}")
_MOST_URL_WORDS = 16  # the last ones
_ECHO = b"\1"
_ALL_BUT_ECHOES = bytes(set(range(256)) - {*_ECHO, *b"\n"})


class Blocks(NamedTuple):
    texts: Sequence[int]
    shapes: Sequence[int]
    echoes: Sequence[int]  # the positions of the short blocks that repeat a word of the page's URL

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        count, own = int.from_bytes(packed[:2]), xxh32_intdigest(_OWN_SHAPE)
        hashes = struct.unpack_from(f">{2 * count}I", packed, 2)
        pairs = zip(hashes, hashes[count:], strict=False)
        shapes = [text if shape == own else shape for text, shape in pairs]
        marks = packed[2 + 8 * count :].split(b"\n")
        return cls(hashes[:count], shapes, [at for at, mark in enumerate(marks) if mark])


def fingerprint(text: bytes, url: str) -> bytes:
    """As `Blocks.unpack` reads it. `text` has a line for each block.

    This runs for every page, so it leaves the loops to the methods of `bytes`.
    """
    blocks = [*filter(None, map(bytes.strip, text.split(b"\n")))] or [b""]
    if middle := blocks[_FIRST_BLOCKS:-_LAST_BLOCKS]:
        blocks[_FIRST_BLOCKS:-_LAST_BLOCKS] = [b" ".join(middle)]
    short = b"\n".join([block if len(block) < _LONG else _OWN_SHAPE for block in blocks]).lower()
    shapes = short.translate(None, _NOT_IN_SHAPE).split(b"\n")
    for word in _words_of(url):
        short = short.replace(word, _ECHO)
    marks = short.translate(None, _ALL_BUT_ECHOES).rstrip(b"\n")
    return b"".join([len(blocks).to_bytes(2), *map(xxh32_digest, blocks + shapes), marks])


def _words_of(url: str) -> list[bytes]:
    target = unquote_plus(urls.target_of(url).removesuffix(".html"))
    words = _URL_WORD.findall(target.lower())[-_MOST_URL_WORDS:]
    if not target.isascii():  # bytes are lowered only as far as they are ASCII
        words += [word.title() for word in words]
    return [word.encode(errors="replace").lower() for word in words]
