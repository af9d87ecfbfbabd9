"""Picking links from a page, with the parameters of Scrapy's LinkExtractor."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urljoin

from linksieve.core import urls
from linksieve.core.parse.resolver import Resolver
from linksieve.spider.responses import Link, Response

Patterns: TypeAlias = str | re.Pattern[str] | Iterable[str | re.Pattern[str]] | None
Names: TypeAlias = str | Iterable[str] | None

# Misnested markup can put a whole page inside each of thousands of anchors.
MAX_LINK_TEXT = 10_000

# Scrapy's own choice, so that a spider takes the same links here.
_DENIED_BY_DEFAULT = """
    3gp 7z 7zip aac ai aiff apk asf asx au avi bat bin bmp bz2 cdr cpl css dmg doc docb docm docx
    dotm dotx drw dxf eps exe flv gif hta ico iso jar jpeg jpg js m4a m4v mid mng mov mp3 mp4 mpg
    msi msp odg odp ods odt ogg pct pdf png potm potx pps ppt pptm pptx ps psp pst py qt ra rar rb
    rm rss sh svg swf tar tar.gz tif tiff wav webm webp wma wmv xls xlsm xlsx xltm xltx xz zip
"""
_SCHEMES = ("http://", "https://", "file://", "ftp://")
_HTML_SPACE = " \t\n\r\f"
_ENDING = re.compile(r"\.([^.?# ]*+)(?!\.)")
# The engine's resolver removes passwords and rewrites escapes. These URLs have neither.
_PLAIN_LINK = re.compile(r"([^#%@\x00-\x20]*)(#[\w./:=-]+)?", re.ASCII)


class LinkExtractor:
    """Patterns are searched for in the absolute URL, and `deny` beats `allow`."""

    def __init__(
        self,
        allow: Patterns = (),
        deny: Patterns = (),
        allow_domains: Names = (),
        deny_domains: Names = (),
        restrict_xpaths: Names = (),
        tags: Names = ("a", "area"),
        attrs: Names = ("href",),
        canonicalize: bool = False,
        unique: bool = True,
        process_value: Callable[[str], str | None] | None = None,
        deny_extensions: Names = None,
        restrict_css: Names = (),
        strip: bool = True,
        restrict_text: Patterns = None,
        deny_tags: Names = (),
        deny_attrs: Names = (),
    ) -> None:
        self.allow_res, self.deny_res = _compiled(allow), _compiled(deny)
        self.restrict_text = _compiled(restrict_text)
        self.allow_domains = tuple(name.lower() for name in _several(allow_domains))
        self.deny_domains = tuple(name.lower() for name in _several(deny_domains))
        extensions = _DENIED_BY_DEFAULT.split() if deny_extensions is None else deny_extensions
        self.deny_extensions = tuple(f".{name.lower()}" for name in _several(extensions))
        self._last_words = frozenset(suffix.rpartition(".")[2] for suffix in self.deny_extensions)
        self._canonicalize = canonicalize
        self.restrict_xpaths = _checked_regions(_several(restrict_xpaths), _several(restrict_css))
        self._scan = _Scan(
            self.restrict_xpaths,
            *(_several(tags), _several(deny_tags), _several(attrs), _several(deny_attrs)),
            *(strip, unique, process_value),
        )
        chosen = {
            "allow": [each.pattern for each in self.allow_res if each.pattern],
            "deny": [each.pattern for each in self.deny_res],
            "allow_domains": self.allow_domains,
            "deny_domains": self.deny_domains,
            "restrict_xpaths": _several(restrict_xpaths),
            "restrict_css": _several(restrict_css),
            "restrict_text": [each.pattern for each in self.restrict_text],
            "tags": () if self._scan.tags == ("a", "area") else self._scan.tags,
            "attrs": () if self._scan.attrs == ("href",) else self._scan.attrs,
        }
        # Sorted, since a set's order differs from run to run and a resumed crawl compares this.
        parts = [f"{name}={' | '.join(sorted(given))}" for name, given in chosen.items() if given]
        self._description = ", ".join(parts) or "any link"

    def __repr__(self) -> str:
        return f"<LinkExtractor {self._description}>"

    def extract_links(self, response: Response) -> list[Link]:
        found = response._scans.get(self._scan) if response._shares_scans else None
        if found is None:
            found = response._scans[self._scan] = list(self._scan.run(response))
        return self._kept(found)

    def matches(self, url: str) -> bool:
        """Whether the patterns and domains let this URL through."""
        if self.allow_res and not _is_found(self.allow_res, url):
            return False
        if self.allow_domains and not is_within(self.allow_domains, url):
            return False
        if self.deny_res and _is_found(self.deny_res, url):
            return False
        return not (self.deny_domains and is_within(self.deny_domains, url))

    def _is_denied_file(self, url: str) -> bool:
        return url.partition("#")[0].partition("?")[0].lower().endswith(self.deny_extensions)

    def _wanted(self, found: Iterable[Link]) -> Iterable[Link]:
        """The links that pass every filter, leaving deny_extensions aside."""
        if self.allow_res or self.deny_res or self.allow_domains or self.deny_domains:
            found = [each for each in found if self.matches(each.url)]
        if self.restrict_text:
            found = [each for each in found if _is_found(self.restrict_text, each.text)]
        return found

    def _left_file(self, response: Response, url: str) -> Link | None:
        """The link to a file's URL, if nothing but its extension kept it from being extracted."""
        if (files := response._left_files.get(self)) is None:
            found = response._scans.get(self._scan, ())
            wanted = self._wanted(each for each in found if self._is_denied_file(each.url))
            files = {urls.resolve(each.url): each for each in reversed(list(wanted))}
            response._left_files[self] = files
        return files.get(url)

    def _kept(self, found: Iterable[Link]) -> list[Link]:
        # Copies, since a spider may change its links and other extractors share those found.
        links = [Link(each.url, each.text, "", each.nofollow) for each in self._wanted(found)]
        # One search of all the URLs shows that most pages link to no file.
        endings = _ENDING.findall(" ".join([link.url for link in links]).lower())
        if not self._last_words.isdisjoint(endings):
            links = [link for link in links if not self._is_denied_file(link.url)]
        if self._canonicalize:
            from w3lib.url import canonicalize_url

            for link in links:
                link.url = canonicalize_url(link.url)
        if self._scan.unique and (self._canonicalize or self._scan.regions):
            first: dict[str, Link] = {}
            return [link for link in links if first.setdefault(link.url, link) is link]
        return links


