"""The links of a page that act, by their markup and their labels."""

from collections.abc import Collection

from turbohtml import Element

from linksieve.core import urls
from linksieve.core.parse.page import Page, anchor_text
from linksieve.core.parse.records import Links
from linksieve.core.rules.actions import ACTION, why_action
from linksieve.core.rules.labels import Control, LinkJudge, ShownLink
from linksieve.core.rules.words import DESTRUCTIVE, words_of

_METHODS = ("data-method", "data-turbo-method", "data-ajax-method")
_HTMX_METHODS = ("hx-delete", "hx-post", "hx-put", "hx-patch")
_WITH_METHOD = f"a:is({', '.join(f'[{name}]' for name in (*_METHODS, *_HTMX_METHODS))})"
_CONFIRMATIONS = ("data-confirm", "data-turbo-confirm", "hx-confirm")
_CONTROLS: dict[Control, str] = {
    "menu item": "a[role^=menuitem], a[class*=dropdown], :is([role=menu], [class*=dropdown]) a",
    # A menu in a table's row holds what can be done to that row.
    "button": "a:is([role=button], [class*=btn], [class*=button], :has(button)), button a, "
    "tr :is([role=menu], [class*=dropdown]) a",
}


def with_actions_refused(page: Page, tokens: Collection[str], *, logged_in: bool) -> Links:
    """A URL is let through if any link on the page says in words that it is only a page."""
    if not (logged_in or page.tree.select_one(_WITH_METHOD)):
        return page.links
    links = _shown_links(page)
    judge = LinkJudge(page.url, links.values())
    evidence: dict[str, str] = {}
    plain: set[str] = set()
    for anchor, link in links.items():
        why = _other_method(anchor)
        if logged_in and not why:
            why = _marked_as_acting(anchor, link) or judge.why_acts(link)
            if any(token in link.url for token in tokens):
                why = "it holds the page's anti-forgery token"
        if why:
            evidence.setdefault(link.url, why)
        elif link.said or not logged_in:
            plain.add(link.url)
    # The sieve refuses a URL that is evidence by itself, wherever it is found.
    acting = evidence.keys() - plain - {page.url}
    acting = {url for url in acting if not why_action(url, logged_in=logged_in)}
    return Links.of(
        link.annotated(refused=ACTION, detail=evidence[link.url]) if link.url in acting else link
        for link in page.links
    )


def _shown_links(page: Page) -> dict[Element, ShownLink]:
    """A URL has its route, as the links of a rendered page do."""
    controls = {each: kind for kind, css in _CONTROLS.items() for each in page.tree.select(css)}
    return {
        anchor: ShownLink(url + urls.route_of(href), anchor_text(anchor), controls.get(anchor))
        for anchor in page.elements("a", "area")
        if (href := anchor.attr("href")) is not None and (url := page.resolve(href))
    }


def _other_method(anchor: Element) -> str | None:
    for name in _METHODS:
        if (method := (anchor.attr(name) or "get").lower()) != "get":
            return f"the link has {name}={method:.20}"
    return _first_attribute(anchor, _HTMX_METHODS)


def _marked_as_acting(anchor: Element, link: ShownLink) -> str | None:
    if "confirm(" in (anchor.attr("onclick") or ""):
        return "the link asks for a confirmation"
    if link.control or not link.said:  # whose class, or whose icon's, says what it does
        classes = (each.attr("class") or "" for each in (anchor, *anchor.select("[class]")))
        for word in words_of(" ".join(classes)):
            if word in DESTRUCTIVE or word == "danger":
                return f"the link's class has the word '{word}'"
    return _first_attribute(anchor, _CONFIRMATIONS)


def _first_attribute(anchor: Element, names: tuple[str, ...]) -> str | None:
    return next((f"the link has {name}" for name in names if anchor.attr(name) is not None), None)
