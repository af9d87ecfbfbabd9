"""The parts of a site that stand around each page's text: menus, headers, footers and sidebars."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element

from linksieve.core.parse.content import blocks, widgets
from linksieve.core.parse.content.blocks import CAPTION, MAIN, NOTICE, contains, prose, size
from linksieve.core.parse.content.controls import BUTTONS
from linksieve.core.parse.content.kinds import Kind

_ROLES = {
    "navigation": "nav, [role=navigation], [role=menu], [role=menubar], [role=toolbar]",
    "form": "search, [role=search]",
    "dialog": "[role=dialog], [role=alertdialog], [aria-modal=true]",
    "footer": "[role=contentinfo]",
}
_LANDMARKS = ", ".join(_ROLES.values())
_PARTS = {"header": "header", "masthead": "header", "footer": "footer", "colophon": "footer"}
_PAGE_PART = re.compile(
    r"(?:^|,)(?:(?:site|page|global|main|left|right) ?)?"
    r"(?P<part>header|masthead|footer|colophon|sidebar)(?: ?(?:wrap|wrapper|container))?(?:,|$)"
)
_COOKIE = re.compile("cookie|куки|クッキー|쿠키|ciastecz|çerez|eväste", re.IGNORECASE)
_COPYRIGHT = re.compile(r"©|\bcopyright\b|all rights reserved", re.IGNORECASE)
# Judging an element reads all its descendants. To limit that cost, deeper elements are just kept.
_DEEPEST = 40


def marked(body: Element, title: Element | None, kind: Kind) -> Iterator[tuple[str, Element]]:
    """Blocks whose tag, role or name marks them, and whose content agrees, each with its reason.

    Outer blocks come first. The caller drops each before it asks for the next.
    """
    whole = prose(body)
    has_main = body.select_one(MAIN) is not None
    path = [iter(list(blocks.children(body)))]
    while path:
        if (element := next(path[-1], None)) is None:
            path.pop()
            continue
        reason = _reason(element, title, kind)
        if reason and not blocks.has(element, MAIN):
            # An unclosed <nav>, or a wrapper named after its sidebar, may contain the page's text.
            is_long = prose(element) > max(whole / 2, CAPTION)
            is_the_text = is_long and not blocks.is_mostly_links(element)
            if reason in ("footer", "consent") and title and not contains(element, title):
                is_the_text = False
            if not is_the_text or (has_main and not element.closest(MAIN)):
                yield reason, element
                continue
        if len(path) < _DEEPEST and element.tag not in ("pre", "p", "dt", "code"):
            path.append(iter(list(blocks.children(element))))


def _reason(element: Element, title: Element | None, kind: Kind) -> str | None:
    if element.matches(_LANDMARKS):
        return next(reason for reason, roles in _ROLES.items() if element.matches(roles))
    if not (element.matches(blocks.CONTAINERS) or "-" in element.tag):
        return None
    name = blocks.names(element)
    if name and (reason := widgets.reason_for(element, name, title, kind)):
        return reason
    if named := _PAGE_PART.search(name):
        part = _PARTS.get(named["part"], "sidebar")
    elif element.matches("header, [role=banner]"):
        part = "header"
    elif element.matches("aside, [role=complementary]"):
        part = "sidebar"
    elif element.tag == "footer":
        part = "footer"
    else:
        return None
    return part if _is_page_part(element, part, title) else None


def _is_page_part(element: Element, part: str, title: Element | None) -> bool:
    """Whether a header, footer or sidebar is the site's, and not that of a text within the page."""
    if element.closest("article, blockquote, figure, li") or element.select_one("article h1"):
        return False
    if part == "sidebar":
        has_links = len(element.select("a[href]:not([href^='#'])")) > 2
        if element.closest(MAIN):  # there it may be a footnote or a tip
            return has_links and blocks.is_mostly_links(element)
        if blocks.is_mostly_links(element) or (has_links and not blocks.running_text(element)):
            return not contains(element, title)
        among_paragraphs = any(sibling.tag == "p" for sibling in blocks.neighbours(element))
        return not (among_paragraphs or contains(element, title))
    if element.closest(MAIN):
        return False
    if part == "header":
        # The site's name links to its home page. A heading that does not is this page's own.
        titled = contains(element, title) or any(map(prose, element.select("h1, h2")))
        most = NOTICE if element.matches("[role=banner], :has(nav)") else CAPTION
        return not titled and prose(element) < most and bool(element.select_one("a[href]"))
    return not element.closest("section") or element.tag != "footer"


def unmarked(body: Element, title: Element | None) -> Iterator[Element]:
    """On a page with no landmarks: rows of links above the title, and a closing copyright line."""
    for ancestor in (title, *title.ancestors) if title else ():
        if ancestor == body or not isinstance(ancestor, Element) or ancestor.tag == "article":
            break
        for above in list(ancestor.previous_siblings):
            if isinstance(above, Element) and _is_row_of_links(above):
                yield above
    last, whole = body, size(body)
    for _ in range(_DEEPEST):
        if not (filled := list(filter(size, blocks.children(last)))):
            return
        last = filled[-1]
        if not last.matches(blocks.CONTAINERS) or last.select_one("h1"):
            continue
        if prose(last) < CAPTION and size(last) < whole / 2:
            if _COPYRIGHT.search(last.text) and not last.closest("article, table table, pre"):
                yield last
            return


def _is_row_of_links(element: Element) -> bool:
    has_links = len(element.select("a[href]")) > 2 and not element.matches(blocks.HEADINGS)
    return has_links and blocks.is_mostly_links(element)


def consent_notices(body: Element, title: Element | None) -> Iterator[Element]:
    """A short text on cookies with a button. Few languages have a word of their own for them."""
    if title is not None and _COOKIE.search(title.text):
        return
    judged = {body}
    for button in body.select(f":is({BUTTONS}):not(:is({MAIN}, article, pre) *)"):
        for block in islice(button.ancestors, 4):
            if not isinstance(block, Element) or block in judged or contains(block, title):
                break
            judged.add(block)
            if size(block) > 2 * NOTICE or block.select_one(f"{MAIN}, article, pre, code, img"):
                break
            if _COOKIE.search(block.text) and prose(block) - size(button) > blocks.PHRASE / 4:
                yield block
                break
