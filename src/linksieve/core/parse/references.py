"""What checking a page's links needs: its assets, the links that name a fragment, its anchors."""

import itertools
import json
from collections.abc import Iterable

from linksieve.core import urls
from linksieve.core.parse import assets
from linksieve.core.parse.assets import Asset
from linksieve.core.parse.page import MAX_FIELD, Page, anchor_text
from linksieve.core.parse.records import FragmentLink
from linksieve.core.parse.resolver import Resolve


def assets_of(page: Page) -> dict[str, str]:
    """The kind of each asset's URL."""
    in_markup = assets.of_elements(page.elements(*assets.TAGS))
    in_styles = assets.of_styles(page.select(assets.STYLED))
    kinds = resolved(itertools.chain(in_markup, in_styles), page.resolve, page.max_links)
    return {(u if kind in assets.NOT_LOADED else page.loaded(u)): kind for u, kind in kinds.items()}


def insecure_assets_of(page: Page) -> dict[str, str]:
    """Those on http, which every crawl of an https page notes. Parsing CSS would cost too much."""
    is_secure = page.base.startswith("https:")  # if not, a relative address leads to http too
    elements = page.select(assets.NAMING_HTTP) if is_secure else page.elements(*assets.TAGS)
    kinds = resolved(assets.of_elements(elements), page.resolve, page.max_links)
    return {url: kind for url, kind in kinds.items() if page.loaded(url).startswith("http:")}


def resolved(found: Iterable[Asset], resolve: Resolve, limit: int) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for href, kind in found:
        # With nothing before its fragment, a reference is to a part of the same document.
        if href.strip()[:1] not in ("", "#") and len(kinds) < limit and (url := resolve(href)):
            url = urls.identity(url)
            if kinds.get(url) in (None, *assets.NOT_LOADED):
                kinds[url] = kind
    return kinds


def fragment_links_of(page: Page) -> list[FragmentLink]:
    found: dict[tuple[str, str], FragmentLink] = {}
    for element in page.elements("a", "area"):
        href, _, fragment = (element.attr("href") or "").partition("#")
        if fragment and len(found) < page.max_links and (url := page.resolve(href)):
            key = (urls.identity(url), fragment.strip()[:MAX_FIELD])
            if key not in found and not url.endswith(urls.MASKED_EMAIL):
                found[key] = FragmentLink(*key, anchor_text(element))
    return list(found.values())


def anchors_of(page: Page) -> str:
    """The names that a fragment may have, as a JSON list."""
    names = page.tree.xpath("//@id | //a/@name")
    assert isinstance(names, list)
    return json.dumps(list(dict.fromkeys(names)))
