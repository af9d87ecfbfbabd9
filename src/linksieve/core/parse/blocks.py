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
_MOST_URL_WORDS = 32
_MOST_ECHOES = 16  # of each word


class Blocks(NamedTuple):
    texts: Sequence[int]
    shapes: Sequence[int]
    echoes: Sequence[int]  # the positions of the short blocks that repeat a word of the page's URL

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        count, *values = struct.unpack(f">{len(packed) // 4}I", packed)
        texts, own = values[:count], xxh32_intdigest(_OWN_SHAPE)
        pairs = zip(texts, values[count : 2 * count], strict=True)
        shapes = [text if shape == own else shape for text, shape in pairs]
        return cls(texts, shapes, values[2 * count :])


def fingerprint(text: str, url: str) -> bytes:
    """As `Blocks.unpack` reads it. `text` has a line for each block."""
    blocks = [*filter(None, map(bytes.strip, text.encode(errors="replace").split(b"\n")))] or [b""]
    if middle := blocks[_FIRST_BLOCKS:-_LAST_BLOCKS]:
        blocks[_FIRST_BLOCKS:-_LAST_BLOCKS] = [b" ".join(middle)]
    short = b"\n".join([block if len(block) < _LONG else _OWN_SHAPE for block in blocks]).lower()
    shapes = short.translate(None, _NOT_IN_SHAPE).split(b"\n")
    hashes, echoes = b"".join(map(xxh32_digest, blocks + shapes)), _echoes(short, url)
    return struct.pack(f">I{len(hashes)}s{len(echoes)}I", len(blocks), hashes, *echoes)


def _echoes(lowered: bytes, url: str) -> list[int]:
    words = _URL_WORD.findall(unquote_plus(urls.target_of(url).removesuffix(".html")).lower())
    del words[_MOST_URL_WORDS:]
    # Bytes are lowered only as far as they are ASCII.
    words += [word.title() for word in words if not word.isascii()]
    echoes = set()
    for word in words:
        block = 0
        for before in lowered.split(word.encode(errors="replace").lower(), _MOST_ECHOES)[:-1]:
            echoes.add(block := block + before.count(b"\n"))
    return sorted(echoes)
