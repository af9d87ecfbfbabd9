"""Blocks that are named as boilerplate, and that are built like what they are named.

A name alone proves nothing: a restaurant has a menu, a company a share price, a shop a
recommended plan.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from turbohtml import Element

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import CAPTION, NOTICE, PHRASE, contains, prose, size
from linksieve.core.parse.content.controls import BUTTONS
from linksieve.core.parse.content.hidden import HIDDEN
from linksieve.core.parse.content.kinds import Kind

_PAGING_LINKS = "a[rel~=prev], a[rel~=next], a[accesskey=p], a[accesskey=n]"
_CLOSES = "[aria-label*=close i], [class*=close i], [data-dismiss], [data-bs-dismiss]"


class _Widget(NamedTuple):
    reason: str
    name: str
    looks_it: Callable[[Element], bool]
    kinds: tuple[Kind, ...] = tuple(Kind)


def _is_menu(block: Element) -> bool:
    if block.select_one(_PAGING_LINKS):
        return prose(block) < NOTICE
    own = prose(block) - sum(map(prose, block.select(blocks.HEADINGS)))
    is_short = own < min(CAPTION, 2 * (size(block) - prose(block)))
    return is_short or (blocks.is_mostly_links(block) and not _has_sentences(block))


def _is_row_of_links(block: Element) -> bool:
    return blocks.is_mostly_links(block) and not _has_sentences(block)


def _has_sentences(block: Element) -> bool:
    return any(size(line) > CAPTION for line in block.select("p")) and prose(block) > NOTICE


def _is_row_of_icons(block: Element) -> bool:
    return prose(block) < PHRASE and len(block.select("a, button")) > 1


def _is_trail(block: Element) -> bool:
    return prose(block) < CAPTION and block.select_one("a[href]") is not None


def _asks(block: Element) -> bool:
    return prose(block) < NOTICE and block.select_one(f"form, input, {BUTTONS}") is not None


def _asks_consent(block: Element) -> bool:
    return _asks(block) or (len(block.select("button")) > 1 and not block.closest(blocks.MAIN))


def _is_dialog(block: Element) -> bool:
    return block.matches(HIDDEN) or block.select_one(f"{_CLOSES}, {BUTTONS}, input") is not None


def _is_advert(block: Element) -> bool:
    is_filled = block.select_one("iframe, ins, a img") is not None
    return prose(block) < (CAPTION if is_filled else PHRASE / 2) and not blocks.count_prices(block)


def _leads_elsewhere(block: Element) -> bool:
    if block.select_one(blocks.HEADINGS) and size(block) == size(block.select(blocks.HEADINGS)[0]):
        return True  # a script would fill it
    return len({link.attr("href") for link in block.select("a[href]:not([href^='#'])")}) > 1


def _is_aside(block: Element) -> bool:
    return prose(block) < NOTICE and not block.select_one("blockquote, table")


def _is_call(block: Element) -> bool:
    return _is_aside(block) and not blocks.count_prices(block)


_ARTICLE = (Kind.ARTICLE,)
_WIDGETS = (
    _Widget(
        "navigation", r"(?:top|sub|site|main)?nav(?:i|bar|igation|header|footer|links)?", _is_menu
    ),
    _Widget("navigation", "breadcrumbs?", _is_trail),
    _Widget(
        "navigation",
        r"menu|menubar|pagination|pager|skip|toolbar|tools|tags|taxonomy|categories|\w*sidebar\w*",
        _is_row_of_links,
    ),
    _Widget("consent", "cookies?|consent|gdpr", _asks_consent),
    _Widget("form", "subscribe|newsletter|donate|donation|feedback|paywall|vote", _asks),
    _Widget("dialog", "modal|popup|popover|lightbox|drawer|offcanvas|flyout|overlay", _is_dialog),
    _Widget(
        "advert",
        r"(?<![^,])(?:ads?|advert(?:isement)?|ad (?:slot|banner|container))(?![^,])",
        _is_advert,
    ),
    _Widget(
        "related",
        "related|relatedposts|recommended|recommendations|similar|popular|upsells?|teaser ?list",
        _leads_elsewhere,
    ),
    _Widget("sharing", r"share\w*|sharing|social|print", _is_row_of_icons),
    _Widget(
        "byline",
        "byline|author ?(?:bio|box|info|profile|description)|about (?:the )?author"
        "|(?:post|entry) ?meta(?:data)?|entry (?:footer|utility)|credits?|copyright",
        _is_aside,
        (Kind.ARTICLE, Kind.UNKNOWN),
    ),
    _Widget("advert", "cta|newsletter|paywall|affiliate|no ?print", _is_call, _ARTICLE),
)
_NAMES = [re.compile(rf"\b(?:{widget.name})\b") for widget in _WIDGETS]
_ANY_NAME = re.compile("|".join(name.pattern for name in _NAMES))


def reason_for(block: Element, name: str, title: Element | None, kind: Kind) -> str | None:
    if not _ANY_NAME.search(name):
        return None
    if block.select_one("h1, pre") or block.closest("td, th") or contains(block, title):
        return None
    for widget, pattern in zip(_WIDGETS, _NAMES, strict=True):
        if kind in widget.kinds and pattern.search(name) and widget.looks_it(block):
            return None if _is_variant(block, pattern) else widget.reason
    return None


def _is_variant(block: Element, name: re.Pattern[str]) -> bool:
    """Whether the name only sets one of a row of like blocks apart, as a recommended plan."""
    own = set((block.attr("class") or "").split())
    return any(
        set((other.attr("class") or "").split()) & own
        and not name.search(blocks.names(other))
        and [each.tag for each in blocks.children(other)][-3:]
        == [each.tag for each in blocks.children(block)][-3:]
        and 1 / 3 < (size(other) + 1) / (size(block) + 1) < 3
        and len(list(blocks.children(block))) > 1
        for other in blocks.neighbours(block)
    )
