"""Scrapy's LinkExtractor, with the same links in the same order, several times as fast.

It walks the same lxml tree and resolves with the same functions, so the two cannot disagree on
markup or escapes. The time goes because a site repeats its links, and each is worked out once.
"""

import re
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urljoin

from lxml import etree
from scrapy import Spider
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor
from scrapy.utils.misc import rel_has_nofollow
from scrapy.utils.python import unique
from w3lib.html import HTML5_WHITESPACE
from w3lib.url import safe_url_string

from linksieve.scrapy import internals

_REMEMBERED = 20_000
_LONGEST_REMEMBERED = 500
# A link that means the same on every page of a folder, as "", "?page=2" and ";x" do not.
_SAME_IN_FOLDER = re.compile(r"(?:https?:)?//\w|/$|(?![^/?#]*:)/?[\w.-]", re.ASCII)
_FOLDER = re.compile(r"https?://[^/?#]+/(?:[^/?#]*/)*")
_PLAIN_FRAGMENT = re.compile(r"[\w.-]+", re.ASCII)
_PLAIN_ADDRESS = re.compile(r"[!-~]*[\w/]", re.ASCII)
_TAG_NAME = re.compile(r"[a-z][a-z0-9]*")
_XHTML = "{http://www.w3.org/1999/xhtml}"
_text_of = etree.XPath("string()")


def accelerate(spider: Spider) -> None:
    """Swap the extractors of a spider's rules, and those that are its attributes."""
    for rule in internals.rules_of(spider):
        rule.link_extractor = accelerated(rule.link_extractor)
    for holder in (*reversed(type(spider).__mro__), spider):
        for name, value in list(vars(holder).items()):
            if type(value) is LinkExtractor and getattr(spider, name) is value:
                setattr(spider, name, accelerated(value))


def accelerated(extractor: LinkExtractor) -> LinkExtractor:
    """A subclass, or an extractor with `process_value`, is given back as it is."""
    if type(extractor) is not LinkExtractor or internals.has_process_value(extractor):
        return extractor
    return internals.replace_link_steps(
        extractor, _LinkFinder(extractor.link_extractor).find, _LinkFilter(extractor).allows
    )


class _LinkFinder:
    def __init__(self, parser: Any) -> None:
        tags = internals.tags_of(parser)
        # lxml finds named elements much faster than a loop over all of them does.
        is_named = tags and all(_TAG_NAME.fullmatch(tag) for tag in tags)
        self._sought = [f"{{*}}{tag}" for tag in tags] if is_named else [etree.Element]
        self._takes_tag = lru_cache(256)(lambda tag: parser.scan_tag(tag.removeprefix(_XHTML)))
        self._takes_attribute = lru_cache(256)(parser.scan_attr)
        self._parser = parser

    def find(self, selector: Any, page_url: str, encoding: str, base: str) -> list[Link]:
        resolver = _Resolver(page_url, base, encoding)
        takes_tag, takes_attribute = self._takes_tag, self._takes_attribute
        links: list[Link] = []
        seen: set[str] = set()
        for element in selector.root.iter(*self._sought):
            if not takes_tag(element.tag):
                continue
            for name, value in element.items():
                if not takes_attribute(name):
                    continue
                url = resolver.resolve(
                    value.strip(HTML5_WHITESPACE) if self._parser.strip else value
                )
                if url is None or (self._parser.unique and url in seen):
                    continue
                seen.add(url)
                text = _text_of(element) if len(element) else element.text
                links.append(Link(url, text or "", nofollow=rel_has_nofollow(element.get("rel"))))
        return unique(links, key=self._parser.link_key) if self._parser.unique else links


class _Resolver:
    def __init__(self, page_url: str, base: str, encoding: str) -> None:
        self._page_url, self._base, self._encoding = page_url, base, encoding
        folder = _FOLDER.match(base)
        self._folder = folder[0] if folder and page_url.startswith(folder[0]) else None

    @cached_property
    def _before_fragment(self) -> str | None:
        url = _resolved("#_", self._page_url, self._base, self._encoding)
        return url[:-1] if url and url.endswith("#_") else None

    def resolve(self, href: str) -> str | None:
        address, _, fragment = href.partition("#")
        if not address and _PLAIN_FRAGMENT.fullmatch(fragment) and self._before_fragment:
            return self._before_fragment + fragment
        if not (_PLAIN_FRAGMENT.fullmatch(fragment) and _PLAIN_ADDRESS.fullmatch(address)):
            address, fragment = href, ""
        if self._folder and len(href) <= _LONGEST_REMEMBERED and _SAME_IN_FOLDER.match(address):
            url = _resolved_in_folder(address, self._folder, self._encoding)
            return f"{url}#{fragment}" if url and fragment else url
        return _resolved(href, self._page_url, self._base, self._encoding)


def _resolved(href: str, page_url: str, base: str, encoding: str) -> str | None:
    try:
        url = safe_url_string(urljoin(base, href), encoding)
    except ValueError:
        return None
    return urljoin(page_url, url)


@lru_cache(_REMEMBERED)
def _resolved_in_folder(href: str, folder: str, encoding: str) -> str | None:
    return _resolved(href, folder, folder, encoding)


class _LinkFilter:
    """Scrapy's own test, whose answer for a URL is kept unless it depends on the link's text."""

    def __init__(self, extractor: LinkExtractor) -> None:
        self._test = internals.link_filter(extractor)
        self._extractor = extractor
        self._answers: dict[str, bool] = {}

    def allows(self, link: Link) -> bool:
        if self._extractor.restrict_text or len(link.url) > _LONGEST_REMEMBERED:
            return self._test(link)
        if (answer := self._answers.get(link.url)) is None:
            if len(self._answers) >= _REMEMBERED:
                self._answers.clear()
            answer = self._answers[link.url] = self._test(link)
        return answer
