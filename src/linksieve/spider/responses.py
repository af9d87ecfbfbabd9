"""What callbacks and errbacks are given."""

import json
import re
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias
from urllib.parse import urljoin

from linksieve.core import urls
from linksieve.core.parse import markup
from linksieve.spider.headers import GivenHeaders, Headers
from linksieve.spider.requests import Callback, Request

if TYPE_CHECKING:
    from parsel import Selector, SelectorList

Kind = Literal["html", "xml", "json", "text", "binary"]
ErrorKind = type[BaseException]
Target: TypeAlias = "str | Link | Selector"

_CHARSET = re.compile(r"charset\s*=\s*[\"']?([^\"';\s]+)", re.IGNORECASE)
# The "binary data bytes" of the WHATWG MIME Sniffing standard.
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
# What `follow` takes by position after the callback, in Scrapy's order.
_FOLLOW_ARGUMENTS = (
    *("method", "headers", "body", "cookies", "meta", "encoding", "priority", "dont_filter"),
    *("errback", "cb_kwargs", "flags"),
)
_SNIFFED = 4096  # bytes


@dataclass(slots=True, unsafe_hash=True)
class Link:
    """An absolute URL, with any fragment still on it, and the text of its element."""

    url: str
    text: str = ""
    fragment: str = ""
    nofollow: bool = False


class Response:
    """An answer, after any redirects. One with a binary body has no `text` and no selectors."""

    def __init__(
        self,
        url: str,
        status: int = 200,
        headers: GivenHeaders = None,
        body: bytes | str = b"",
        request: Request | None = None,
        encoding: str | None = None,
    ) -> None:
        self.url = url
        self.status = status
        self.body = body.encode(encoding or "utf-8") if isinstance(body, str) else body
        self.request = request or Request(url)
        self._given_headers = headers
        self._given_encoding = encoding or ("utf-8" if isinstance(body, str) else None)
        self._is_utf8 = False  # known to be, so the parser can have the body as it is
        # What link extractors found here, for the next one that looks in the same places.
        self._scans: dict[object, list[Link]] = {}
        self._shares_scans = False
        self._left_files: dict[object, dict[str | None, Link]] = {}

    def __repr__(self) -> str:
        return f"<{self.status} {self.url}>"

    @cached_property
    def headers(self) -> Headers:
        return Headers(self._given_headers)

    @property
    def meta(self) -> dict[str, Any]:
        return self.request.meta

    @property
    def cb_kwargs(self) -> dict[str, Any]:
        return self.request.cb_kwargs

    @property
    def text(self) -> str:
        if self._kind == "binary":
            raise AttributeError(f"the response is not text: its type is '{self._content_type}'")
        return self._decoded[0]

    @property
    def encoding(self) -> str:
        return urls.codec_of(self._decoded[1])

    def json(self) -> Any:
        return json.loads(self.text)

    @cached_property
    def selector(self) -> "Selector":
        from linksieve.spider import selectors  # parsel takes a while to import

        if self._is_utf8:
            return selectors.of_utf8(self.body, self.url)
        return selectors.of(self.text, self._kind, self.url)

    def css(self, query: str) -> "SelectorList[Selector]":
        return self.selector.css(query)

    def xpath(self, query: str, **variables: Any) -> "SelectorList[Selector]":
        return self.selector.xpath(query, **variables)

    def jmespath(self, query: str, **options: Any) -> "SelectorList[Selector]":
        return self.selector.jmespath(query, **options)

    def urljoin(self, url: str) -> str:
        return urljoin(self._base, url)

    def follow(
        self, url: Target, callback: Callback | None = None, *args: Any, **options: Any
    ) -> Request:
        """A request for a relative URL, a Link, or a selected attribute or `<a>` element."""
        positional = dict(zip(_FOLLOW_ARGUMENTS[: len(args)], args, strict=True))
        options = dict(**positional, **options)  # which refuses an option that is given twice
        href = _href_of(url)
        if href is None:
            raise ValueError(f"there is no URL to follow in {url!r}")
        encoding = options.pop("encoding", None) or self._query_encoding
        target = urls.join(href, self._base, encoding) or href
        return Request(target, callback, encoding=encoding, **options)

    def follow_all(
        self,
        urls: Iterable[Target] | None = None,
        callback: Callback | None = None,
        *args: Any,
        css: str | None = None,
        xpath: str | None = None,
        **options: Any,
    ) -> Iterator[Request]:
        """`follow` for each of `urls`, or for each selected element that has a URL."""
        if sum(source is not None for source in (urls, css, xpath)) != 1:
            raise ValueError("follow_all takes exactly one of urls, css and xpath")
        if urls is None:
            urls = self.css(css) if css is not None else self.xpath(xpath or "")
        with_urls = (url for url in urls if not hasattr(url, "root") or _href_of(url) is not None)
        return (self.follow(url, callback, *args, **options) for url in with_urls)

    def replace(self, **changes: Any) -> "Response":
        names = ("url", "status", "headers", "body", "request")
        kept = {name: getattr(self, name) for name in names}
        kept["encoding"] = None if self._kind == "binary" else self.encoding
        return Response(**kept | changes)

    def _adopt_page(self, html: str | None, encoding: str, base: str) -> None:
        """The crawl has already read this page. There is no `html` if the body is valid UTF-8."""
        self._kind, self._base = "html", base
        if html is None:
            self._is_utf8, self._given_encoding, self._query_encoding = True, encoding, "utf-8"
        else:
            self._decoded = html, encoding

    @property
    def _content_type(self) -> str:
        return str(self.headers.get("content-type", b"").decode("latin-1"))

    @cached_property
    def _kind(self) -> Kind:
        media_type = self._content_type.partition(";")[0].strip().lower()
        if media_type in ("text/html", "application/xhtml+xml"):
            return "html"
        if media_type.endswith(("/xml", "+xml")):
            return "xml"
        if media_type.endswith(("/json", "+json")):
            return "json"
        head = self.body[:_SNIFFED].lstrip()
        if not media_type.startswith("text/") and _BINARY.search(head):
            return "binary"
        if not media_type and head.startswith(b"<"):
            return "xml" if head.startswith(b"<?xml") else "html"
        return "text"

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        if self._given_encoding:
            return self.body.decode(self._given_encoding, "replace"), self._given_encoding
        declared = _CHARSET.search(self._content_type)
        return markup.decode(self.body, declared[1] if declared else None)

    @cached_property
    def _query_encoding(self) -> str:
        """Browsers send queries and forms in the page's encoding, unless that is UTF-16."""
        is_usable = self._kind != "binary" and not self.encoding.startswith("utf")
        return self.encoding if is_usable else "utf-8"

    @cached_property
    def _base(self) -> str:
        href = self.xpath("//base/@href").get() if self._kind == "html" else None
        return (href and urls.join(href, self.url)) or self.url


