"""A page's text, which is taken from its tree once, and the hashes that are stored of it."""

import re
from collections.abc import Sequence

from turbohtml import Document
from xxhash import xxh3_64_hexdigest

from linksieve.core.parse import clocks, markup
from linksieve.core.parse.blocks import BlockTexts, mark_of
from linksieve.core.parse.places import Place
from linksieve.core.parse.signs import Moment, Scan, long_with_signs, moment_in

LIST_NUMBER = re.compile(rb"\n *[0-9]+\. ")
_MOST_CAPTIONS, _LONGEST_CAPTION = 1000, 4000
_MOST_MOMENTS, _LONGEST_MOMENT = 1000, 40
_TICK = 20  # seconds; pages fetched within one share the marks of their blocks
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
        self._tree, self._url, self._fetched_at = tree, url, fetched_at
        laid_out = markup.text_of(tree, size)
        self.text, pieces = laid_out.text, laid_out.parts()
        self._utf8 = b"".join([b"".join(part) for _, part in pieces])
        parts = [(place, b"\n".join(part)) for place, part in pieces]
        self.captions = [  # of tables, which `text` lacks
            " ".join(caption.text[:_LONGEST_CAPTION].split()).encode(errors="replace")
            for caption in tree.select("caption")[:_MOST_CAPTIONS]
        ]
        # An item of a numbered list is the same block at any place in it.
        if tree.select_one("ol"):
            parts = [(place, LIST_NUMBER.sub(b"\n", b"\n" + lines)) for place, lines in parts]
        if self.captions:
            parts.append((Place.CONTENT, b"\n".join(self.captions)))
        self.blocks = BlockTexts.of([(Place.TITLE, title.encode(errors="replace")), *parts])
        self._scan = Scan(self.blocks.short, fetched_at)

    def hash(self) -> str:
        """The hash of the captions is a second part, since release 1.1 stored only the first."""
        own = xxh3_64_hexdigest(self._utf8)
        return f"{own}-{xxh3_64_hexdigest(b''.join(self.captions))}" if self.captions else own

    def fingerprint(self) -> bytes:
        texts, triggered, moments = self.blocks.texts, self._scan.triggered(), self._moments()
        now = round(self._fetched_at / _TICK) * _TICK
        marks = {
            at: mark
            for at in {*triggered, *moments, *long_with_signs(texts, self.blocks.long)}
            if (mark := mark_of(texts[at], triggered.get(at, ()), moments.get(at, ()), now))
        }
        return self.blocks.fingerprint(self._url, marks)

    def timed_lines(self) -> str | None:
        return clocks.timed_lines(self.text) if self._scan.has_times else None

    def _moments(self) -> dict[int, tuple[Moment, ...]]:
        """By block, the elements that may show how long ago a fixed time was."""
        found: dict[int, tuple[Moment, ...]] = {}
        texts, start = self.blocks.texts, 0
        # Only a search for one tag is free, since the tree has an index of tags.
        for element in self._tree.select(_WITH_TIME if self._scan.has_ages else "time")[
            :_MOST_MOMENTS
        ]:
            values = filter(None, map(element.attr, _TIME_ATTRIBUTES))
            exact = next((value for value in values if _EXACT_TIME.search(value[:80])), None)
            if exact and _is_relative(shown := " ".join(element.text.split()), exact, element.tag):
                # A table's cells have no spans for what is in them, so the text is looked for.
                wanted = max(shown.encode(errors="replace").split(), key=len)
                for at in range(start, len(texts)):
                    if wanted in texts[at] and _is_free(shown, texts[at], found.get(at, ())):
                        found[at], start = (*found.get(at, ()), Moment(shown, exact)), at
                        break
        return found


def _is_free(shown: str, block: bytes, taken: Sequence[Moment]) -> bool:
    """Whether the block has the text, and not for an earlier element."""
    is_taken = any(moment.shown == shown for moment in taken)
    return not is_taken and moment_in(shown, " ".join(block.decode().split())) >= 0


def _is_relative(shown: str, exact: str, tag: str) -> bool:
    if not shown or len(shown) > _LONGEST_MOMENT or _DATE_OR_TIME.search(shown):
        return False
    if tag != "time":
        return any(map(str.isdigit, shown))
    words = shown.replace(".", " ").split()
    return len(words) > 2 or exact[8:10].lstrip("0") not in words  # as in "3 May"
