"""The page facts that only link checks and audits need. Lists and mappings are stored as JSON."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from linksieve.core import urls
from linksieve.core.parse import soft_404
from linksieve.core.text import suggestion

if TYPE_CHECKING:
    from turbohtml import Element

    from linksieve.core.parse.page import Page

_LONGEST_TYPE = 100
# An image needs no alt where it has another name, or where no reader is given it.
_NO_ALT = """:is(img, input[type=image i]):not([alt], [aria-label], [aria-labelledby],
    [role=presentation], [role=none], [width="1"][height="1"], [width="0"], [hidden],
    [aria-hidden=true], :is(noscript, [aria-hidden=true]) *)"""
_LINK_WITH_NO_NAME = """a[href]:not([aria-labelledby], [hidden], [aria-hidden=true],
    :is([hidden], [aria-hidden=true]) *, :has([aria-label], [title], [alt]:not([alt=""])))"""
_ONE_OF_EACH = {
    "title": "title:not(svg *, math *)",
    "description": "meta[name=description i]",
    "h1": "h1:not(noscript *, [hidden], [hidden] *)",
}
_LONGEST_HREF = 200
_SCHEMES = ("http", "https", "mailto")
_SCHEME = re.compile(r"([a-z]{3,7}):", re.IGNORECASE)
# The colon or a slash is missing, or the scheme is there twice.
_BADLY_JOINED = re.compile(r"https?(?:[;.]?//|:/[\w-]+\.[\w.-]+/|://https?[:/]|: )|mailto;", re.I)


def canonical_urls(page: "Page") -> str | None:
    named = list(dict.fromkeys(link.href for link in page.canonicals if not link.flaw))
    return _listing(named if len(named) > 1 else ())


def hreflang(page: "Page") -> str | None:
    return _listing((link.hreflang, link.href) for link in page.translations if not link.flaw)


def ignored_relations(page: "Page") -> str | None:
    links = [*page.canonicals, *(link for link in page.translations if link.hreflang)]
    return _listing((link.rels[0], link.href, link.flaw) for link in links if link.flaw)


def repeated_elements(page: "Page") -> str | None:
    counts = {name: len(page.select(selector)) for name, selector in _ONE_OF_EACH.items()}
    return _listing((name, count) for name, count in counts.items() if count > 1)


def links_without_text(page: "Page") -> str | None:
    """A picture that links to a page needs no text where another link to that page has some."""
    unnamed = dict.fromkeys(link.url for link in page.links if link.kind == "a" and not link.text)
    if not unnamed:
        return None
    hrefs = (link.attr("href") or "" for link in page.select(_LINK_WITH_NO_NAME))
    targets = (page.resolve(href) for href in hrefs if href.partition("#")[0])
    return _listing(urls.identity(url) for url in targets if url and url in unnamed)


def mistyped_links(page: "Page") -> str | None:
    hrefs = ((link.attr("href") or "").strip() for link in page.select("a, area"))
    return _listing(href[:_LONGEST_HREF] for href in hrefs if _is_mistyped(href))


def images_without_alt(page: "Page") -> str | None:
    hrefs = (image.attr("data-src") or image.attr("src") for image in page.select(_NO_ALT))
    return _listing(urls.identity((href and page.resolve(href)) or "") for href in hrefs)


def json_ld_errors(page: "Page") -> str | None:
    return _listing(page.json_ld.errors)


def structured_data(page: "Page") -> str | None:
    types = [name for item in page.select("[itemscope]") for name in _microdata_types(item)]
    types += page.json_ld.types
    return _listing(sorted(name.rstrip("/").rpartition("/")[2][:_LONGEST_TYPE] for name in types))


def not_found_text(page: "Page") -> str | None:
    title, h1 = page.text_of("title"), page.text_of("h1")
    return soft_404.evidence(title, h1, page.main_text, len(page.main_words)) or None


def link_texts(page: "Page") -> str | None:
    texts = page.differing_anchor_texts()
    return json.dumps(texts) if texts else None


def _listing(values: Iterable[object]) -> str | None:
    distinct = list(dict.fromkeys(values))
    return json.dumps(distinct) if distinct else None


def _is_mistyped(href: str) -> bool:
    scheme = _SCHEME.match(href)
    return bool(_BADLY_JOINED.match(href) or (scheme and _is_near_a_scheme(scheme[1].lower())))


@lru_cache(maxsize=256)
def _is_near_a_scheme(name: str) -> bool:
    return name not in _SCHEMES and bool(suggestion(name, _SCHEMES, cutoff=0.75))


def _microdata_types(item: "Element") -> list[str]:
    return (item.attr("itemtype") or "").split()
