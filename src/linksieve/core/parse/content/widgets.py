"""Blocks that are named as boilerplate, and that are built like what they are named.

A name alone proves nothing: a restaurant has a menu, a company a share price, a shop a
recommended plan.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from turbohtml import Element

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import CAPTION, MAIN, NOTICE, PHRASE, contains, prose, size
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
    return is_short or _is_row_of_links(block)


def _is_row_of_links(block: Element) -> bool:
    has_sentences = any(size(line) > CAPTION for line in block.select("p"))
    return blocks.is_mostly_links(block) and not (has_sentences and prose(block) > NOTICE)


def _is_index(block: Element) -> bool:
    return _is_row_of_links(block) and not (block.closest(MAIN) and blocks.count_prices(block))


def _is_row_of_icons(block: Element) -> bool:
    is_short = prose(block) < PHRASE and not blocks.count_prices(block)
    return is_short and len(block.select("a, button")) > 1


def _is_trail(block: Element) -> bool:
    return prose(block) < CAPTION and block.select_one("a[href]") is not None


def _asks(block: Element) -> bool:
    """Within the main region a single button is too little: an offer has one."""
    least = 2 if block.closest(MAIN) else 1
    is_form = block.select_one("form, input") or len(block.select(BUTTONS)) >= least
    return bool(is_form) and prose(block) < NOTICE and not blocks.count_prices(block)


def _asks_consent(block: Element) -> bool:
    return _asks(block) or (len(block.select("button")) > 1 and not block.closest(MAIN))


def _closes(block: Element) -> bool:
    return block.matches(HIDDEN) or block.select_one(_CLOSES) is not None


def _is_dialog(block: Element) -> bool:
    return _closes(block) or bool(block.select_one(f"{BUTTONS}, input") and not block.closest(MAIN))


def _is_advert(block: Element) -> bool:
    is_filled = block.select_one("iframe, ins, a img") is not None
    return prose(block) < (CAPTION if is_filled else PHRASE / 2) and not blocks.count_prices(block)


def _leads_elsewhere(block: Element) -> bool:
    heading = block.select_one(blocks.HEADINGS)
    if heading is not None and size(block) == size(heading):
        return True  # a script would fill it
    links = (a for a in block.select("a[href]:not([href^='#'])") if not blocks.is_in_sentence(a))
    return len({link.attr("href") for link in links}) > 1


def _is_aside(block: Element) -> bool:
    return prose(block) < NOTICE and not block.select_one("blockquote, table")


def _is_credit(block: Element) -> bool:
    pictures = (each for each in (block, *blocks.neighbours(block)) if blocks.has(each, "img"))
    return _is_aside(block) and (
        "©" in block.text or block.closest("figure") is not None or any(pictures)
    )


def _is_call(block: Element) -> bool:
    is_active = block.select_one("a[href], button, input") is not None
    return is_active and _is_aside(block) and not blocks.count_prices(block)


_NAV = "(?:top|sub|site|main)?nav(?:i|bar|igation|header|footer|links)?"
_INDEX = r"menu|menubar|pagination|pager|skip|toolbar|tools|tags|taxonomy|categories|\w*sidebar\w*"
_ADVERT = "(?<![^,])(?:ads?|advert(?:isement)?|ad (?:slot|banner|container))(?![^,])"
_RELATED = "related|relatedposts|recommended|recommendations|similar|popular|upsells?|teaser ?list"
_BYLINE = (
    "byline|author ?(?:bio|box|info|profile|description)|about (?:the )?author"
    "|(?:post|entry) ?meta(?:data)?|entry (?:footer|utility)"
)
_WIDGETS = (
    _Widget("navigation", _NAV, _is_menu),
    _Widget("navigation", "breadcrumbs?", _is_trail),
    _Widget("navigation", _INDEX, _is_index),
    _Widget("consent", "cookies?|consent|gdpr", _asks_consent),
    _Widget("form", "subscribe|newsletter|donate|donation|feedback|paywall|vote", _asks),
    _Widget("dialog", "modal|popup|popover|lightbox|drawer|offcanvas|flyout", _is_dialog),
    _Widget("dialog", "overlay", _closes),
    _Widget("advert", _ADVERT, _is_advert),
    _Widget("advert", "cta|newsletter|paywall|affiliate|no ?print", _is_call, (Kind.ARTICLE,)),
    _Widget("related", _RELATED, _leads_elsewhere),
    _Widget("sharing", r"share\w*|sharing|social|print", _is_row_of_icons),
    _Widget("byline", _BYLINE, _is_aside, (Kind.ARTICLE, Kind.UNKNOWN)),
    _Widget("credit", "credits?|copyright", _is_credit, (Kind.ARTICLE, Kind.UNKNOWN)),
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
    others = (each for each in blocks.neighbours(block) if not name.search(blocks.names(each)))
    return len(_make(block)) > 1 and any(
        blocks.classes(other) & blocks.classes(block)
        and _make(other) == _make(block)
        and size(block) / 3 < size(other) < 3 * size(block)
        for other in others
    )


def _make(block: Element) -> list[str]:
    """Its last parts, since a badge may come before them."""
    return [child.tag for child in blocks.children(block)][-3:]
