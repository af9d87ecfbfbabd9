"""Finding a page's own text from its structure alone, which works in any language."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element, Node, Text

from linksieve.core.parse.content import blocks, posts
from linksieve.core.parse.content.blocks import HEADINGS, MAIN, NOTICE, PHRASE, contains, size
from linksieve.core.parse.content.kinds import BODY_NAME, Kind

_TEXT_FLOW = f"{HEADINGS}, p, pre, ul, ol, dl, blockquote, figure, details"
_BODY = "article, [itemprop=articleBody]"
_ALWAYS_TEXT = (
    "pre, th, [role=tabpanel], [itemprop=price], [class*=footnote], "
    "[role^=doc-]:not([role=doc-toc])"
)
_NOTES = ":is([role=doc-endnotes], [role=doc-footnote], .footnotes)"
_STRUCTURED = "li, dl, table, pre, blockquote, figure, details"
_ACTIVE = "a[href], form, button"
_AUTHOR = "[itemprop=author], [class*=author i], [class*=autor i], [class*=byline i]"
_BYLINE = (
    f"{_AUTHOR}, time, [rel~=author], [rel~=tag], [class*=meta i], [class*=tags i], "
    "[class$=category i], [class*=credit i], [class*=rating i], [class*=read i][class*=time i], "
    "[class*=date i]:not([class*=update i], [class*=event i])"
)
_LOOSE_LINES = ":is(p, div):not(:has(p, div), :is(table, li, dl, blockquote) *)"
_DATE = re.compile(r"\d\d?[./]\d\d?[./]\d{2,4}|\d{4}-\d\d-\d\d")
_NEAR = 20  # nodes
_MOST_BYLINES = 12  # more are the dates of a chronicle, or the authors in a bibliography
_CAPTIONS = "figcaption, [class*=caption i]"
_CREDIT = re.compile(r"\W{0,80}(?:©|(?:ph|f)oto\w*(?: credits?)?(?: by |\s*:))", re.IGNORECASE)
# The share of the running text that a block needs to count as the page's own: the first if it
# contains the title, and the second on a page with no title.
_MOST, _NEARLY_ALL = 0.6, 0.8


def outside_main(body: Element, title: Element | None, kind: Kind) -> Iterator[Node]:
    """What the `main` landmark leaves out, unless that is most of the page's text.

    A long text stays too, since shops put a category's description after the main region.
    """
    wanted = body.select(f":is({MAIN}):not(:is({MAIN}) *)")
    if not wanted or sum(map(size, wanted)) < blocks.prose(body) / 2:
        return
    wanted += body.select(f"{_NOTES}:not(:is({MAIN}) *)")
    if title and not title.closest(MAIN) and not any(main.select_one("h1") for main in wanted):
        # A title and its lead often stand above the main region.
        above = title.parent
        wanted.append(above if isinstance(above, Element) and not above.select_one(MAIN) else title)
    on_the_way = dict.fromkeys(ancestor for element in wanted for ancestor in element.ancestors)
    for outer in on_the_way:
        if contains(body, outer):
            beside = [child for child in outer if child not in on_the_way and child not in wanted]
            yield from (node for node in beside if kind is Kind.ARTICLE or not _is_long_text(node))


def _is_long_text(node: Node) -> bool:
    if not isinstance(node, Element) or size(node) <= 2 * NOTICE:
        return False
    return blocks.running_text(node)[node] > _NEARLY_ALL * size(node)


def around_article(body: Element, title: Element | None, kind: Kind) -> Iterator[Node]:
    """What stands beside the smallest block with the title and most of the running text."""
    is_article = kind is Kind.ARTICLE
    if not is_article and body.select_one(MAIN):
        return
    text = blocks.running_text(body)
    if text[body] < 2 * blocks.CAPTION:
        return
    title = title if contains(body, title) else None
    region = body
    while (inner := _narrower(region, title, text)) is not None:
        beside = (node for node in region if node != inner)
        yield from [node for node in beside if not _goes_with(node, inner, is_article)]
        region = inner
    # Between the title and a declared body stands the lead. What follows the body is not its text.
    here = _declared_body(region, text) if is_article else None
    while here != region and isinstance(here, Element):
        after = (node for node in here.next_siblings if not contains(node, title))
        yield from [node for node in after if not _goes_with(node, here, True)]
        here = here.parent


def _narrower(region: Element, title: Element | None, text: Counter[Node]) -> Element | None:
    if title is None:
        inner = max(blocks.children(region), key=text.__getitem__, default=None)
    else:
        inner = next((child for child in blocks.children(region) if contains(child, title)), None)
    if inner is None or inner.matches(_TEXT_FLOW):
        return None
    if title is not None and inner.tag == "article" and text[inner] > NOTICE:
        return inner  # its comments may be much longer
    return inner if text[inner] >= (_MOST if title else _NEARLY_ALL) * text[region] else None


def _declared_body(region: Element, text: Counter[Node]) -> Node | None:
    """The innermost block that calls itself an article, and has half of the running text."""
    large = (e for e, amount in text.items() if amount >= text[region] / 2 and contains(region, e))
    elements = (node for node in large if isinstance(node, Element))
    declared = (e for e in elements if e.matches(_BODY) or BODY_NAME.search(blocks.names(e)))
    return max(declared, key=lambda element: len(list(element.ancestors)), default=None)


def _goes_with(neighbour: Node, own: Element, is_article: bool) -> bool:
    """Whether what stands beside the page's own text is more of it."""
    if not isinstance(neighbour, Element):
        return size(neighbour) > PHRASE
    if blocks.has(neighbour, _ALWAYS_TEXT):
        return True
    if _has_notes(neighbour, own):
        return True
    is_alike = (neighbour.tag, neighbour.attr("class")) == (own.tag, own.attr("class"))
    if is_alike and (own.tag in ("section", "article") or own.attr("class")):
        return not blocks.is_mostly_links(neighbour)
    has_text = size(neighbour) > sum(map(size, neighbour.select(HEADINGS)))
    if neighbour.matches(HEADINGS) or not has_text:
        return False
    is_plain = not blocks.has(neighbour, _ACTIVE)
    if is_article:
        is_plain_text = is_plain and size(neighbour) > PHRASE
        if neighbour.closest(MAIN) is not None and (is_plain_text or _is_prose_section(neighbour)):
            return True
        return _is_long_text(neighbour) or posts.has_replies(neighbour)
    # Boilerplate has links, forms or buttons, and little else.
    is_offer = blocks.count_prices(neighbour) and not blocks.is_mostly_links(neighbour)
    return is_plain or is_offer or blocks.running_text(neighbour)[neighbour] > size(neighbour) / 2