class _Scan(NamedTuple):
    """Where an extractor looks for links. Extractors with equal scans share the result."""

    regions: tuple[str, ...]
    tags: tuple[str, ...]
    deny_tags: tuple[str, ...]
    attrs: tuple[str, ...]
    deny_attrs: tuple[str, ...]
    strip: bool
    unique: bool
    process_value: Callable[[str], str | None] | None

    def run(self, response: Response) -> Iterator[Link]:
        from lxml.etree import tostring

        regions = [each for xpath in self.regions for each in response.xpath(xpath)]
        strip, unique = self.strip, self.unique
        absolute = partial(self._processed, response) if self.process_value else _joiner(response)
        for region in regions if self.regions else [response.selector]:
            seen: set[str] = set()
            for element, value in self._values(region.root):
                value = value.strip(_HTML_SPACE) if strip else value
                url = absolute(value)
                if url is None or url in seen or not url.startswith(_SCHEMES):
                    continue
                if unique:
                    seen.add(url)
                if len(element):
                    text = tostring(element, method="text", encoding=str, with_tail=False)
                else:
                    text = element.text or ""
                rel = element.get("rel")
                nofollow = bool(rel) and "nofollow" in rel.lower().replace(",", " ").split()
                yield Link(url, text[:MAX_LINK_TEXT], "", nofollow)

    def _values(self, root: Any) -> list[tuple[Any, str]]:
        if not hasattr(root, "iter"):
            raise ValueError("a link extractor's region should select elements, not text")
        elements = root.iter(*(f"{{*}}{tag}" for tag in self.tags)) if self.tags else ()
        if self.deny_tags:
            elements = (e for e in elements if e.tag.rpartition("}")[2] not in self.deny_tags)
        if self.attrs == ("href",) and not self.deny_attrs:
            return [(each, href) for each in elements if (href := each.get("href")) is not None]
        return [
            (element, value)
            for element in elements
            for name, value in element.items()
            if (name in self.attrs or "*" in self.attrs) and name not in self.deny_attrs
        ]

    def _processed(self, response: Response, value: str) -> str | None:
        assert self.process_value is not None
        try:
            unescaped = urljoin(response._base, value)
        except ValueError:  # no URL, as with an unclosed bracket in the host
            return None
        given = self.process_value(unescaped)
        return None if given is None else urls.join(given, response.url, response._query_encoding)


def _joiner(response: Response) -> Callable[[str], str | None]:
    """`urls.join` for one page. It takes most answers from the cache of the engine's resolver."""
    base, encoding = response._base, response._query_encoding
    if not _PLAIN_LINK.fullmatch(base):
        return partial(urls.join, base=base, encoding=encoding)
    page = base.partition("#")[0]
    resolve = Resolver(page, encoding).resolve

    def join(href: str) -> str | None:
        if plain := _PLAIN_LINK.fullmatch(href):
            address, fragment = plain.groups("")
            if url := resolve(address) if address else page:
                return url + fragment
        return urls.join(href, base, encoding)

    return join


def _several(given: Any) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str | re.Pattern) else tuple(given or ())


def _compiled(patterns: Patterns) -> list[re.Pattern[str]]:
    return [re.compile(each) for each in _several(patterns)]


def _checked_regions(xpaths: tuple[str, ...], selectors: tuple[str, ...]) -> tuple[str, ...]:
    """All as XPath. A mistake in one is raised now, rather than on every page."""
    if not (xpaths or selectors):
        return ()
    from parsel import Selector
    from parsel.csstranslator import HTMLTranslator

    regions = (*xpaths, *map(HTMLTranslator().css_to_xpath, selectors))
    for xpath in regions:
        Selector("<p>").xpath(xpath)
    return regions


def _is_found(patterns: list[re.Pattern[str]], text: str) -> bool:
    return any(pattern.search(text) for pattern in patterns)


def is_within(domains: Iterable[str], url: str) -> bool:
    """An entry may name a port."""
    authority = url.partition("://")[2].partition("/")[0].rpartition("@")[2].lower()
    places = (f".{authority}", f".{urls.host_of(f'http://{authority}')}")
    return any(place.endswith(f".{domain}") for domain in domains for place in places)
