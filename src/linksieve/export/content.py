"""A page's main content as Markdown.

Scoring blocks and keeping the best one loses text without a trace. Here everything is kept
unless there is a reason to drop it: the page's own landmarks, or a telling name on an element
that also looks the part. A menu left in costs less than a paragraph left out.
"""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Document, Element

from linksieve.export.html_to_markdown import render
from linksieve.parse.markup import parse

_NEVER_READ = "script, style, template, svg, canvas, datalist, input, dialog:not([open])"
_MAIN = "main, [role=main]"
_STORY = f"{_MAIN}, article"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_ALWAYS_BOILERPLATE = (
    "nav, search, [role=navigation], [role=search], [role=menu], [role=menubar], [role=toolbar], "
    "[role=dialog], [role=alertdialog], [role=contentinfo]"
)
_BLOCKS = "div, section, header, footer, aside, ul, ol, table, p, form, center"
_PAGING_LINKS = "a[rel~=prev], a[rel~=next], a[accesskey=p], a[accesskey=n]"

# Words in a class or id. Alone they prove nothing: a restaurant has a menu, a baker has cookies.
_NAVIGATION = re.compile(r"\b(?:(?:top|sub|site)?nav(?:bar|igation|header|footer|links)?)\b")
_LINK_LIST = re.compile(
    r"\b(?:menu|menubar|breadcrumbs?|pagination|pager|share|sharing|social|related|skip|toolbar)\b"
    r"|sidebar"
)
_NAG = re.compile(r"\b(?:cookies?|consent|gdpr|newsletter|subscribe)\b")
_ADVERT = re.compile(r"(?:^|,)(?:ads?|advert|advertisement|ad (?:slot|banner|container))(?:,|$)")
_PAGE_PART = re.compile(
    r"(?:^|,)(?:(?:site|page|global|main|left|right) ?)?"
    r"(?P<part>header|masthead|footer|colophon|sidebar)(?: ?(?:wrap|wrapper|container))?(?:,|$)"
)
_ANY_NAME = re.compile(
    "|".join(name.pattern for name in (_NAVIGATION, _LINK_LIST, _NAG, _ADVERT, _PAGE_PART))
)
_COPYRIGHT = re.compile(r"©|\bcopyright\b|all rights reserved", re.IGNORECASE)

# Letters outside links, up to which a block is a caption or a notice and not a text of its own.
_LABEL = 160
_NOTICE = 600
# Judging an element reads all within it. What lies deeper is kept unjudged, which bounds the cost.
_DEEPEST = 40


def to_markdown(html: str, url: str) -> str:
    """The page without its navigation and footers, with absolute links."""
    document = parse(html)
    content = _content(document, keep_boilerplate=False)
    headings = sum(map(_letters, content.select(_HEADINGS))) if content.select_one(_MAIN) else 0
    if _letters(content) <= headings and not content.select_one("img"):
        # On a site map or an index, the navigation is the content.
        content = _content(parse(html), keep_boilerplate=True)
    return render(content, url, document.base_url(url))


def _content(document: Document, *, keep_boilerplate: bool) -> Element:
    body = document.select_one("body")
    if body is None:  # a frameset
        return Element("div")
    body.remove(_NEVER_READ)
    _drop_fallbacks(body)
    if not keep_boilerplate:
        _drop_boilerplate(body)
    title = document.select_one("head > title")
    return _main_region(body, title.text if title else "")


def _drop_fallbacks(body: Element) -> None:
    """Drop <noscript> where it is a plea to enable scripts, and keep it where it is the page."""
    whole = _letters(body)
    for fallback in body.select("noscript"):
        if _letters(fallback) < min(_LABEL, whole / 2):
            fallback.extract()


def _drop_boilerplate(body: Element) -> None:
    whole = _prose(body)
    has_main = body.select_one(_MAIN) is not None
    for element in body.select(f"{_ALWAYS_BOILERPLATE}, {_BLOCKS}"):
        if body not in islice(element.ancestors, _DEEPEST):  # too deep, or gone with an ancestor
            continue
        if not _is_boilerplate(element) or element.matches(_MAIN) or element.select_one(_MAIN):
            continue
        # An unclosed <nav>, or a wrapper named after its sidebar, holds the page's own text.
        holds_page = _prose(element) > max(whole / 2, _LABEL) and not _is_mostly_links(element)
        if not holds_page or (has_main and not element.closest(_MAIN)):
            element.extract()
    if not has_main:
        for element in list(_unnamed_boilerplate(body)):
            element.extract()


def _is_boilerplate(element: Element) -> bool:
    if element.matches(_ALWAYS_BOILERPLATE):
        return True
    names = _names(element)
    if _ANY_NAME.search(names):
        if _is_named_boilerplate(element, names):
            return True
        if part := _PAGE_PART.search(names):
            return _is_page_part(element, part["part"])
    if element.matches("header, [role=banner]"):
        return _is_page_part(element, "header")
    if element.matches("aside, [role=complementary]"):
        return _is_page_part(element, "sidebar")
    return element.tag == "footer" and _is_page_part(element, "footer")


