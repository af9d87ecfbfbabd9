"""What a page's styles say about its text: where a word ends, and what is struck out or hidden.

A crawl holds no style sheets but those within the page. Where the page links to others, the
markup has to suggest where its boxes are.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Document, Element, Node, Text
from turbohtml.cssom import computed_style

from linksieve.core.parse.content.blocks import BLOCK_TAGS, HEADINGS, HIDDEN, PHRASE, size

_SEPARATE = BLOCK_TAGS | {"br", "button", "select", "textarea", "option", "input", "img", "iframe"}
_UNREAD = frozenset({"script", "style", "template", "pre"})
_IN_A_LINE = re.compile(r"inline|contents|ruby|math")
_LINE_THROUGH = re.compile(r"text-decoration(?:-line)?\s*:[^;{}]*line-through")
_LAYOUT, _STYLED = re.compile("display|float|position"), "[style], [style] > *, [hidden]"
_STRUCK = "s, del, strike"
_FORMATTING = frozenset({"b", "i", "em", "strong", "u", "sup", "sub", "code", "mark", "font"})


class _Sheets(NamedTuple):
    are_linked: bool
    make_boxes: bool  # if those within the page make none, the cascade need seldom be asked


def apply(document: Document, body: Element) -> None:
    # A short hidden phrase is a sort key, a decoy, or a state that the page is not in.
    for phrase in body.select(f":is(span, b, i, small):is({HIDDEN}):not(:has(img, math))"):
        if size(phrase) < PHRASE:
            phrase.extract()
    for element in _struck(document, body):
        if size(element) and not element.closest(_STRUCK):
            element.wrap_children(Element("s"))
    # Changing the tree makes the cascade start again, so all is asked first.
    sheets = _Sheets(
        are_linked=document.select_one("link[rel~=stylesheet i]") is not None,
        make_boxes=any(_LAYOUT.search(sheet.text) for sheet in document.select("style")),
    )
    apart = [junction[-1] for junction in _junctions(body) if _is_apart(*junction, sheets)]
    for text in apart:
        text.data = f" {text.data}"
    for raised in body.select("span[style*=vertical-align]"):
        if shift := re.search(r"vertical-align\s*:\s*(sup|sub)", raised.attr("style") or ""):
            raised.tag = shift[1]


def is_box(element: Element) -> bool:
    """Whether the page's own styles take an inline element out of its line."""
    style, parent = computed_style(element), element.parent
    if not _IN_A_LINE.match(style["display"]):
        return True
    if style["float"] != "none" or style["position"] in ("absolute", "fixed"):
        return True
    layout = computed_style(parent)["display"] if isinstance(parent, Element) else ""
    return layout.endswith(("flex", "grid"))


def _junctions(body: Element) -> Iterator[tuple[Text, list[Element], Text]]:
    """Texts that touch, with the inline elements that end or begin between them."""
    before: Text | None = None
    between: list[Element] = []
    path: list[tuple[Element, Iterator[Node]]] = [(body, iter(body))]
    while path:
        node = next(path[-1][1], None)
        if isinstance(node, Text):
            if before and between and node.data[:1].strip():
                yield before, between, node
            before, between = (node if node.data[-1:].strip() else None), []
            continue
        if node is None:
            node = path.pop()[0]
        elif not isinstance(node, Element):
            continue
        elif node.tag not in _UNREAD:
            path.append((node, iter(node)))
        if node.tag in BLOCK_TAGS:
            before = None
        elif before and node.tag not in _UNREAD:
            between.append(node)


def _is_apart(before: Text, between: list[Element], after: Text, sheets: _Sheets) -> bool:
    last, first = before.data[-1], after.data[0]
    if first in ".,;:!?)]" or last in "([":
        return False
    if len(before.data.strip()) == 1 and last.isupper() and first.islower():
        return False  # an initial letter, however it is set
    would_join = last.isalnum() and first.isalnum()
    if any(each.tag in _SEPARATE for each in between):
        return would_join or last in ".,:"
    if any(each.matches(_STRUCK) for each in between) and last.isdigit():
        return True  # an old price and a new one
    if any(is_box(each) for each in between if sheets.make_boxes or each.matches(_STYLED)):
        return True
    is_styled = any(each.attr("class") or "-" in each.tag for each in between)
    return sheets.are_linked and is_styled and _looks_apart(before, between, after)


def _looks_apart(before: Text, between: list[Element], after: Text) -> bool:
    last, first = before.data[-1], after.data[0]
    if len(before.data) == len(after.data) == 1 or between[0].closest("code"):
        return False  # letters that move one by one, or the tokens of a program
    if any(each.tag in ("sup", "sub") for each in between):
        return False
    if last.isdigit() and (first.isdigit() or re.match(r"[^\W\d]{4}", after.data)):
        return True
    if first.isupper() and (last.islower() or last in ".!?:"):
        return len(after.data.strip()) > 1
    if last.isdigit():
        return False  # a number and its unit
    # Boxes in a row, as opposed to the pieces of a sentence.
    row = between[-1].parent
    is_row = isinstance(row, Element) and not row.closest(f"p, {HEADINGS}")
    is_boxes = len(between) > 1 and all(each.tag not in _FORMATTING for each in between)
    return is_row and is_boxes and last.isalnum() and first.isalnum()


def _struck(document: Document, body: Element) -> list[Element]:
    found = [
        element
        for element in body.select("[style*=line-through], [class~=line-through]")
        if element.has_class("line-through") or _LINE_THROUGH.search(element.attr("style") or "")
    ]
    for sheet in document.select("style"):
        found += [each for rule in _striking(sheet.text) for each in body.select(rule)]
    return [element for element in found if not element.select_one("p, div, li, pre, table")]


def _striking(css: str) -> Iterator[str]:
    """The plain selectors, with no state such as :hover, of the rules that strike text out."""
    for declaration in _LINE_THROUGH.finditer(css) if "line-through" in css else ():
        opening = css.rfind("{", 0, declaration.start())
        start = max(css.rfind(mark, 0, opening) for mark in "{}/;") + 1
        for selector in css[start:opening].split(","):
            if re.fullmatch(r"\s*(?:(?:[.#]?[a-zA-Z_][\w-]*+)++(?:\s*>\s*|\s+|$))++", selector):
                yield selector.rstrip("> \t\n")
