"""A page's own words, without its menus: their count, and a signature to compare them by."""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import xxhash

if TYPE_CHECKING:
    from turbohtml import Document, Element

SIGNATURE_SIZE = 128  # bytes, one for each hash function
_SHINGLE = 3  # words
_FEWEST_WORDS = 25  # fewer say too little to call two pages alike

_NAMES = ("nav", "navbar", "navigation", "menu", "sidebar", "footer", "cookie-banner", "comments")
_BOILERPLATE = ", ".join(
    (
        "nav, aside, footer, dialog, noscript, svg, button, select, textarea, label, [hidden]",
        "header:not(article *, main *, [role=main] *)",
        *(f"[role={role}]" for role in ("navigation", "banner", "contentinfo", "complementary")),
        *(f"#{name}, .{name}" for name in _NAMES),
    )
)
_BETWEEN_LINKS = re.compile(r"[\s|·•»›/-]*")
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Accents and vowel signs, which \w lacks.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_WORD = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}]|\b['’]\b)+"


def region_of(tree: "Document") -> "Element | None":
    """A copy of the page's main part, less its boilerplate."""
    region = tree.select_one("main, [role=main]")
    if not (region and region.text.strip()):
        region = tree.select_one("body")
    if region is None:
        return None
    region = copy.copy(region)  # other readers share the tree
    region.remove(_BOILERPLATE)
    by_parent = defaultdict(list)
    for link in region.select("a[href]:not(h1 *)"):
        by_parent[cast("Element", link.parent)].append(link)
    for parent, links in by_parent.items():
        # The only sure sign of a menu is that its items have links and no other words.
        if _BETWEEN_LINKS.fullmatch("".join(cast("list[str]", parent.xpath("text()")))):
            for link in links:
                link.extract()
    return region


def words_of(text: str) -> list[str]:
    return re.findall(_WORD, text.casefold())


def signature(words: Sequence[str]) -> bytes | None:
    """A MinHash, cut to a byte a hash. Two agree in about the share of shingles that they share."""
    if len(words) < _FEWEST_WORDS:
        return None
    import numpy

    shingles = Counter(map(" ".join, zip(*(words[n:] for n in range(_SHINGLE)), strict=False)))
    # Each repeat of a shingle counts, or a text that repeats itself would weigh next to nothing.
    hashes = numpy.fromiter(
        (
            xxhash.xxh3_64_intdigest(text.encode(errors="replace"), repeat)
            for text, n in shingles.items()
            for repeat in range(n)
        ),
        numpy.uint64,
    )
    return bytes(int((hashes * factor).min()) >> 16 & 255 for factor in _FACTORS)


# Multiplying by an odd number permutes 64-bit values. Stored signatures depend on these.
_FACTORS = [xxhash.xxh3_64_intdigest(b"", seed) | 1 for seed in range(SIGNATURE_SIZE)]