def _is_prose_section(block: Element) -> bool:
    return (
        block.tag in ("section", "article")
        and blocks.opening_heading(block) is not None
        and blocks.prose(block) > _MOST * size(block)
        and not blocks.has(block, "form, img")
    )


def _has_notes(neighbour: Element, own: Element) -> bool:
    """Whether the text's raised links lead to it."""
    marks = {link.attr("href") for link in own.select("sup a[href^='#'], a[href^='#']:has(sup)")}
    return bool(marks) and any(f"#{each.attr('id')}" in marks for each in neighbour.select("[id]"))


def bylines(body: Element, title: Element | None) -> Iterator[Element]:
    """An article's authors, dates and tags."""
    if (text := blocks.running_text(body))[body] < NOTICE:
        return
    named = [
        line
        for line in body.select(f":is({_BYLINE}):not(:is(table, blockquote, pre, {HEADINGS}) *)")
        if 0 < size(line) < (NOTICE if line.matches(_AUTHOR) else blocks.CAPTION)
        and not contains(line, title)
        and not _is_amid_text(line, text)
    ]
    named += [line for line in body.select(_LOOSE_LINES) if _DATE.fullmatch(line.text.strip())][:1]
    lines = blocks.outermost(line for part in named if (line := _line_of(part, title)) is not None)
    if len(lines) <= _MOST_BYLINES:
        yield from lines


def _is_amid_text(line: Element, text: Counter[Node]) -> bool:
    """A byline may follow the lead, but not several paragraphs with more to come."""
    before, after = (
        sum(getattr(node, "tag", "") == "p" and text[node] > 0 for node in islice(side, _NEAR))
        for side in (line.previous_siblings, line.next_siblings)
    )
    return before > 1 and after > 0


def credits(body: Element) -> Iterator[Element]:
    """The credits of an article's pictures, and the captions that come with one from an agency."""
    if blocks.running_text(body)[body] < NOTICE:
        return
    for caption in body.select(f":is({_CAPTIONS}):not(:has(img, pre, table), :is(table, pre) *)"):
        if size(caption) < 2 * blocks.CAPTION and _CREDIT.search(caption.text):
            yield caption
    for line in body.select(":is(p, div, span, small, cite):not(:is(table, pre) *)"):
        if _CREDIT.match(line.text) and size(line) < 2 * PHRASE and not line.select_one("img"):
            yield line


def _line_of(part: Element, title: Element | None) -> Element | None:
    """The block in which a name or a date stands, unless that is a sentence of the text."""
    line = part.closest(blocks.PARAGRAPHS)
    if line == part or (line and size(line) - size(part) < PHRASE and not contains(line, title)):
        return line
    is_apart = not any(isinstance(node, Text) and size(node) for node in part.parent or ())
    return part if is_apart else None


def edges(body: Element, title: Element | None) -> Iterator[Node]:
    """The labels above an article's title, and those that follow its last sentence."""
    text = blocks.running_text(body)
    if text[body] < NOTICE:
        return
    for place in (title, *title.ancestors) if title and contains(body, title) else ():
        if place == body:
            break
        above = (node for node in place.previous_siblings if not text[node])
        yield from [label for label in above if 0 < size(label) < blocks.CAPTION]
    texts = (node for node in body.descendants if isinstance(node, Text) and size(node))
    holders = [t.parent.closest(blocks.PARAGRAPHS) for t in texts if isinstance(t.parent, Element)]
    for line in dict.fromkeys(reversed(holders)):
        if line is None or contains(line, title) or line.select_one("img"):
            return
        is_label = size(line) < PHRASE and not re.search(r"\d|[.。]\W*$", line.text)
        if line.closest(_STRUCTURED) or not (is_label or line.matches(HEADINGS)):
            return
        yield line
