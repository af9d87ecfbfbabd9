"""What a page brings by itself. A text belongs to the first indexable page that had it."""

import struct
from collections import Counter
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from linksieve.core.frontier.health import is_unanswered
from linksieve.core.parse import directives
from linksieve.core.parse.blocks import Blocks
from linksieve.core.parse.places import Place
from linksieve.core.store.answers import PageAnswer
from linksieve.core.store.hashes import Hashes
from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.parts import parts_of, series_of

# A view may have a title, a heading and a count of its own. Content has more new lines.
_MANY_LINES = 4
_MANY_FIGURES = 8
_ITEMS_TO_A_HEADING = 8
_MOST_PATHS, _MOST_ORIGINS = 100, 100_000
# Noindex is a site's normal state if it has so many such pages for each indexable one.
_NORMAL_NOINDEX = 10
_START_PAGE = 5  # counts for so many
_SURELY_MADE = (Derivation.COMBINATION, Derivation.REVISION, Derivation.ADDRESS, Derivation.NESTED)


class Worth(IntEnum):
    PROSE = 1  # a new paragraph
    LINES = 2  # new lines, figures or images
    LITTLE = 3  # a name or a number, which may be all that a real page has, or an echo of its URL
    REPEAT = 4
    COPY = 5  # just the text of the page that links to it, or of its URL with another token
    # The site itself says that these are no pages in their own right.
    NOINDEX = 6
    CANONICAL = 7
    ERROR = 8
    REDIRECT = 9
    NOT_HTML = 10

    @property
    def is_useful(self) -> bool:
        return self < Worth.REPEAT

    @property
    def is_declared(self) -> bool:
        return self > Worth.COPY


_WORDS = {
    Worth.REPEAT: "with nothing new",
    Worth.COPY: "copies",
    Worth.NOINDEX: "noindex",
    Worth.CANONICAL: "with another page as canonical",
    Worth.ERROR: "with an error status",
    Worth.REDIRECT: "redirected",
    Worth.NOT_HTML: "not HTML",
}
_WORTH_OF_STATE = {"failed": Worth.ERROR, "redirect": Worth.REDIRECT, "not_html": Worth.NOT_HTML}


def why_useless(worths: Counter[Worth]) -> str:
    return ", ".join(f"{count:,} {_WORDS[worth]}" for worth, count in worths.most_common())


def is_evidence(answer: PageAnswer) -> bool:
    """A timeout, a 5xx or a limit of ours says nothing about a page."""
    if answer.state != "failed":
        return answer.state != "skipped"
    return answer.reason == "status" and not is_unanswered("failed", "status", answer.status)


class Novelty(NamedTuple):
    """The counts of what no earlier page had, outside the frame and without noise."""

    paragraphs: int = 0
    lines: int = 0  # with new words, but for those that repeat a word of the URL
    echoes: int = 0  # those
    figures: int = 0  # known lines with new numbers
    images: int = 0
    borrowed: int = 0  # lines of earlier pages, which the last page with its path did not have
    is_blank: bool = False  # it has too little text to be a copy of anything
    text: int | None = None  # a hash of all its lines, in any order

    @property
    def is_more_than_a_heading(self) -> bool:
        """A list of known items has a new line too, or a few new counts."""
        has_table = self.figures >= max(_MANY_FIGURES, self.borrowed)
        return self.lines * _ITEMS_TO_A_HEADING > self.borrowed or has_table or self.images > 0


