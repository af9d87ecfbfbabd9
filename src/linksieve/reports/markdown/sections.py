"""A page's content as a row of sections, each with the headings that it falls under."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Self
from urllib.parse import quote

from turbohtml import Element, Node

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import BLOCK_TAGS, HEADINGS, opening_heading, size
from linksieve.core.parse.places import PAGE_NUMBER
from linksieve.extensions.markdown.writer import harmless

_SECTIONS = "section, article, aside, details, figure, fieldset, [role=note]"


class Heading(NamedTuple):
    rank: str
    text: str
    link: str
    box: Node | None  # with which its scope ends
    is_its_section: bool  # the box is the heading's own section, and not a row of several


@dataclass
class Section:
    path: list[Heading]
    page: int | None  # of a PDF
    lead: list[Node] = field(default_factory=list)  # its headings
    blocks: list[Node] = field(default_factory=list)


class Outline:
    def __init__(self, root: Element, url: str) -> None:
        """To be read before the tree is tidied, which takes away its ids and most of its tags."""
        self._root, self._url = root, url
        headings = root.select(HEADINGS)
        self._anchors = {heading: _anchor_of(heading) for heading in headings}
        measures = cache(_Measures.of)
        self._boxes = {heading: _box_of(heading, root, measures) for heading in headings}

    def sections(self) -> list[Section]:
        """Of the tidied tree. A heading within a list, quotation or table starts none."""
        found = [Section([], None)]
        paths_before: dict[Node | None, list[Heading]] = {}  # each box
        path: list[Heading] = []
        for node, is_end in _walk(self._root):
            last = found[-1]
            if is_end:
                path = paths_before.pop(node, path)
                continue
            page = _page_of(node) or last.page
            is_heading = isinstance(node, Element) and node.matches(HEADINGS) and size(node) > 0
            if isinstance(node, Element) and is_heading:
                paths_before.setdefault(self._boxes.get(node), path)
                path = self._with(node, path)
            if (path != last.path or page != last.page or is_heading) and node.text.strip():
                # A heading with no text of its own opens the section under it.
                is_above = not last.blocks and path[: len(last.path)] == last.path
                lead = found.pop().lead if is_above and last.page in (None, page) else []
                found.append(Section(path, page, lead))
            if is_heading or node.text.strip() or found[-1].blocks or _is_drawn(node):
                (found[-1].lead if is_heading else found[-1].blocks).append(node)
        return [section for section in found if section.lead or section.blocks]

    def _with(self, heading: Element, path: list[Heading]) -> list[Heading]:
        box = self._boxes.get(heading)
        while path and path[-1].rank >= heading.tag:
            if path[-1].is_its_section and box is not None and box != path[-1].box:
                break  # a note has a heading of any rank
            path = path[:-1]
        link = path[-1].link if path else self._url
        if (anchor := self._anchors.get(heading)) and "#" not in self._url:
            link = f"{self._url}#{quote(anchor, safe='/:@!$&=+,;?')}"
        is_own = box is not None and opening_heading(box) == heading and _is_alone(heading)
        return [
            *path,
            Heading(heading.tag, harmless(blocks.plain_text(heading)), link, box, is_own),
        ]


def _walk(root: Element) -> Iterator[tuple[Node, bool]]:
    """The blocks of a tidied tree in order, and the end of each div around them."""
    path: list[tuple[Node, Iterator[Node]]] = [(root, _blocks_in(root))]
    while path:
        if (node := next(path[-1][1], None)) is None:
            yield path.pop()[0], True
        elif isinstance(node, Element) and node.tag == "div":
            path.append((node, _blocks_in(node)))
        else:
            yield node, False


def _blocks_in(parent: Element) -> Iterator[Node]:
    """Loose text and inline elements become paragraphs."""
    line: list[Node] = []
    for child in [*parent, None]:
        if child is None or (isinstance(child, Element) and child.tag in BLOCK_TAGS):
            yield from [Element("p", children=line)] if line else []
            yield from [child] if child is not None else []
            line = []
        else:
            line.append(child)


def _is_drawn(node: Node) -> bool:
    return isinstance(node, Element) and (node.tag == "hr" or node.select_one("img") is not None)


def _page_of(node: Node) -> int | None:
    number = (isinstance(node, Element) and node.attr(PAGE_NUMBER)) or ""
    return int(number) if number.isdecimal() and len(number) < 10 else None


class _Measures(NamedTuple):
    size: int
    prose: int
    links: int

    @classmethod
    def of(cls, block: Element) -> Self:
        return cls(size(block), blocks.prose(block), len(block.select("a[href]")))


def _box_of(
    heading: Element, root: Element, measures: Callable[[Element], _Measures]
) -> Element | None:
    """The smallest block with the heading and its text. None if that is the whole page."""
    own = measures(heading)
    for box in heading.ancestors if heading.tag != "h1" or heading.closest("aside") else ():
        if box == root or not isinstance(box, Element) or box.matches(blocks.MAIN):
            break
        if box.tag not in BLOCK_TAGS or box.matches("header, hgroup, summary, td, th, tr"):
            continue
        # A title with a line under it, at the top of a block, is the title of that block.
        is_first = not any(map(size, box.previous_siblings)) and not box.matches(_SECTIONS)
        whole = measures(box)
        has_text = whole.prose - own.prose > 2 or whole.links > 2  # and not only an "[edit]"
        if has_text and whole.size - own.size > (blocks.CAPTION if is_first else 0):
            return box
    return None


def _is_alone(heading: Element) -> bool:
    """Whether no heading of its rank stands beside it, as they do where sections have no boxes."""
    return not any(getattr(other, "tag", None) == heading.tag for other in heading.next_siblings)


def _anchor_of(heading: Element) -> str | None:
    """The id on a heading or in it, on an empty element before it, or on the section it opens."""
    before = heading.previous_siblings
    nearest = next((node for node in before if isinstance(node, Element) or size(node)), None)
    places = [heading, *heading.select("[id], a[name]"), *blocks.opened_by(heading)]
    if isinstance(nearest, Element) and not size(nearest):
        places.insert(2, nearest)
    named = (each.attr("id") or (each.attr("name") if each.tag == "a" else "") for each in places)
    return next(filter(None, named), None)
