"""The page facts that only link checks and audits need. Lists and mappings are stored as JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from linksieve.core import urls
from linksieve.core.json_values import JsonValue
from linksieve.core.parse import json_ld, soft_404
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
    """A node with an @id and no type is fine where another block has its type."""
    tops = json_ld.objects(block.data for block in page.json_ld)
    nodes = (node for node in json_ld.with_inner(tops) if node.get("@type"))
    typed = {name for node in nodes if isinstance(name := node.get("@id"), str)}
    return _listing(_json_ld_errors(page.json_ld, typed))


def structured_data(page: "Page") -> str | None:
    types = [name for item in page.select("[itemscope]") for name in _microdata_types(item)]
    for block in page.json_ld:
        for node in json_ld.with_inner(json_ld.objects([block.data])):
            types += json_ld.types_of(node)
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


def _json_ld_errors(blocks: Iterable[json_ld.Block], typed: set[str]) -> Iterator[str]:
    for block in blocks:
        if block.fault:
            yield f"JSON-LD {block.fault}"
            continue
        nodes = list(json_ld.members([block.data]))
        if not nodes or not all(_has_type(node, typed) for node in nodes):
            yield "JSON-LD has no @type"


def _has_type(node: JsonValue, typed: set[str]) -> bool:
    if not isinstance(node, dict):
        return False
    if node.get("@type") or str(node.get("@id")) in typed:
        return True
    # In a graph, a node with an @id may only add to one that is described elsewhere.
    members = list(json_ld.members([node.get("@graph")]))
    nodes = [each for each in json_ld.objects(members) if each.get("@type") or "@id" in each]
    return len(nodes) == len(members) and any(each.get("@type") for each in nodes)