def _href_of(target: Any) -> str | None:
    if target is None or isinstance(target, str):
        return target
    if isinstance(target, Link):
        return target.url
    if not hasattr(target, "root"):
        several = "; use follow_all for several" if isinstance(target, list) else ""
        raise TypeError(f"cannot follow a {type(target).__name__}{several}")
    if isinstance(target.root, str):
        return target.root
    href: str | None = target.attrib.get("href")
    return href


class IgnoreRequest(Exception):
    """The request was refused, by robots.txt or the address guard, or its answer was."""


class HttpError(IgnoreRequest):
    """The status is not 2xx, and the spider did not ask for it."""

    def __init__(self, response: Response) -> None:
        super().__init__(f"HTTP {response.status}")
        self.response = response


class Failure:
    """An errback's argument. Its names are those of Twisted's class, which Scrapy passes."""

    def __init__(self, value: Exception, request: Request) -> None:
        self.value = value
        self.type = type(value)
        self.request = request

    def __repr__(self) -> str:
        return f"<Failure {self.type.__name__}: {self.value}>"

    def check(self, *kinds: ErrorKind) -> ErrorKind | None:
        """The first of `kinds` that the error is an instance of."""
        return next((kind for kind in kinds if isinstance(self.value, kind)), None)

    def trap(self, *kinds: ErrorKind) -> ErrorKind:
        if kind := self.check(*kinds):
            return kind
        raise self.value

    def getErrorMessage(self) -> str:
        return str(self.value)

    def getTraceback(self) -> str:
        return "".join(traceback.format_exception(self.value))
