"""What a logged-in page holds that must not be followed or stored: acting links, and tokens."""

import re

from turbohtml import Element

from linksieve import urls
from linksieve.parse.facts import PageFacts
from linksieve.parse.page import Page
from linksieve.parse.records import Links
from linksieve.rules.actions import REDACTED, is_token_name, redacted
from linksieve.rules.verdicts import REQUEST

_METHODS = ("data-method", "data-turbo-method", "data-ajax-method")
_MARKS = ("data-confirm", "data-turbo-confirm", "hx-confirm", "hx-delete", "hx-post", "hx-put")
_LOGGING_OUT = frozenset({"log out", "logout", "log off", "sign out", "sign off"})
_FACTS_WITH_URLS = (
    *("canonical_url", "canonical_urls", "headers", "hreflang"),
    *("images_without_alt", "json_ld_errors", "link_texts"),
)
# Scripts hold tokens in calls and in tables, at some distance from their name.
_HEX_NEAR_TOKEN_NAME = re.compile(r"(?i:nonce|csrf|xsrf)[^<>;}]+")
_SHORTEST_TOKEN = 6  # replacing a shorter value throughout a page would spoil its text


def with_actions_refused(page: Page) -> Links:
    """Refuse each URL that the page links to only with markup that says that it acts."""
    evidence: dict[str | None, str | None] = {}
    for anchor in page.elements("a", "area"):
        href = anchor.attr("href") or ""
        url = page.resolve(href)
        for target in {url, url and url + urls.route_of(href)}:  # a rendered page has the second
            if evidence.get(target, True):
                evidence[target] = _why_acts(anchor)
    return Links.of(
        link.annotated(refused="action", detail=why) if (why := evidence.get(link.url)) else link
        for link in page.links
    )


def redact_urls(facts: PageFacts) -> dict[str, str]:
    """Take the tokens out of every URL, and give the real URL of each link that had one.

    A request that user code made on purpose keeps its URL.
    """
    found = facts.links.urls
    facts.links.urls = [
        link.url if link.kind == REQUEST else redacted(link.url) for link in facts.links
    ]
    facts.links.texts = list(map(redacted, facts.links.texts))
    facts.user_data = facts.user_data and redacted(facts.user_data)
    facts.assets = {redacted(url): kind for url, kind in facts.assets.items()}
    facts.fragment_links = [link._replace(url=redacted(link.url)) for link in facts.fragment_links]
    for name in _FACTS_WITH_URLS:
        setattr(facts, name, getattr(facts, name) and redacted(getattr(facts, name)))
    return {kept: real for kept, real in zip(facts.links.urls, found, strict=True) if kept != real}


def without_tokens(page: Page) -> str:
    """The page's HTML, fit to be stored."""
    html = page.html
    for field in page.tree.select("input[type=hidden i][name], meta[name]"):
        value = field.attr("value") or field.attr("content") or ""
        if is_token_name(field.attr("name") or "") and len(value) >= _SHORTEST_TOKEN:
            html = html.replace(value, REDACTED)
    return _HEX_NEAR_TOKEN_NAME.sub(_without_hex, redacted(html))


def _without_hex(found: re.Match[str]) -> str:
    return re.sub(r"(?<=[\"'])[0-9a-f]{10,}(?=\\?[\"'])", REDACTED, found[0])


def _why_acts(anchor: Element) -> str | None:
    for name in _METHODS:
        if (method := (anchor.attr(name) or "get").lower()) != "get":
            return f"the link has {name}={method:.20}"
    if mark := next((name for name in _MARKS if anchor.attr(name) is not None), None):
        return f"the link has {mark}"
    if "confirm(" in (anchor.attr("onclick") or ""):
        return "the link asks for a confirmation"
    is_in_menu = anchor.closest("nav, header, [role=navigation], [role=menu]") is not None
    if is_in_menu and (text := " ".join(anchor.text.lower().split())) in _LOGGING_OUT:
        return f"the link is in a menu, and says '{text}'"
    return None
