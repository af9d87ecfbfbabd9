"""Where a part of a page lies: in its content, or in the frame that the site puts around it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element

# The HTML that is made of a document has the first on its root, and the second on a PDF's blocks.
DOCUMENT, PAGE_NUMBER = "data-linksieve-document", "data-linksieve-page"


class Place(IntEnum):
    CONTENT = 0  # in `main` or an `article`
    FRAME = 1  # in a header, footer or menu that is not within those
    BESIDE = 2  # anywhere else, on a page that has a `main`
    UNKNOWN = 3  # anywhere else, on a page that has none
    TITLE = 4

    @property
    def is_outside(self) -> bool:
        """Whether it is known not to be the page's content."""
        return self in (Place.FRAME, Place.BESIDE)


# In the syntax of turbohtml's annotation rules. Each with an attribute slows every crawl a little.
REGIONS = {
    **dict.fromkeys(("main", "div#role=main"), "main"),
    "article": "article",
    **dict.fromkeys(("header", "footer", "nav"), "frame"),
    **dict.fromkeys(("div#role=contentinfo", "div#id=footer", "div#class=footer"), "frame"),
}


def _as_css(*regions: str) -> str:
    rules = (rule for rule, region in REGIONS.items() if region in regions)
    return ", ".join(r.replace("#", "[").replace("=", "~=") + "]" * ("#" in r) for r in rules)


MAIN, _CONTENT_CSS, _FRAME_CSS = _as_css("main"), _as_css("main", "article"), _as_css("frame")
_CONTENT, _FRAME, _BESIDE, _UNKNOWN, _ = Place  # looking up an enum's member is slow
_IN_CONTENT = 1 << 32  # outweighs any number of frames


def places_in_text(spans: Sequence[tuple[int, int, str]]) -> dict[int, Place]:
    """From the spans of a text's regions: each offset at which another place begins."""
    rest = _UNKNOWN
    steps: list[tuple[int, int]] = []
    for start, end, region in spans:
        rest = _BESIDE if region == "main" else rest
        weight = 1 if region == "frame" else _IN_CONTENT
        steps += (start, weight), (end, -weight)
    places, depth, last = {0: rest}, 0, rest
    for offset, step in sorted(steps):
        depth += step
        place = _CONTENT if depth >= _IN_CONTENT else _FRAME if depth else rest
        if place is not last:
            places[offset] = last = place
    return places


def place_of(element: "Element", *, has_main: bool) -> Place:
    if element.closest(_CONTENT_CSS):
        return Place.CONTENT
    if element.closest(_FRAME_CSS):
        return Place.FRAME
    return Place.BESIDE if has_main else Place.UNKNOWN
