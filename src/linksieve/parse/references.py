"""What checking a page's links needs: its assets, the links that name a fragment, its anchors."""

import json
import re

from linksieve import urls
from linksieve.parse.page import MAX_FIELD, Page, anchor_text, words
from linksieve.parse.records import FragmentLink

_ASSET_KINDS = {
    **dict.fromkeys(("img", "input"), "image"),
    **dict.fromkeys(("source", "video", "audio", "track", "embed", "object"), "media"),
    "script": "script",
    "link": "style",
}
_ASSET_RELS = {"stylesheet": "style", "icon": "image", "apple-touch-icon": "image"}
_SRCSET_URL = re.compile(r"(?:^|,)\s*([^\s,]\S*?)(?=,?\s|,?$)")


def assets_of(page: Page, prefix: str = "http") -> dict[str, str]:
    """The kind of each asset whose URL starts with `prefix`."""
    assets: dict[str, str] = {}
    for element in page.elements(*_ASSET_KINDS):
        kind: str | None = _ASSET_KINDS[element.tag]
        hrefs = [element.attr(name) for name in ("src", "poster", "data")]
        hrefs += _SRCSET_URL.findall(element.attr("srcset") or "")
        if element.tag == "link":
            kind = next(filter(None, map(_ASSET_RELS.get, words(element.attr("rel")))), None)
            hrefs = [element.attr("href")]
        for href in hrefs:
            url = page.resolve(href) if href and href.strip() else None
            if kind and url and url.startswith(prefix) and len(assets) < page.max_links:
                assets.setdefault(urls.identity(url), kind)
    return assets


def fragment_links_of(page: Page) -> list[FragmentLink]:
    found: dict[tuple[str, str], FragmentLink] = {}
    for element in page.elements("a", "area"):
        href, _, fragment = (element.attr("href") or "").partition("#")
        if fragment and len(found) < page.max_links and (url := page.resolve(href)):
            key = (urls.identity(url), fragment.strip()[:MAX_FIELD])
            if key not in found:
                found[key] = FragmentLink(*key, anchor_text(element))
    return list(found.values())


def anchors_of(page: Page) -> str:
    """The names that a fragment may have, as a JSON list."""
    names = page.tree.xpath("//@id | //a/@name")
    assert isinstance(names, list)
    return json.dumps(list(dict.fromkeys(names)))
