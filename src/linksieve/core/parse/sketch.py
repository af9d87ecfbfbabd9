"""A page's text in a few hundred bytes: enough to tell later whether any of it was new.

The text is taken in pieces, each of which stood between two tags. So a link's label or a table's
cell is recognized in whatever list it appears.
"""

import re
import struct
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote_plus

from xxhash import xxh32_intdigest

from linksieve.core import urls

if TYPE_CHECKING:  # readers of a crawl file need no HTML parser
    from turbohtml import Document

MOST_PIECES = 64  # the longest are taken, since menus are made of short ones
_PARAGRAPH = 160  # bytes; a heading or a list of chosen filters is shorter
_URL_WORD = re.compile(r"[^\W_]{3,}")
_NAMED_FILE = re.compile(r"^[^?]*/[^/?]*[A-Za-z]\.html?$")
_DIGITS = b"0123456789"
_HEX_DIGITS = _DIGITS + b"abcdefABCDEF"


class Sketch(NamedTuple):
    """Hashes of pieces. The first two leave out the numbers, and the third has them."""

    prose: tuple[int, ...]
    echoes: tuple[int, ...]  # short pieces that repeat a word of the page's URL
    figures: tuple[int, ...]
    is_whole: bool

    @classmethod
    def unpack(cls, packed: bytes) -> "Sketch":
        prose, echoes = packed[0], packed[0] + packed[1]
        hashes = struct.unpack_from(f"<{len(packed) // 4}I", packed, 2)
        return cls(hashes[:prose], hashes[prose:echoes], hashes[echoes:], echoes < MOST_PIECES)


def needs_sketch(url: str, links: Iterable[str]) -> bool:
    """Not for a named file, such as `install.html`, unless it offers URLs that may be its copies.

    No trap is made of those, so only an exact repeat matters, and a sketch is a sixth of a parse.
    """
    if not _NAMED_FILE.search(url):
        return True
    origin = urls.origin_of(url)
    return any(link.startswith(origin) for link in links if "?" in link)


def text_sketch(tree: "Document", url: str, title: str | None) -> bytes:
    """How many hashes of prose and of echoes there are, and then all the hashes."""
    distinct = dict.fromkeys(tree.stripped_strings)
    for code in tree.iter_elements(("script", "style")):
        distinct.pop(code.text.strip(), None)
    longest = sorted(distinct, key=len)[-MOST_PIECES:]
    if title and len(distinct) > MOST_PIECES:
        longest[0] = title
    url_words = _URL_WORD.findall(unquote_plus(urls.target_of(url)).lower())

    prose: list[bytes] = []
    echoes: list[bytes] = []
    figures: list[bytes] = []
    for piece in map(str.lower, longest):
        data = piece.encode(errors="replace")
        if len(data.translate(None, _DIGITS)) < len(data):
            figures.append(data)
            data = data.translate(None, _HEX_DIGITS)
        is_echo = len(data) < _PARAGRAPH and any(map(piece.__contains__, url_words))
        (echoes if is_echo else prose).append(data)
    hashes = [*map(xxh32_intdigest, prose + echoes + figures)]
    return struct.pack(f"<BB{len(hashes)}I", len(prose), len(echoes), *hashes)
