"""What a browser would load for a page or a style sheet, and the links that are not anchors."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from turbohtml import Element

# preview: shown where the page is shared. link: another document, such as a translation or a feed.
AssetKind = Literal["image", "media", "script", "style", "font", "manifest", "preview", "link"]

NOT_LOADED = ("preview", "link")  # with the page itself

_KIND_OF_TAG: dict[str, AssetKind] = {
    **dict.fromkeys(("img", "input", "image", "use"), "image"),
    **dict.fromkeys(("source", "video", "audio", "track", "embed", "object"), "media"),
    "script": "script",
}
# The first that a link has decides, so that "alternate stylesheet" is a style. Connection hints
# (preconnect, dns-prefetch) name a host, and a browser requests nothing from it.
_KIND_OF_REL: dict[str, AssetKind] = {
    "stylesheet": "style",
    **dict.fromkeys(("icon", "apple-touch-icon", "mask-icon"), "image"),
    "manifest": "manifest",
    "modulepreload": "script",
    **dict.fromkeys(("alternate", "next", "prev"), "link"),
}
_PRELOADED: tuple[AssetKind, ...] = ("image", "style", "script", "font")
_PREVIEWS = ("og:image", "og:image:url", "og:image:secure_url", "twitter:image")
TAGS = (*_KIND_OF_TAG, "link", "meta")

_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-poster")
_SRCSETS = ("srcset", "data-srcset", "data-lazy-srcset", "data-original-set")
_LAZY_BACKGROUNDS = ("data-bg", "data-bg-image", "data-background", "data-background-image")
STYLED = ", ".join(["style", '[style*="("]', *(f"[{name}]" for name in _LAZY_BACKGROUNDS)])
_ADDRESSES = ("href", r"xlink\:href", "content", "src", "poster", "data", *_LAZY, *_SRCSETS)
NAMING_HTTP = ":is({}):is({})".format(
    ", ".join(TAGS), ", ".join(f'[{name}*="http:" i]' for name in _ADDRESSES)
)

# Scripts also keep flags, colours and templates such as photo_{width}.jpg in data attributes.
_IS_ADDRESS = re.compile(
    r"(?!.*[{}]|holder\.js/|(?:rgb|hsl)a?\().*(?:/|\.[a-z]\w{2,3}(?:$|\?))", re.I
)
_SRCSET_URL = re.compile(r"(?:^|,)\s*([^\s,]\S*?)(?=,?\s|,?$)")
_MAY_HOLD_URL = re.compile(r"url\(|image-set\(|@import", re.IGNORECASE)
_OBSOLETE_FONT = re.compile(r"\.(?:eot|svg)(?:$|[?#])", re.IGNORECASE)
_OBSOLETE_PROPERTIES = ("behavior", "-ms-behavior", "-moz-binding")


class Asset(NamedTuple):
    href: str
    kind: AssetKind


def of_elements(elements: Iterable[Element]) -> Iterator[Asset]:
    """From the elements that `TAGS` names."""
    for element in elements:
        if element.tag == "link":
            rels = (element.attr("rel") or "").lower().split()
            kind = next((kind for rel, kind in _KIND_OF_REL.items() if rel in rels), None)
            if not kind and "preload" in rels:
                kind = next((each for each in _PRELOADED if each == element.attr("as")), None)
            if kind:
                yield Asset(element.attr("href") or "", kind)
        elif element.tag == "meta":
            if (element.attr("property") or element.attr("name")) in _PREVIEWS:
                yield Asset(element.attr("content") or "", "preview")
        else:
            yield from _embedded(element)


def of_styles(elements: Iterable[Element]) -> Iterator[Asset]:
    """From the elements that `STYLED` selects."""
    for element in elements:
        if element.tag == "style" and (element.attr("type") or "text/css").lower() == "text/css":
            yield from _of_inline_css(element.text)
        yield from _of_inline_css(element.attr("style") or "")
        for value in filter(None, map(element.attr, _LAZY_BACKGROUNDS)):
            if _MAY_HOLD_URL.search(value):
                yield from _of_inline_css(f"background: {value}")
            elif _IS_ADDRESS.match(value):
                yield Asset(value, "image")


def of_style_sheet(body: bytes) -> list[Asset]:
    import tinycss2

    rules, _ = tinycss2.parse_stylesheet_bytes(body)
    return list(_of_rules(rules))


def _embedded(element: Element) -> Iterator[Asset]:
    kind, attr = _KIND_OF_TAG[element.tag], element.attr
    if element.tag in ("image", "use"):  # of SVG
        yield Asset(attr("href") or attr("xlink:href") or "", kind)
        return
    for name in ("src", "poster", "data"):
        if href := attr(name):
            yield Asset(href, "image" if name == "poster" else kind)
    if kind != "script":
        lazy = filter(None, map(attr, _LAZY))
        yield from (Asset(href, kind) for href in lazy if _IS_ADDRESS.match(href))
        for srcset in filter(None, map(attr, _SRCSETS)):
            hrefs = _SRCSET_URL.findall(srcset)
            yield from (Asset(href, "image") for href in hrefs if "{" not in href)


def _of_inline_css(css: str) -> Sequence[Asset]:
    return _parsed_css(css) if _MAY_HOLD_URL.search(css) else ()


@lru_cache(maxsize=128)  # a site's template repeats its style elements on every page
def _parsed_css(css: str) -> Sequence[Asset]:
    import tinycss2

    return list(_of_rules(tinycss2.parse_blocks_contents(css)))


def _of_rules(rules: list[Any]) -> Iterator[Asset]:
    from tinycss2 import parse_blocks_contents

    for rule in rules:  # which grows by the contents of each block
        keyword = rule.lower_at_keyword if rule.type == "at-rule" else None
        if keyword == "import":
            hrefs = _css_urls(rule.prelude, strings=True)
            yield from (Asset(href, "style") for href in hrefs[:1])
        elif keyword == "font-face":
            yield from _font(parse_blocks_contents(rule.content or []))
        elif rule.type in ("at-rule", "qualified-rule"):
            rules += parse_blocks_contents(rule.content or [])
        elif rule.type == "declaration" and rule.lower_name not in _OBSOLETE_PROPERTIES:
            yield from (Asset(href, "image") for href in _css_urls(rule.value))


def _font(descriptors: list[Any]) -> list[Asset]:
    """A browser loads the first format that it knows, from the last `src`."""
    sources = [d.value for d in descriptors if d.type == "declaration" and d.lower_name == "src"]
    hrefs = _css_urls(sources[-1]) if sources else []
    return [Asset(href, "font") for href in hrefs if not _OBSOLETE_FONT.search(href)][:1]


def _css_urls(tokens: list[Any], *, strings: bool = False) -> list[str]:
    hrefs, groups = [], [(tokens, strings)]
    for group, has_urls_as_strings in groups:  # which grows by the arguments of each function
        for token in group:
            if token.type == "url" or (token.type == "string" and has_urls_as_strings):
                hrefs.append(token.value)
            elif token.type == "function":
                groups.append((token.arguments, token.lower_name.endswith(("url", "image-set"))))
    return hrefs
