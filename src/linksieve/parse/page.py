"""Reading a page: its links, and the facts that an audit or an index needs."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

from turbohtml import Document, Element, Namespace, PlainText

from linksieve import urls
from linksieve.parse import markup
from linksieve.parse.resolver import Resolver
from linksieve.rules.verdicts import LinkAnnotation
from linksieve.store.records import FoundLink, PageFacts

MAX_ANCHOR_TEXT = 500
MAX_FIELD = 4000  # a title, a description, a heading

_ANCHORS = ("a", "area")
_LANDMARKS = ("base", "meta", "link", "title", "h1", "iframe", "frame", "area", "template")
_ASSET_KINDS = {
    **dict.fromkeys(("img", "input"), "image"),
    **dict.fromkeys(("source", "video", "audio", "track", "embed", "object"), "media"),
    "script": "script",
    "link": "style",
}
_ASSET_RELS = {"stylesheet": "style", "icon": "image", "apple-touch-icon": "image"}
_SRCSET_URL = re.compile(r"(?:^|,)\s*([^\s,]\S*?)(?=,?\s|,?$)")
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"\s*(?P<delay>[0-9.]+)(?=[;,\s])\s*[;,]?\s*(?:url\s*=\s*)?"
    r"(?:'(?P<a>[^']*)|\"(?P<b>[^\"]*)|(?P<c>.+))",
    re.IGNORECASE | re.DOTALL,
)
_SHELL_TEXT = 200  # characters; a page with less, no links and a script is probably built by it
_NOFOLLOW_PAGE = LinkAnnotation(nofollow=True).dump()
_PORTABLE = ("utf8", "url", "encoding", "facts", "base", "refresh", "_is_flat")
_PLAIN_TEXT = PlainText(layout="strict", bullet="")


class Page:
    """A parsed page. Making one fills in `facts`."""

    def __init__(
        self,
        html: str,
        url: str,
        encoding: str,
        facts: PageFacts,
        *,
        max_links: int,
        headers: dict[str, list[str]],
    ) -> None:
        self.html = html
        self.utf8: bytes | None = None  # the reply's body, if that is just `html` encoded
        self.url = url
        self.encoding = encoding
        self.facts = facts
        self._max_links = max_links
        self._headers = headers
        self._is_flat = False
        try:
            self.tree = markup.parse_whole(html)
            self._read()
        except markup.TooComplex:
            facts.problems.append(
                ("limit", "the markup is too complex: it was read without nesting")
            )
            self.tree, self._is_flat = markup.parse_flat(html), True
            self._read()

    def __getstate__(self) -> dict[str, object]:
        """What was read travels to another process. The rest is made again if it is needed."""
        names = _PORTABLE if self.utf8 else (*_PORTABLE, "html")
        return {name: getattr(self, name) for name in names}

    @cached_property
    def html(self) -> str:
        assert self.utf8
        return self.utf8.decode()

    @cached_property
    def tree(self) -> Document:
        return markup.parse_flat(self.html) if self._is_flat else markup.parse(self.html)

    @cached_property
    def text(self) -> str:
        return self.tree.to_text(_PLAIN_TEXT)

    def read_references(self) -> None:
        """What checking links needs: every asset, the links that name a fragment, the anchors."""
        self._read_assets("http")
        for element in self._elements(_ANCHORS):
            href, _, fragment = (element.attr("href") or "").partition("#")
            if fragment and len(self.facts.fragment_links) < self._max_links:
                url = self._resolver.resolve(href)
                key = (urls.identity(url or ""), fragment.strip()[:MAX_FIELD])
                if url and key not in self.facts.fragment_links:
                    self.facts.fragment_links[key] = _anchor_text(element.text, element)
        names = self.tree.xpath("//@id | //a/@name")
        assert isinstance(names, list)
        self.facts.anchors = json.dumps(list(dict.fromkeys(names)))

    def _read(self) -> None:
        self._has_areas = False
        self._inert: set[Element] = set()
        self.refresh: tuple[float, str] | None = None
        self.base = self.url
        facts = self.facts
        facts.title = facts.description = facts.h1 = None
        others = self._read_landmarks()
        links = self._read_anchors()
        for kind, href in others:
            if url := self._resolver.resolve(href):
                links.setdefault((urls.identity(url), kind), (url, kind, "", "", None))
        facts.links = list(links.values())
        if len(facts.links) > self._max_links:
            del facts.links[self._max_links :]
            facts.problems.append(links_were_left(self._max_links))
        if facts.robots and {"nofollow", "none"} & set(re.split(r"[\s,]+", facts.robots)):
            facts.links = [(*link[:4], _NOFOLLOW_PAGE) for link in facts.links]
        if self.url.startswith("https:"):
            self._read_assets("http:")  # mixed content
        if len(facts.links) < 2 and all(link[0] == self.url for link in facts.links):
            has_script = self.tree.find("script") is not None
            facts.script_shell = has_script and len(self.text.strip()) < _SHELL_TEXT

    def _read_landmarks(self) -> list[tuple[str, str]]:
        """Take the page's own facts, and give the kind and href of links that are not anchors."""
        facts = self.facts
        others: list[tuple[str, str]] = []
        base = canonical = None
        robots = list(self._headers.get("x-robots-tag", ()))
        refreshes = list(self._headers.get("refresh", ()))
        for element in self.tree.iter_elements(_LANDMARKS):
            if self._inert and element in self._inert:
                continue
            match element.tag:
                case "link":
                    if canonical is None and "canonical" in _words(element.attr("rel")):
                        canonical = element.attr("href")
                case "meta":
                    name, content = (element.attr("name") or "").lower(), element.attr("content")
                    if name == "description" and facts.description is None:
                        facts.description = _tidy(content or "", MAX_FIELD)
                    elif name == "robots" and content:
                        robots.append(content)
                    elif content and _words(element.attr("http-equiv")) == ["refresh"]:
                        refreshes.append(content)
                case "title" if facts.title is None and element.namespace is Namespace.HTML:
                    facts.title = _tidy(element.text, MAX_FIELD)
                case "h1" if facts.h1 is None:
                    facts.h1 = _tidy(element.text, MAX_FIELD)
                case "base" if base is None:
                    base = element.attr("href")
                case "iframe" | "frame":
                    if (src := element.attr("src") or "").strip():
                        others.append((element.tag, src))
                case "area":
                    self._has_areas = True
                case "template" if element.attr("data-shadowrootmode") is None:
                    self._inert.update(element.iter_elements())
        joined = None if base is None else urls.join(base, self.url, self.encoding)
        if joined and not joined.startswith(("data:", "javascript:")):
            self.base = joined.partition("#")[0]
        self._resolver = Resolver(self.base, self.encoding)
        if canonical and (url := self._resolver.resolve(canonical)):
            facts.canonical_url = urls.identity(url)
        facts.robots = _tidy(", ".join(robots).lower(), MAX_FIELD) or None
        root = self.tree.root
        facts.language = (
            _tidy((root and (root.attr("lang") or root.attr("xml:lang"))) or "", 50) or None
        )
        for found in filter(None, map(_REFRESH.match, refreshes)):
            href = found["a"] or found["b"] or found["c"] or ""
            others.append(("refresh", href))
            if self.refresh is None and (url := self._resolver.resolve(href)):
                self.refresh = float(found["delay"].partition(".")[0][:9] or 0), url
        return others

    def _read_anchors(self) -> dict[tuple[str, str], FoundLink]:
        """One link for each target: with the first text there is, followable if any of them is."""
        links: dict[tuple[str, str], FoundLink] = {}
        settled: set[str] = set()
        resolve, has_areas = self._resolver.resolve, self._has_areas
        # Misnested markup can repeat one attribute or text in thousands of elements.
        allowance = 4 * len(self.html) + 100_000
        for element in self._elements(_ANCHORS):
            href = element.attr("href")
            if href is None and (href := element.attr("xlink:href")) is None:
                continue
            if (allowance := allowance - len(href)) < 0:
                raise markup.TooComplex
            address = href.partition("#")[0]
            if address in settled:
                continue
            if address[-1:].isspace():
                address = href  # before a fragment, a space is part of the path
            if (url := resolve(address)) is None:
                settled.add(address)
                continue
            kind, text = element.tag if has_areas else "a", element.text
            allowance -= len(text) + len(url) // 16
            is_short = len(text) <= MAX_ANCHOR_TEXT
            text = (is_short and " ".join(text.split())) or _anchor_text(text, element)
            if rel := element.attr("rel") or "":
                allowance -= len(rel)
                rel = _tidy(rel.lower(), MAX_ANCHOR_TEXT)
            key = (urls.identity(url) if "%" in url else url, kind)
            if earlier := links.get(key):
                url, text = earlier[0], earlier[2] or text
                rel = rel if "nofollow" in earlier[3] else earlier[3]
            elif len(links) > self._max_links:
                break
            links[key] = (url, kind, text, rel, None)
            if text and "nofollow" not in rel and not has_areas:
                settled.add(address)
        return links

    def _read_assets(self, prefix: str) -> None:
        assets = self.facts.assets
        for element in self._elements(tuple(_ASSET_KINDS)):
            kind: str | None = _ASSET_KINDS[element.tag]
            hrefs = [element.attr(name) for name in ("src", "poster", "data")]
            hrefs += _SRCSET_URL.findall(element.attr("srcset") or "")
            if element.tag == "link":
                kind = next(filter(None, map(_ASSET_RELS.get, _words(element.attr("rel")))), None)
                hrefs = [element.attr("href")]
            for href in hrefs:
                url = self._resolver.resolve(href) if href and href.strip() else None
                if kind and url and url.startswith(prefix) and len(assets) < self._max_links:
                    assets.setdefault(urls.identity(url), kind)

    def _elements(self, tags: tuple[str, ...]) -> Iterator[Element]:
        elements = self.tree.iter_elements(tags)
        if self._inert:
            return (element for element in elements if element not in self._inert)
        return elements


def links_were_left(max_links: int) -> tuple[str, str]:
    """The problem to record for a page that has too many."""
    return "limit", f"links past max_links ({max_links:,}) were left"


def _anchor_text(raw_text: str, element: Element) -> str:
    if text := _tidy(raw_text, MAX_ANCHOR_TEXT):
        return text
    described = element if element.tag == "area" else element.find("img")
    return _tidy(described.attr("alt") or "", MAX_ANCHOR_TEXT) if described else ""


def _tidy(text: str, limit: int) -> str:
    """One line, and an ellipsis where it was cut."""
    if len(text) <= limit:
        return " ".join(text.split())
    text = " ".join(text.split(None, limit)[:limit])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _words(value: str | None) -> list[str]:
    return value.lower().split() if value else []
