"""A page's text, which is taken from its tree once, and the hashes that are stored of it."""

import re
from collections.abc import Iterator
from functools import cached_property

from turbohtml import Document
from xxhash import xxh3_64_hexdigest

from linksieve.core.parse import clocks, markup
from linksieve.core.parse.blocks import BlockTexts
from linksieve.core.parse.places import Place
from linksieve.core.parse.signs import Scan

LIST_NUMBER = re.compile(rb"\n *[0-9]+\. ")
_MOST_CAPTIONS, _LONGEST_CAPTION = 1000, 4000
_MOST_MOMENTS, _LONGEST_MOMENT = 1000, 40
# The ways to give an element's exact time, which its text then only paraphrases.
_TIME_ATTRIBUTES = ("datetime", "data-time", "data-timestamp", "title")
_WITH_TIME = "[datetime], [data-time], [data-timestamp], [title*=':']"
_EXACT_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d{4}.*\d:\d\d|\d:\d\d.*\d{4}|^\d{10,13}$")
_DATE_OR_TIME = re.compile(r"\d{4}|\d[:./-]\d\d?[:./-]\d|\d:\d\d")


class Wording:
    def __init__(
        self, tree: Document, size: int, url: str, fetched_at: float, title: str = ""
    ) -> None:
        """`size` is that of the page's HTML."""
        self._tree, self._url, self._fetched_at, self._title = tree, url, fetched_at, title
        self._text = markup.text_of(tree, size)
        self.text = self._text.text

    @cached_property
    def blocks(self) -> BlockTexts:
        parts = [(place, b"\n".join([b"", *pieces])) for place, pieces in self._text.parts]
        # An item of a numbered list is the same block at any place in it.
        if self._tree.select_one("ol"):
            parts = [(place, LIST_NUMBER.sub(b"\n", lines)) for place, lines in parts]
        title, captions = self._title.encode(errors="replace"), b"\n".join(self.captions)
        return BlockTexts.of([(Place.TITLE, title), *parts, (Place.CONTENT, captions)])

    def hash(self) -> str:
        """The hash of the captions is a second part, since release 1.1 stored only the first."""
        text = [piece for _, pieces in self._text.parts for piece in pieces]
        parts = [text, self.captions] if self.captions else [text]
        return "-".join([xxh3_64_hexdigest(b"".join(part)) for part in parts])

    def fingerprint(self) -> bytes:
        dated = list(self.blocks.outside_with_year(self._fetched_at))
        return self.blocks.fingerprint(self._url, self._scan.signs(list(self._moments()), dated))

    def timed_lines(self) -> str | None:
        return clocks.timed_lines(self.text) if self._scan.has_times else None

    @cached_property
    def _scan(self) -> Scan:
        return Scan(self.blocks.texts, self._fetched_at)

    @cached_property
    def captions(self) -> list[bytes]:
        """Those of tables, which `text` lacks."""
        captions = self._tree.select("caption")[:_MOST_CAPTIONS]
        texts = (" ".join(caption.text[:_LONGEST_CAPTION].split()) for caption in captions)
        return [text.encode(errors="replace") for text in texts]

    def _moments(self) -> Iterator[tuple[bytes, bytes]]:
        """The text and exact time of each element that may show how long ago that time was."""
        # Only a search for one tag is free, since the tree has an index of tags.
        elements = self._tree.select(_WITH_TIME if self._scan.has_ages else "time")
        for element in elements[:_MOST_MOMENTS]:
            values = filter(None, map(element.attr, _TIME_ATTRIBUTES))
            exact = next((value for value in values if _EXACT_TIME.search(value[:80])), None)
            if exact and _is_relative(shown := " ".join(element.text.split()), exact, element.tag):
                yield shown.encode(errors="replace"), exact.encode(errors="replace")


def _is_relative(shown: str, exact: str, tag: str) -> bool:
    if not shown or len(shown) > _LONGEST_MOMENT or _DATE_OR_TIME.search(shown):
        return False
    if tag != "time":
        return any(map(str.isdigit, shown))
    words = shown.replace(".", " ").split()
    return len(words) > 2 or exact[8:10].lstrip("0") not in words  # as in "3 May"
