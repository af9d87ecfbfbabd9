"""The fingerprint of a page's text: two hashes for each of its blocks, in order.

A block starts at each line, table cell and link, so a label is recognized in any list. One hash is
of the block as it stands. The other is of its shape, which leaves out numbers and case. Across a
site, a block that repeats is template, and a shape that repeats is a field, a counter or a timer.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self
from urllib.parse import unquote_plus

from xxhash import xxh32_digest

from linksieve.core import urls

# Of a longer page, all that lies between these first and last blocks counts as one block.
_FIRST_BLOCKS, _LAST_BLOCKS = 1800, 200
_PARAGRAPH = 140  # bytes without spaces; a heading or a list of chosen filters is shorter
_MOST_ECHOES = 32  # places that are looked at for each word of the URL
_MOST_URL_WORDS = 32
_URL_WORD = re.compile(r"[^\W_]{3,}")
_LIST_NUMBER = re.compile(rb"\n *\d+\. ")
_NUMBERS = b"0123456789abcdef"  # ids and hashes are numbers too


class Blocks(NamedTuple):
    """The first block is the title."""

    texts: Sequence[int]
    shapes: Sequence[int]
    echoes: Sequence[int]  # the positions of the short blocks that repeat a word of the page's URL

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        count, *hashes = struct.unpack(f">{len(packed) // 4}I", packed)
        return cls(hashes[:count], hashes[count : 2 * count], hashes[2 * count :])


def fingerprint(title: str, text: str, url: str) -> bytes:
    """As `Blocks.unpack` reads it. In `text`, two spaces part the cells of a row."""
    data = _LIST_NUMBER.sub(b"\n", f"\n{text}".encode(errors="replace"))
    blocks = data.replace(b"  ", b"\n").translate(None, b" \t").split(None, _FIRST_BLOCKS)
    if len(blocks) > _FIRST_BLOCKS:
        middle, *last = blocks.pop().rsplit(None, _LAST_BLOCKS)
        blocks += [middle.replace(b"\n", b""), *last]
    blocks.insert(0, title.encode(errors="replace").replace(b" ", b""))
    lowered = b"\n".join(blocks).lower()
    shapes = lowered.translate(None, _NUMBERS).split(b"\n")
    echoes = sorted({at for at in _echoes(lowered, url) if len(blocks[at]) < _PARAGRAPH})
    hashes = b"".join(map(xxh32_digest, blocks + shapes))
    return struct.pack(f">I{len(hashes)}s{len(echoes)}I", len(blocks), hashes, *echoes)


def _echoes(lowered: bytes, url: str) -> Iterator[int]:
    words = _URL_WORD.findall(unquote_plus(urls.target_of(url)).lower())[:_MOST_URL_WORDS]
    # Bytes are lowered only as far as they are ASCII.
    words += [word.title() for word in words if not word.isascii()]
    for word in words:
        block = 0
        for before in lowered.split(word.encode(errors="replace").lower(), _MOST_ECHOES)[:-1]:
            yield (block := block + before.count(b"\n"))