class Appraiser:
    def __init__(self, *, is_logged_in: bool) -> None:
        self._is_logged_in = is_logged_in
        self._seen = Hashes()
        self._last_texts: dict[str, set[int]] = {}  # by address
        self._own_pages: Counter[tuple[str, bool]] = Counter()  # by origin, and if noindex
        self._first_page: tuple[str, set[int]] | None = None  # its address and its shapes

    def worth(
        self, url: str, parent_url: str | None, answer: PageAnswer, derivation: Derivation
    ) -> Worth:
        if answer.has_items or answer.script_shell:  # the text of a shell was not seen
            return Worth.PROSE
        if answer.state in _WORTH_OF_STATE:
            return _WORTH_OF_STATE[answer.state]
        weight = _START_PAGE if parent_url is None else derivation is Derivation.OWN
        if self._is_noindex(url, answer, weight):
            return Worth.NOINDEX
        new = self._novelty(url, answer)
        is_known = not self._seen.add(hash((parts_of(url).without_tokens, new.text)))
        if new.paragraphs or new.lines >= _MANY_LINES:
            return Worth.PROSE if new.paragraphs else Worth.LINES
        if _names_other_page(url, answer.canonical_url):
            return Worth.CANONICAL
        is_numbered = parent_url is not None and series_of(url) == series_of(parent_url)
        if worth := _worth_of_little(new, derivation, is_numbered=is_numbered):
            return worth
        parent = parent_url and parts_of(parent_url).without_tokens
        return Worth.COPY if is_known or hash((parent, new.text)) in self._seen else Worth.REPEAT

    def _is_noindex(self, url: str, answer: PageAnswer, weight: int) -> bool:
        """Where that is the normal state, as on a staging site, it says nothing of a page."""
        origin, robots = parts_of(url).origin, answer.robots
        is_noindex = bool(robots and directives.says(robots, "noindex", directives.SEARCH_ENGINES))
        if len(self._own_pages) > _MOST_ORIGINS:
            self._own_pages.clear()
        self._own_pages[origin, is_noindex] += weight
        is_rare = self._own_pages[origin, True] < _NORMAL_NOINDEX * self._own_pages[origin, False]
        return is_noindex and is_rare and not self._is_logged_in

    def _novelty(self, url: str, answer: PageAnswer) -> Novelty:
        images = struct.iter_unpack(">I", answer.image_hashes or b"")
        new_images = len(self._seen.update(map(hash, images)))
        if answer.text_blocks is None:
            text = hash(answer.text_hash)
            return Novelty(paragraphs=self._seen.add(text), images=new_images, text=text)

        blocks, address = Blocks.unpack(answer.text_blocks), parts_of(url).address
        shapes, shape_of = _without_frame_or_noise(blocks)
        texts = self._seen.update(shape_of)
        new = {~shape for shape in self._seen.update(~shape_of[text] for text in texts)}
        paragraphs = new.intersection(shapes[at] for at in blocks.long)
        echoes = new.intersection(shapes[at] for at in blocks.echoes) - paragraphs
        fields = self._fields(address, set(shape_of.values()))
        steady = (shape if shape in fields else text for text, shape in shape_of.items())
        return Novelty(
            paragraphs=len(paragraphs),
            lines=len(new) - len(paragraphs) - len(echoes),
            echoes=len(echoes),
            figures=sum(shape_of[t] not in new and shape_of[t] not in fields for t in texts),
            images=new_images,
            borrowed=len(shape_of.keys() - texts - self._last_at(address, set(shape_of))),
            is_blank=len(shape_of) < _MANY_LINES and not blocks.long,
            text=hash((answer.language, frozenset(steady))),
        )

    def _last_at(self, address: str, texts: set[int]) -> set[int]:
        """These take their place."""
        last = self._last_texts.pop(address, texts)
        self._last_texts[address] = texts
        if len(self._last_texts) > _MOST_PATHS:
            del self._last_texts[next(iter(self._last_texts))]
        return last

    def _fields(self, address: str, shapes: set[int]) -> set[int]:
        """A line that the first page has too is template, so a new number in it is noise."""
        first_address, first_shapes = self._first_page = self._first_page or (address, shapes)
        return set() if address == first_address else first_shapes


def _without_frame_or_noise(blocks: Blocks) -> tuple[list[int], dict[int, int]]:
    """The shape of every block, and by its text, that of each block outside the frame."""
    texts, shapes = list(blocks.texts), list(blocks.shapes)
    for at, mark in blocks.marks.items():
        texts[at], shapes[at] = mark.masked, mark.masked_shape
    shape_of: dict[int, int] = {}
    for (start, place), (end, _) in pairwise([*blocks.runs, (len(texts), 0)]):
        if place != Place.FRAME:
            shape_of.update(zip(texts[start:end], shapes[start:end], strict=True))
    return shapes, shape_of


def _worth_of_little(new: Novelty, derivation: Derivation, *, is_numbered: bool) -> Worth | None:
    """The more surely a URL is made out of others, the more its page has to bring.

    `is_numbered`: it differs from its parent in numbers alone.
    """
    if derivation in _SURELY_MADE:
        return None
    if new.is_more_than_a_heading or (new.lines and (is_numbered or derivation is Derivation.OWN)):
        return Worth.LINES
    if derivation is Derivation.DATE:  # a calendar soon runs out of names for months and days
        return Worth.LITTLE if new.echoes else None
    if derivation is Derivation.PAST_THE_END:
        return None
    has_name = derivation is Derivation.VALUE and new.borrowed < _MANY_LINES
    if has_name or is_numbered or derivation is Derivation.OWN:
        return Worth.LITTLE if new.echoes or new.figures or new.is_blank else None
    return None


def _names_other_page(url: str, canonical_url: str | None) -> bool:
    """Sites get it wrong: a test copy names the live site, or every page the home page."""
    parts = parts_of(url)
    if (
        not canonical_url
        or canonical_url == url
        or not canonical_url.startswith(parts.origin + "/")
    ):
        return False
    return canonical_url != parts.origin + "/" or parts.path == "/"
