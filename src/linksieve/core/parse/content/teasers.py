"""Blocks that advertise other pages of the site."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from turbohtml import Element

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import CAPTION, HEADINGS, NOTICE, contains, prose, size
from linksieve.core.parse.content.kinds import Kind

_HEADLINE = 16  # the size from which a link's text can be a headline
_NOT_A_PAGE = re.compile(
    r"^(?:#|mailto:|tel:)|\.(?:pdf|zip|docx?|xlsx?|mp3)(?:$|\?)", re.IGNORECASE
)
_WITH_LINKS = f":is({blocks.CONTAINERS}, {HEADINGS}):has(a[href]):not(:is(li, td, dd) *)"
_SENTENCE = re.compile(r"[.!?。][\W\d]*$")
_HOST = re.compile(r"(?:https?:)?//(?:www\.)?([^/?#]*)")


def cards(body: Element, title: Element | None, kind: Kind) -> Iterator[Element]:
    """A picture with a linked headline. Where they outweigh the text, the page is their listing."""
    if kind is Kind.LISTING or not body.select_one("img"):
        return
    links = body.select(f"a[href]:not([href^='#']):is(:has(img, {HEADINGS}), :is({HEADINGS}) *)")
    size_of = cache(size)  # every card of a listing asks about the listing
    around = (_card_around(link, title, size_of) for link in links)
    found = {card: None for card in around if card is not None}
    if kind is Kind.PRODUCT:
        # A listing may declare its products too, but it has no price of its own.
        prices = sum(map(blocks.count_prices, blocks.outermost(found)))
        yield from found if not prices or blocks.count_prices(body) > prices else ()
    elif found := {card: None for card in found if not blocks.count_prices(card)}:
        text = blocks.running_text(body)
        least = sum(map(size, found)) * (1 if kind is Kind.ARTICLE else 4)
        if text[body] - sum(text[card] for card in found) > max(NOTICE, least):
            yield from found


def _card_around(
    link: Element, title: Element | None, size_of: Callable[[Element], int]
) -> Element | None:
    target = link.attr("href")
    for block in (link, *link.ancestors):
        if not isinstance(block, Element) or size_of(block) > NOTICE or contains(block, title):
            break
        headings = block.select(HEADINGS)
        if len(headings) > 1 or block.select_one("pre, table") or block.closest("td, th"):
            break
        same = [a for a in (block, *block.select("a[href]")) if a.attr("href") == target]
        is_linked = all(heading.closest("a") or heading.select_one("a") for heading in headings)
        if is_linked and sum(map(size, same)) >= _HEADLINE and block.select_one("img"):
            return block
    return None


def site_hosts(body: Element, url: str) -> set[str | None]:
    """The page's own host, and the one that most of its links name. None is a relative link's."""
    named = Counter(filter(None, (_host(link.attr("href")) for link in body.select("a[href]"))))
    return {None, _host(url), *(host for host, _ in named.most_common(1))}


def link_blocks(body: Element, title: Element | None, hosts: set[str | None]) -> Iterator[Element]:
    """In an article, lines such as "Read also: HEADLINE", and lists of the site's other pages."""
    found: dict[Element, None] = {}
    for block in body.select(_WITH_LINKS):
        if any(ancestor in found for ancestor in block.ancestors) or contains(block, title):
            continue
        if block.tag == "table" or block.select_one("pre, th") or _heads_a_text(block):
            continue
        inward = [a for a in block.select("a[href]") if _leads_inward(a.attr("href") or "", hosts)]
        linked = sum(map(size, inward))
        is_links = linked > 0.6 * size(block) and size(block) - linked < CAPTION
        if is_links and not _has_pictures_of_its_own(block) and not _is_text(block):
            found[block] = None
    text = blocks.running_text(body)[body]
    if text > max(NOTICE, 2 * sum(map(size, found))):
        yield from found


def _is_text(block: Element) -> bool:
    """A sentence with its sources linked, or steps, as opposed to "See also: LINK"."""
    if blocks.has(block, "ol"):
        return True
    for line in block.select("p, li") or [block]:
        said = blocks.unlinked_text(line)
        is_step = line.tag == "li" and not any(map(str.isdigit, said))
        if (
            any(map(str.isalpha, said))
            and ":" not in said
            and (is_step or _SENTENCE.search(line.text))
        ):
            return True
    return False


def _has_pictures_of_its_own(block: Element) -> bool:
    return block.select_one("img:not(a img)") is not None and len(block.select("a[href]")) < 2


def _heads_a_text(block: Element) -> bool:
    """A section's linked heading, or that of a post in a blog's archive."""
    if (heading := blocks.opening_heading(block)) is None:
        return False
    post = block.closest("article, .hentry")
    if post is not None and blocks.opening_heading(post) == heading and prose(post) > blocks.PHRASE:
        return True
    return heading == block and not prose(block)


def _leads_inward(href: str, hosts: set[str | None]) -> bool:
    """To another page of the site. A download belongs to the text."""
    return _host(href) in hosts and not _NOT_A_PAGE.search(href)


def _host(url: str | None) -> str | None:
    named = _HOST.match(url or "")
    return named[1] if named else None
