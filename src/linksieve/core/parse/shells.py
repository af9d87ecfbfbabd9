"""Shells: pages that are served nearly empty, for a script to fill."""

import copy
import re
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple, cast

from linksieve.core import urls
from linksieve.core.parse import main_text

if TYPE_CHECKING:
    from turbohtml import Document, Element

    from linksieve.core.parse.page import Page

_SHELL_TEXT = 200  # characters
_FEW_WORDS = 30  # a heading and an error message have fewer
_NOT_SHOWN = "script, style, template, noscript"
_MAIN = "main, [role=main]"
_PROSE = "h1, h2, h3, p, li, td, dd, pre"
_SLOTS = f"{_MAIN}, div[id], section[id], ul[id], table[id], tbody[id]"
_NOT_TEXT = (
    ":is(a[href], img, video, canvas, iframe, input):not(nav *, header *, footer *, noscript *)"
)
# Any other type marks a block of data, such as JSON-LD. Lazy loaders put a prefix before these.
_PROGRAM = re.compile(r"^$|module$|(java|ecma|j|live)script")
_NAMES = ("nav", "navbar", "navigation", "menu", "sidebar", "footer", "cookie-banner", "comments")
_BOILERPLATE = ", ".join(
    (
        "nav, aside, footer, dialog, noscript, svg, button, select, textarea, label, [hidden]",
        "header:not(article *, main *, [role=main] *)",
        *(f"[role={role}]" for role in ("navigation", "banner", "contentinfo", "complementary")),
        *(f"#{name}, .{name}" for name in _NAMES),
    )
)
_BETWEEN_LINKS = re.compile(r"[\s|·•»›/-]*")


class ShownContent(NamedTuple):
    """What a page holds apart from its menus."""

    words: list[str]
    has_prose: bool  # a heading, paragraph or the like that does not trail off, as "Loading…" does
    has_empty_slot: bool
    has_links_or_media: bool

    @property
    def is_short(self) -> bool:
        return len(self.words) < _FEW_WORDS

    @property
    def is_shell(self) -> bool:
        return self.is_short and (self.has_empty_slot or not self.has_prose)


def content_of(tree: "Document") -> ShownContent:
    main = tree.select_one(_MAIN)
    has_links_or_media = (main or tree).select_one(_NOT_TEXT) is not None
    whole = tree.select_one("body") if main is None else main
    if whole is None or (main is not None and not main.text.strip()):
        return ShownContent([], False, True, has_links_or_media)
    region = _without_menus(whole)
    region.remove(_NOT_SHOWN)
    texts = (element.text.strip() for element in region.select(_PROSE))
    custom = (element for element in region.select("*") if "-" in element.tag)
    return ShownContent(
        main_text.words_of(region.to_text()),
        any(text and not text.endswith(("…", "...")) for text in texts),
        any(not slot.text.strip() for slot in (*region.select(_SLOTS), *custom)),
        has_links_or_media,
    )


def is_script_shell(page: "Page") -> bool:
    # Its <noscript> may link to another site's advice on enabling scripts.
    site = f"{urls.origin_of(page.url)}/"
    inner = (url for url in page.links.urls if url.startswith(site) and url != page.url)
    if len(page.links) >= 3 or any(inner):
        return False
    types = ((script.attr("type") or "").strip().lower() for script in page.select("script"))
    is_short = any(map(_PROGRAM.search, types)) and len(page.text.strip()) < _SHELL_TEXT
    return is_short and content_of(page.tree).is_shell


def _without_menus(whole: "Element") -> "Element":
    """Unlike the main content, it may be left empty."""
    region = copy.copy(whole)  # other readers share the tree
    region.remove(_BOILERPLATE)
    by_parent = defaultdict(list)
    for link in region.select("a[href]:not(h1 *)"):
        by_parent[cast("Element", link.parent)].append(link)
    for parent, links in by_parent.items():
        # The only sure sign of a menu is that its items have links and no other words.
        if _BETWEEN_LINKS.fullmatch("".join(cast("list[str]", parent.xpath("text()")))):
            for link in links:
                link.extract()
    return region
