"""Blocks whose tag, role or name marks them as boilerplate, and whose content agrees."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element

from linksieve.reports.export.content import blocks
from linksieve.reports.export.content.blocks import CAPTION, MAIN, NOTICE, contains, prose, size

_LANDMARKS = (
    "nav, search, [role=navigation], [role=search], [role=menu], [role=menubar], [role=toolbar], "
    "[role=dialog], [role=alertdialog], [role=contentinfo]"
)
_PAGING_LINKS = "a[rel~=prev], a[rel~=next], a[accesskey=p], a[accesskey=n]"
_BUTTONS = "button, [role=button], a[onclick], a[href='#'], a[href^='javascript:']"
_COOKIE = re.compile("cookie|куки|クッキー|쿠키|ciastecz|çerez|eväste", re.IGNORECASE)

# Words in a class or id. Alone they prove nothing: a restaurant has a menu, a baker has cookies.
_NAVIGATION = re.compile(r"\b(?:top|sub|site|main)?nav(?:i|bar|igation|header|footer|links)?\b")
_LINK_LIST = re.compile(
    r"\b(?:menu|menubar|pagination|pager|skip|toolbar|tools|tags|taxonomy|categories)\b|sidebar"
)
_RELATED = re.compile(
    r"\b(?:related|relatedposts|recommended|recommendations|similar|popular|teaser ?list)\b"
)
_WIDGET = re.compile(
    r"\b(?:breadcrumbs?|share\w*|sharing|social|print|ratings|vote|byline|cta|credits?|copyright"
    r"|author ?(?:bio|box|info|profile|description)|about (?:the )?author|(?:post|entry) ?meta"
    r"|entry (?:footer|utility)|newsletter|paywall|affiliate|feedback|noprint"
    r"|(?:sr|screen reader) (?:only|text))\b"
)
_NAG = re.compile(r"\b(?:cookies?|consent|gdpr|subscribe|donate|donation)\b")
_ADVERT = re.compile(r"(?:^|,)(?:ads?|advert|advertisement|ad (?:slot|banner|container))(?:,|$)")
_PAGE_PART = re.compile(
    r"(?:^|,)(?:(?:site|page|global|main|left|right) ?)?"
    r"(?P<part>header|masthead|footer|colophon|sidebar)(?: ?(?:wrap|wrapper|container))?(?:,|$)"
)
_COPYRIGHT = re.compile(r"©|\bcopyright\b|all rights reserved", re.IGNORECASE)
# Judging an element reads all its descendants. To limit that cost, deeper elements are just kept.
_DEEPEST = 40


def declared(body: Element, title: Element | None) -> Iterator[Element]:
    """Outer blocks come first. The caller drops each before it asks for the next."""
    whole = prose(body)
    has_main = body.select_one(MAIN) is not None
    for element in body.select(f"{_LANDMARKS}, {blocks.CONTAINERS}"):
        if body not in islice(element.ancestors, _DEEPEST):  # too deep, or gone with an ancestor
            continue
        if _is_boilerplate(element, blocks.names(element), title):
            if element.matches(MAIN) or element.select_one(MAIN):
                continue
            # An unclosed <nav>, or a wrapper named after its sidebar, may contain the page's text.
            is_long = prose(element) > max(whole / 2, CAPTION)
            is_the_text = is_long and not blocks.is_mostly_links(element)
            if not is_the_text or (has_main and not element.closest(MAIN)):
                yield element


def _is_boilerplate(element: Element, name: str, title: Element | None) -> bool:
    if element.matches(_LANDMARKS):
        return True
    if name and _looks_its_name(element, name):
        is_content = element.select_one("h1, pre") or element.closest("pre, td, th")
        return not (is_content or contains(element, title))
    if part := _PAGE_PART.search(name):
        return _is_page_part(element, part["part"], title)
    if element.matches("header, [role=banner]"):
        return _is_page_part(element, "header", title)
    if element.matches("aside, [role=complementary]"):
        return _is_page_part(element, "sidebar", title)
    return element.tag == "footer" and _is_page_part(element, "footer", title)


def _looks_its_name(element: Element, name: str) -> bool:
    if _NAVIGATION.search(name) and element.select_one("a[href]"):
        most = NOTICE if element.select_one(_PAGING_LINKS) else CAPTION
        return prose(element) < most or blocks.is_mostly_links(element)
    if _NAG.search(name) and prose(element) < NOTICE and element.select_one(f"form, {_BUTTONS}"):
        return True
    if _ADVERT.search(name):
        return prose(element) < CAPTION and not element.select_one(blocks.HEADINGS)
    if _RELATED.search(name):
        return prose(element) < CAPTION or len(element.select("a[href]")) > 1
    if _WIDGET.search(name):
        return prose(element) < NOTICE and not element.select_one("blockquote")
    return bool(_LINK_LIST.search(name)) and blocks.is_mostly_links(element)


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
    if part in ("header", "masthead"):
        # The site's name links to its home page. A heading that does not is this page's own.
        titled = contains(element, title) or any(map(prose, element.select("h1, h2")))
        return not titled and prose(element) < CAPTION and bool(element.select_one("a[href]"))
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
    return len(element.select("a[href]")) > 2 and blocks.is_mostly_links(element)


def consent_notices(body: Element, title: Element | None) -> Iterator[Element]:
    """A short text on cookies with a button. Few languages have a word of their own for them."""
    if title is not None and _COOKIE.search(title.text):
        return
    for button in body.select(f":is({_BUTTONS}):not(:is({MAIN}, article, pre) *)"):
        for block in islice(button.ancestors, 4):
            if not isinstance(block, Element) or block == body or contains(block, title):
                break
            if size(block) > 2 * NOTICE or block.select_one(f"{MAIN}, article, pre, code, img"):
                break
            if _COOKIE.search(block.text) and prose(block) - size(button) > blocks.PHRASE / 4:
                yield block
                break