def _is_named_boilerplate(element: Element, names: str) -> bool:
    if element.select_one("h1, pre") or element.closest("pre, td, th"):
        return False
    prose = _prose(element)
    if _NAVIGATION.search(names) and element.select_one("a[href]"):
        labels_only = prose < _LABEL or (prose < _NOTICE and element.select_one(_PAGING_LINKS))
        return bool(labels_only) or _is_mostly_links(element)
    if _NAG.search(names):
        return prose < _NOTICE and element.select_one("button, form, [role=button]") is not None
    if _ADVERT.search(names):
        return prose < _LABEL and not element.select_one(_HEADINGS)
    return bool(_LINK_LIST.search(names)) and _is_mostly_links(element)


def _is_page_part(element: Element, part: str) -> bool:
    """Whether a header, footer or sidebar is the site's, and not that of a text within the page."""
    if element.closest(f"{_STORY}, blockquote, figure, li") or element.select_one("article h1"):
        return False
    if part in ("header", "masthead"):
        # The site's name links to its home page. A heading that does not is this page's own.
        titled = any(_prose(heading) for heading in element.select("h1, h2"))
        return not titled and _prose(element) < _LABEL and bool(element.select_one("a[href]"))
    if part == "sidebar":
        among_paragraphs = any(sibling.tag == "p" for sibling in _siblings(element))
        return _is_mostly_links(element) or not (among_paragraphs or element.select_one("h1"))
    return not element.closest("section") or element.tag != "footer"


def _unnamed_boilerplate(body: Element) -> Iterator[Element]:
    """On a page with no landmarks: rows of links above the title, and a closing copyright line."""
    title = next((heading for heading in body.select("h1") if _prose(heading)), None)
    for ancestor in (title, *title.ancestors) if title else ():
        if ancestor == body or not isinstance(ancestor, Element) or ancestor.tag == "article":
            break
        for above in ancestor.previous_siblings:
            if isinstance(above, Element) and _is_row_of_links(above):
                yield above
    last, whole = body, _letters(body)
    for _ in range(_DEEPEST):
        children = [child for child in last if isinstance(child, Element) and _letters(child)]
        if not children:
            return
        last = children[-1]
        if not last.matches(_BLOCKS) or last.select_one("h1"):
            continue
        if _prose(last) < _LABEL and _letters(last) < whole / 2:
            if _COPYRIGHT.search(last.text) and not last.closest("article, table table, pre"):
                yield last
            return


def _main_region(body: Element, page_title: str) -> Element:
    """The declared main content, unless the declaration leaves out most of the page's text."""
    mains = [main for main in body.select(_MAIN) if not _is_inside(main, _MAIN)]
    if not mains or sum(map(_letters, mains)) < _prose(body) / 2:
        return body
    parts = mains
    first = mains[0].select_one(_HEADINGS)
    is_titled = first is not None and first.text.strip(" \n#¶") in page_title
    if not is_titled and not any(main.select_one("h1") for main in mains):
        # A title and its lead often stand above the main region.
        titles = [title for title in body.select("h1") if _prose(title)][-1:]
        parts = [_opening(title) for title in titles] + mains
    return Element("div", children=[part.extract() for part in parts])


def _opening(title: Element) -> Element:
    parent = title.parent
    return parent if isinstance(parent, Element) and not parent.select_one(_MAIN) else title


def _names(element: Element) -> str:
    """Classes and id as lower-case words, with a comma between one name and the next."""
    names = element.attr("class") or ""
    # An id that a section takes from its heading tells its subject, and not its role.
    if (own := element.attr("id")) and not _opens_with_heading(element, own):
        names += f" {own}"
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]+", " ", ",".join(names.split()))
    return spaced.lower()


def _opens_with_heading(element: Element, name: str) -> bool:
    heading = element.select_one(_HEADINGS)
    words = set(re.findall("[a-z]+", name.lower()))
    return heading is not None and words <= set(re.findall("[a-z]+", heading.text.lower()))


def _is_inside(element: Element, selector: str) -> bool:
    return isinstance(element.parent, Element) and element.parent.closest(selector) is not None


def _siblings(element: Element) -> Iterator[Element]:
    """The elements just before and after."""
    for side in (element.previous_siblings, element.next_siblings):
        if (
            nearest := next((node for node in side if isinstance(node, Element)), None)
        ) is not None:
            yield nearest


def _letters(element: Element) -> int:
    return len("".join(element.text.split()))


def _prose(element: Element) -> int:
    """Letters outside links to other places. A heading's link to itself does not count as one."""
    links = element.select("a[href]:not(:is(h1, h2, h3) > [href^='#'])")
    return _letters(element) - sum(map(_letters, links))


def _is_row_of_links(element: Element) -> bool:
    return len(element.select("a[href]")) > 2 and _is_mostly_links(element)


def _is_mostly_links(element: Element) -> bool:
    return element.select_one("a[href]") is not None and _prose(element) <= _letters(element) * 0.4
