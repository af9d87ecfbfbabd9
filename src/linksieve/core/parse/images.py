"""The fingerprint of a page's images, by which the pages of a gallery are told apart."""

import re
from typing import TYPE_CHECKING

from xxhash import xxh32_digest

if TYPE_CHECKING:
    from linksieve.core.parse.page import Page

_MOST_IMAGES = 64
# In a query, an id or a file name chooses the image. A signature or a time stamp does not.
_CHOICE = re.compile(r"=(\d{1,7}|[^&]*\.[A-Za-z]{3,4})(?=&|$)")


def image_hashes(page: "Page") -> bytes | None:
    """Four bytes for each of the first images."""
    images = page.select("img")[:_MOST_IMAGES]
    sources = dict.fromkeys(image.attr("data-src") or image.attr("src") or "" for image in images)
    return b"".join(map(_hash, sources)) or None


def _hash(source: str) -> bytes:
    path, _, query = source.partition("?")
    name = " ".join((path, *_CHOICE.findall(query))) if query else path
    return xxh32_digest(name.encode(errors="replace"))
