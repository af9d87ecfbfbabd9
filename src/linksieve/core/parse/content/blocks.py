"""Measures of a page's blocks: how much text they contain, and how much of it is links."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import lru_cache
from itertools import islice
from typing import cast

from turbohtml import Element, Node, Text

HEADINGS = "h1, h2, h3, h4, h5, h6"
MAIN = "main, [role=main]"
CONTAINERS = "div, section, article, header, footer, aside, ul, ol, dl, table, p, form, center"
PARAGRAPHS = f"{CONTAINERS}, {HEADINGS}, body, main, li, dt, dd, td, th, pre, blockquote, figure"
BLOCKS = (
    f"{PARAGRAPHS}, address, caption, details, dialog, dir, fieldset, figcaption, hgroup, hr, "
    "legend, listing, menu, nav, search, summary, tbody, tfoot, thead, tr, xmp"
)
BLOCK_TAGS = frozenset(BLOCKS.split(", "))
HIDDEN = "[hidden], [style*='display:none' i], [style*='display: none' i]"
SHIFTS = {"sup": "^", "sub": "_"}
_NOT_PLAIN = ", ".join([BLOCKS, *SHIFTS, "br"])
# A heading's link to itself does not lead away.
_LINKS = "a[href]:not(:is(h1, h2, h3) > [href^='#'])"
_PLAIN_NAME = re.compile(r"[a-zA-Z_][\w-]*")
_EMPHASIS = ("b", "strong", "i", "em", "code")
_NEAR = 4  # nodes
_CURRENCY = r"(?:[$¢-¥₠-₿円元원]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|kr|zł|Kč|грн|руб)\b)"
_PRICE = re.compile(rf"{_CURRENCY}\s?\d|\d\s?{_CURRENCY}")
_HOME = re.compile(r"(?:(?:https?:)?//[^/]+/?|/)(?:index\.\w+)?")

# A class such as has-sidebar or tag-cookies describes a block's content, and not its role.
_ATTRIBUTE = re.compile(r"(?:^|,)(?:(?:[^,]* )?(?:has|with|no)|tag|category) [^,]*")

# Sizes of text, up to which it is a phrase, a caption, or a notice.
PHRASE = 50
CAPTION = 160
NOTICE = 600


def size(node: Node) -> int:
    """Bytes of UTF-8 without spaces, so that a Chinese sentence weighs about as an English one."""
    return len("".join(node.text.split()).encode(errors="replace"))


def plain_text(element: Element) -> str:
    """On one line, with a space between blocks, and 2^31 for a raised number."""
    if element.select_one(_NOT_PLAIN):
        element = deepcopy(element)
        for part in element.select(_NOT_PLAIN):
            part.insert_before(Text(SHIFTS.get(part.tag, " ")))
            part.insert_after(Text("" if part.tag in SHIFTS else " "))
    return " ".join(element.text.split())


def prose(element: Element) -> int:
    """The size of the text outside links."""
    return size(element) - sum(map(size, element.select(_LINKS)))


def unlinked_text(element: Element) -> str:
    return "".join(cast("list[str]", element.xpath("descendant::text()[not(ancestor::a)]")))


def is_mostly_links(element: Element) -> bool:
    return element.select_one("a[href]") is not None and prose(element) <= size(element) * 0.4


def running_text(root: Element) -> Counter[Node]:
    """For each element, the prose within it that stands in paragraphs longer than a phrase."""
    paragraphs: Counter[Element] = Counter()
    for node in root.descendants:
        if isinstance(node, Text) and not node.data.isspace() and (parent := node.parent):
            holder = parent.closest(f"a[href], {PARAGRAPHS}") or root
            if holder.tag != "a":
                paragraphs[holder] += size(node)
    within: Counter[Node] = Counter()
    for paragraph, amount in paragraphs.items():
        if amount > PHRASE:
            for element in (paragraph, *paragraph.ancestors):
                within[element] += amount
    return within


def children(element: Element) -> Iterator[Element]:
    return (child for child in element if isinstance(child, Element))


def has(element: Element, selector: str) -> bool:
    """Whether it is such an element, or contains one."""
    return element.matches(selector) or element.select_one(selector) is not None


def contains(outer: Node, inner: Node | None) -> bool:
    return inner is not None and outer in (inner, *inner.ancestors)


def count_prices(node: Node) -> int:
    return len(_PRICE.findall(node.text))


def is_in_sentence(element: Element) -> bool:
    """Whether words that are neither links nor buttons stand beside it, on its line."""
    for place in (element, *element.ancestors):
        if not isinstance(place, Element) or place.tag in BLOCK_TAGS:
            break
        for side in (place.previous_siblings, place.next_siblings):
            for other in islice(side, _NEAR):
                tag = getattr(other, "tag", "")
                if tag in BLOCK_TAGS or tag == "br":
                    break
                is_text = not tag or tag in _EMPHASIS or (tag == "span" and place.closest("p"))
                if is_text and any(map(str.isalpha, other.text)):
                    return True
    return False


def is_between_words(node: Node) -> bool:
    """Whether text of the same line would close up if the node were taken out."""
    sides = node.previous_sibling, node.next_sibling
    return all(side is not None and getattr(side, "tag", "") not in BLOCK_TAGS for side in sides)


def selector_of(element: Element) -> str:
    own = element.attr("id") or ""
    classes = (element.attr("class") or "").split()
    parts = [f"#{own}"] if _PLAIN_NAME.fullmatch(own) else []
    parts = parts or [f".{name}" for name in classes if _PLAIN_NAME.fullmatch(name)][:3]
    return element.tag + "".join(parts)


def outermost(elements: Iterable[Element]) -> list[Element]:
    given = dict.fromkeys(elements)
    return [element for element in given if given.keys().isdisjoint(element.ancestors)]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def letters(node: Node) -> str:
    return re.sub(r"\W", "", node.text)


def classes(element: Element) -> set[str]:
    return set((element.attr("class") or "").split())


def names(element: Element) -> str:
    """Classes and id as lower-case words, with a comma between one name and the next."""
    given = _as_words(element.attr("class") or "")
    if (own := element.attr("id")) and not _id_is_subject(element, own):
        return f"{given},{_as_words(own)}" if given else _as_words(own)
    return given


@lru_cache(maxsize=4096)
def _as_words(given: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]+", " ", ",".join(given.split()))
    return _ATTRIBUTE.sub("", spaced.lower())


def _id_is_subject(element: Element, name: str) -> bool:
    """An id that a section takes from its heading tells its subject, and not its role."""
    if not element.select_one(HEADINGS) or (heading := opening_heading(element)) is None:
        return False
    is_slug = set(re.findall("[a-z]+", name.lower())) <= set(words(heading.text))
    return (is_slug and not element.attr("class")) or is_section(element)


def opening_heading(node: Node) -> Element | None:
    """The heading with which a block begins, or which it is."""
    first = first_text(node)
    return first.parent.closest(HEADINGS) if first and isinstance(first.parent, Element) else None


def opened_by(heading: Element) -> Iterator[Element]:
    """The blocks that begin with a heading, from the inside out."""
    for block in heading.ancestors:
        if not isinstance(block, Element) or opening_heading(block) != heading:
            break
        yield block


def first_text(node: Node) -> Text | None:
    return next((t for t in node.descendants if isinstance(t, Text) and t.data.strip()), None)


def is_section(element: Element) -> bool:
    """Whether a block opens with a heading, and its neighbour or its parent is built the same."""
    return opening_heading(element) is not None and any(
        isinstance(other, Element)
        and (other.tag, other.attr("class")) == (element.tag, element.attr("class"))
        and (element.tag == "section" or element.attr("class"))
        and opening_heading(other)
        for other in (element.parent, *neighbours(element))
    )


def neighbours(element: Element) -> Iterator[Element]:
    """The elements just before and after."""
    for side in (element.previous_siblings, element.next_siblings):
        yield from islice((node for node in side if isinstance(node, Element)), 1)


def title_heading(body: Element, page_title: str) -> Element | None:
    """The heading that shares most with the page's <title>, or else the first <h1>."""
    title = set(words(page_title))

    def likeness(heading: Element) -> float:
        own = set(words(heading.text))
        shared = own & title
        if not shared or len(shared) < 0.7 * len(own) or _is_site_name(heading):
            return 0
        standing = (1.5 if heading.tag == "h1" else 1) * (1.5 if heading.closest(MAIN) else 1)
        return sum(map(len, shared)) * len(shared) / len(own) * standing

    best = max(body.select("h1, h2, h3"), key=likeness, default=None)
    if best is not None and likeness(best):
        return best
    return next((h1 for h1 in body.select("h1") if prose(h1) and not _is_site_name(h1)), None)


def _is_site_name(heading: Element) -> bool:
    link = heading.select_one("a[href]") or heading.closest("a[href]")
    return link is not None and _HOME.fullmatch(link.attr("href") or "") is not None
