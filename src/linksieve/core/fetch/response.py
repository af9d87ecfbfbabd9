"""A request, what the server said, and what that means. No I/O."""

import re
import time
import zlib
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from linksieve.core import urls
from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.portable import Portable
from linksieve.core.rules.file_types import document_type, may_be_document, may_be_json

XHTML = "application/xhtml+xml"
SNIFF_LENGTH = 1445  # the resource header of the WHATWG MIME Sniffing standard

_UNKNOWN_TYPES = frozenset({"unknown/unknown", "application/unknown", "*/*"})
_MEDIA_TYPE = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+/[\w!#$%&'*+.^`|~-]+)\s*(?:;|$)")
_CHARSET = re.compile(r";\s*charset\s*=\s*[\"']?\s*([^\"';\s]+)", re.IGNORECASE)
_LIST_ITEM = re.compile(r'(?:[^,"]|"[^"]*"?)+')
_STARTS_LIKE_HTML = re.compile(
    rb"\s*(?:<\?xml[^>]*>\s*)?<(?:!--|(?:!doctype\s+html|html|head|script|iframe|h1|div|font|table"
    rb"|a|style|title|b|body|br|p|meta|link|frameset)[\s>/])",
    re.IGNORECASE,
)
_STARTS_LIKE_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_RETRIED = frozenset({408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_MAX_CODINGS = 5


@dataclass(frozen=True, slots=True)
class FetchError:
    """Why there is no usable answer."""

    reason: str
    detail: str
    retry: bool = False


class FetchFailure(Exception):
    """A body cannot be decoded, or a page cannot be rendered."""

    def __init__(self, reason: str, detail: str, *, retry: bool = False) -> None:
        super().__init__(detail)
        self.fault = FetchError(reason, detail, retry)


def too_large(limit: int) -> FetchError:
    return FetchError("limit", f"the body is over max_body ({limit:,} bytes)")


@dataclass(slots=True)
class Wire(Portable):
    """An exchange as it was on the connection, inside any TLS."""

    request_head: bytes = b""
    response_head: bytes = b""
    body: bytes = b""  # with its chunks' framing and its compression
    unchunked: bytes = b""
    is_whole: bool = True
    address: str = ""  # the server's, unless there is a proxy


@dataclass(slots=True)
class HttpResponse(Portable):
    status: int | None = None
    # Names in lower case, and values with one character for each byte.
    headers: dict[str, list[str]] = field(default_factory=dict)
    media_type: str | None = None
    charset: str | None = None
    body: bytes | None = None  # None if it was not downloaded
    cut: bool = False
    fault: FetchError | None = None
    sent_at: float | None = None
    elapsed: float = 0.0
    cookies: CookieChanges | None = None
    needs_http1: bool = False  # HTTP/2 failed, and the next request will do without
    wire: Wire | None = None  # if the request asked for it

    def read_head(self, status: int, lines: list[bytes]) -> None:
        self.status = status
        headers = self.headers
        values: list[str] = []
        for line in b"".join(lines).decode("latin-1").split("\n")[:-1]:
            if line[0] in " \t" and values:  # an obsolete folded line
                values[-1] += " " + line.strip(" \t\r")
            else:
                name, _, value = line.partition(":")
                values = headers.setdefault(name.strip().lower(), [])
                values.append(value.strip(" \t\r"))
        self.media_type, self.charset = _content_type(",".join(headers.get("content-type", ())))

    def header(self, name: str) -> str | None:
        values = self.headers.get(name)
        return values[0] if values else None

    @property
    def ok(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def is_html(self) -> bool:
        if self.media_type is None:
            return bool(self.body and starts_like_html(self.body))
        return self.media_type in ("text/html", XHTML)

    @property
    def is_json(self) -> bool:
        return may_be_json(self.media_type) and bool(_STARTS_LIKE_JSON.match(self.body or b""))

    @property
    def is_redirect(self) -> bool:
        redirects = self.status is not None and 300 <= self.status < 400 and self.status != 304
        return redirects and "location" in self.headers

    @property
    def worth_retrying(self) -> bool:
        return self.fault.retry if self.fault else self.status in _RETRIED

    def location(self, base: str) -> str | None:
        return urls.resolve(urls.in_header(self.header("location") or ""), base)

    def retry_after(self) -> float | None:
        value = self.header("retry-after")
        if value is None:
            return None
        if re.fullmatch(r"[0-9]+(\.[0-9]*)?", value):
            return float(value)
        then = timestamp(value)
        # The server's clock need not agree with ours.
        now = timestamp(self.header("date") or "") or time.time()
        return None if then is None else max(0.0, then - now)


@dataclass(slots=True)
class WantedBodies(Portable):
    """Which bodies a page's request downloads. It is a plain value, so it can go to a worker."""

    any_type: bool = False  # of a 2xx reply, and not only HTML
    statuses: Container[int] = ()  # beyond 2xx
    redirects: Container[int] = ()  # of those statuses, the ones that will not be followed
    documents: bool = False
    json: bool = False

    def __call__(self, response: HttpResponse) -> bool:
        if response.ok and self.json and may_be_json(response.media_type):
            return True
        if response.ok:
            is_document = self.documents and may_be_document(response.media_type)
            return self.any_type or response.media_type is None or response.is_html or is_document
        is_final = not response.is_redirect or response.status in self.redirects
        return is_final and response.status in self.statuses


@dataclass(slots=True)
class HttpRequest(Portable):
    url: str
    # Asked once the headers are in. An unwanted body is not downloaded.
    wants_body: Callable[[HttpResponse], bool]
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    cookies: Sequence[Cookie] = ()
    html_only: bool = False  # drop an untyped body as soon as it shows that it is not HTML
    documents: bool = False  # but keep one, untyped or vaguely typed, that starts like a document
    cut_at: int | None = None  # keep the start of a longer body, rather than refuse it
    on_send: Callable[[], None] | None = None
    is_paced: bool = False  # so it may be sent again only after the host's delay
    keeps_wire: bool = False

    def wants_start(self, media_type: str | None, start: bytes) -> bool:
        if self.documents and document_type(media_type, self.url, start):
            return True
        return media_type is None and starts_like_html(start)


@lru_cache(maxsize=64)
def _content_type(values: str) -> tuple[str | None, str | None]:
    """The media type and charset. The last usable value counts, as in the Fetch standard."""
    media_type = charset = None
    for value in _LIST_ITEM.findall(values):
        named = _MEDIA_TYPE.match(value)
        if named and (new_type := named[1].lower()) not in _UNKNOWN_TYPES:
            found = _CHARSET.search(value)
            if found or new_type != media_type:
                charset = found[1] if found else None
            media_type = new_type
    return media_type, charset


def starts_like_html(body: bytes) -> bool:
    head = body[:SNIFF_LENGTH]
    if head[:2] in (b"\xff\xfe", b"\xfe\xff"):
        head = head.decode("utf-16", "replace").encode()
    return _STARTS_LIKE_HTML.match(head.removeprefix(b"\xef\xbb\xbf")) is not None


def decompress(data: bytes, content_encoding: list[str], limit: int) -> bytes:
    """Decodes the body, stopping a little past `limit` bytes. Unknown encodings are ignored."""
    codings = [name.strip().lower() for name in ",".join(content_encoding).split(",")]
    if len(codings) > _MAX_CODINGS:
        raise FetchFailure("limit", f"over {_MAX_CODINGS} content codings")
    for coding in reversed(codings):
        if len(data) > limit or not data:
            break
        if coding in ("gzip", "x-gzip", "deflate"):
            data = _inflate(data, coding, limit)
        elif coding == "br":
            data = _unbrotli(data, limit)
        elif coding in ("zstd", "compress", "x-compress") and not starts_like_html(data):
            raise FetchFailure("body", f"the body is in {coding}, which was not asked for")
    return data


def _inflate(data: bytes, coding: str, limit: int) -> bytes:
    """Servers mix up gzip, zlib and raw deflate, and label plain bodies, so the bytes decide."""
    is_zlib = data[0] & 15 == 8 and not int.from_bytes(data[:2]) % 31
    has_wrapper = is_zlib or data[:2] == b"\x1f\x8b"
    if not has_wrapper and (coding != "deflate" or starts_like_html(data)):
        return data
    output = bytearray()
    view, stream = memoryview(data), zlib.decompressobj(47 if has_wrapper else -15)
    position = 0
    try:
        # In pieces, or a body of many small gzip members would be copied once for each.
        while position < len(data) and len(output) <= limit:
            piece = view[position : position + 8192]
            output += stream.decompress(piece, limit + 1 - len(output))
            position += len(piece) - len(stream.unused_data)
            if stream.eof:
                if data[position : position + 2] != b"\x1f\x8b":
                    break
                stream = zlib.decompressobj(31)
    except zlib.error as error:
        raise FetchFailure("body", f"the {coding} body is corrupt: {error}", retry=True) from None
    if not stream.eof and len(output) <= limit and not _ends_like_html(output):
        raise FetchFailure("body", f"the {coding} body is cut short", retry=True)
    return bytes(output)


def _ends_like_html(data: bytearray) -> bool:
    """Some servers leave off gzip's checksum, and browsers do not mind."""
    return data[-64:].rstrip().lower().endswith(b"</html>")


def _unbrotli(data: bytes, limit: int) -> bytes:
    import brotli

    stream = brotli.Decompressor()
    try:
        output: bytes = stream.process(data, output_buffer_limit=limit + 1)
    except brotli.error:
        if starts_like_html(data):
            return data
        raise FetchFailure("body", "the br body is corrupt", retry=True) from None
    if not stream.is_finished() and len(output) <= limit:
        raise FetchFailure("body", "the br body is cut short", retry=True)
    return output


def timestamp(date: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        parts = parsedate_tz(date)
        return None if parts is None else mktime_tz((*parts[:9], parts[9] or 0))
    except (ValueError, OverflowError):
        return None
