"""Where a part of a page lies: in its content, or in the frame that the site puts around it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element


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


_FRAME_ROLES = ("banner", "navigation", "contentinfo")
_FRAME_NAMES = ("header", "footer", "menu", "nav")
# In the syntax of turbohtml's annotation rules. Naming a tag makes a rule nearly free.
REGIONS = {
    **dict.fromkeys(("main", "div#role=main", "section#role=main"), "main"),
    "article": "article",
    **dict.fromkeys(("header", "footer", "nav"), "frame"),
    **dict.fromkeys((f"div#role={role}" for role in _FRAME_ROLES), "frame"),
    **dict.fromkeys((f"div#id={name}" for name in _FRAME_NAMES), "frame"),
    "div#class=footer": "frame",
}


def _as_css(*regions: str) -> str:
    rules = (rule for rule, region in REGIONS.items() if region in regions)
    return ", ".join(r.replace("#", "[").replace("=", "~=") + "]" * ("#" in r) for r in rules)


MAIN, _CONTENT, _FRAME = _as_css("main"), _as_css("main", "article"), _as_css("frame")


def places_in_text(spans: Sequence[tuple[int, int, str]]) -> dict[int, Place]:
    """From the spans of a text's regions: each offset at which another place begins."""
    rest = Place.BESIDE if any(region == "main" for _, _, region in spans) else Place.UNKNOWN
    steps = [(start, 1, region) for start, _, region in spans]
    steps += [(end, -1, region) for _, end, region in spans]
    places, content, frames = {0: rest}, 0, 0
    for offset, step, region in sorted(steps):
        if region == "frame":
            frames += step
        else:
            content += step
        places[offset] = Place.CONTENT if content else Place.FRAME if frames else rest
    return places


def place_of(element: "Element", *, has_main: bool) -> Place:
    if element.closest(_CONTENT):
        return Place.CONTENT
    if element.closest(_FRAME):
        return Place.FRAME
    return Place.BESIDE if has_main else Place.UNKNOWN
