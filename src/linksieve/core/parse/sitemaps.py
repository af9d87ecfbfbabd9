"""Reading a sitemap: XML, an index, a feed or plain text, gzipped or not, with its usual slips."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.parsers import expat

from linksieve.core import urls

MAX_SIZE = 50 << 20  # unpacked; the limit of the sitemaps.org protocol
_PIECE = 1 << 16
_MAX_NESTING = 100
_MAX_GZIP_LAYERS = 3
_MAX_BASE = 2048  # the protocol's longest URL. A base is copied into every entry below it.
_MAX_LASTMOD = 64  # characters; no date is longer
# The element of an entry, and the child that holds its URL.
_ENTRIES = {"url": "loc", "sitemap": "loc", "item": "link", "entry": "link"}
_FEEDS = ("rss", "rdf", "feed")
_ROOTS = ("urlset", "sitemapindex", *_FEEDS)
# Blank lines and a script's notices may stand before this.
_XML_START = re.compile(
    rb"<(?:\?xml\s|!DOCTYPE (?!html)|(?:\w+:)?(?:urlset|sitemapindex|rss|feed|rdf)\b)", re.I
)
_ENCODING = re.compile(rb"""<\?xml\s[^<>]{0,99}?encoding\s*=\s*["']([\w.:-]+)""")
_HTML_START = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_BARE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)
_CONTROLS = bytes({*range(32)} - {*b"\t\n\r"})


class SitemapError(Exception):
    """The rest of the file cannot be read. What came before it stands."""


class BrokenOff(SitemapError):
    """It began as a sitemap and did not reach its end, so there may be more entries."""


class NoSitemap(SitemapError):
    """What came from this URL is something else."""


class SitemapEntry(NamedTuple):
    url: str  # empty if the entry has none
    is_sitemap: bool
    lastmod: str | None = None
    alternates: tuple[tuple[str, str], ...] = ()  # the hreflang and href of each translation


def read_sitemap(content: bytes, location: str | None = None) -> Iterator[SitemapEntry]:
    """A feed's links may be relative to the file's `location`."""
    fault = None
    for _ in range(_MAX_GZIP_LAYERS):
        if not fault and content.startswith(b"\x1f\x8b"):
            content, fault = _gunzipped(content)
    try:
        yield from _entries(_as_utf8(content), location)
    except SitemapError as error:
        raise fault or error from None
    if fault:
        raise fault


def whole_entries(content: bytes) -> bytes:
    """The start of a file that was cut short. Half a line of a plain list would pass for a URL."""
    return content[: max(map(content.rfind, (b"\n", b">"))) + 1]


def _gunzipped(content: bytes) -> tuple[bytes, SitemapError | None]:
    unpacked = bytearray()
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while piece := file.read1(_PIECE):
                unpacked += piece
                if len(unpacked) > MAX_SIZE:
                    fault = SitemapError(f"it unpacks to over {MAX_SIZE >> 20} MiB")
                    return whole_entries(bytes(unpacked)), fault
        return bytes(unpacked), None
    except EOFError:
        fault = BrokenOff("its gzip is cut short")
    except (gzip.BadGzipFile, zlib.error) as error:
        fault = BrokenOff(f"its gzip is corrupt: {error}")
    return whole_entries(bytes(unpacked)), fault


def _as_utf8(content: bytes) -> bytes:
    """A declaration that can be read as ASCII cannot be right in saying UTF-16."""
    encoding: str = json.detect_encoding(content)
    if encoding == "utf-8" and (declared := _ENCODING.search(content, 0, _PIECE)):
        codec = urls.codec_of(declared[1].decode())
        with suppress(LookupError, UnicodeError):  # not every codec is one for text
            encoding = codec if b"<?xml".decode(codec, "replace") == "<?xml" else encoding
    return content.decode(encoding, "replace").encode(errors="replace")


def _entries(content: bytes, location: str | None) -> Iterator[SitemapEntry]:
    if _HTML_START.match(content):
        raise NoSitemap("it is an HTML page")
    if start := _XML_START.search(content, 0, _PIECE):
        xml = content[start.start() :].translate(None, _CONTROLS)
        return _from_xml(_BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", xml), location)
    return _from_xml(content, location) if content.lstrip()[:1] == b"<" else _from_text(content)


def _from_text(content: bytes) -> Iterator[SitemapEntry]:
    """A list has no mark for its end. A script that fails leaves its message there."""
    has_url = ends_in_url = False
    for line in filter(None, map(bytes.strip, content.splitlines())):
        if len(line) > _PIECE or b"\0" in line:
            raise NoSitemap("it is neither XML nor a list of URLs")
        if not line.startswith(b"#"):
            ends_in_url = line.lower().startswith((b"http:", b"https:", b"/"))
            has_url |= ends_in_url
            yield SitemapEntry(line.decode(), False)
    if not has_url:
        raise NoSitemap("it lists no URL")
    if not ends_in_url:
        raise BrokenOff("it breaks off in a line that is no URL")


def _from_xml(content: bytes, location: str | None) -> Iterator[SitemapEntry]:
    found: list[SitemapEntry] = []
    path: list[str] = []
    bases = [location]  # and that of each open element
    text: list[str] = []
    alternates: list[tuple[str, str]] = []
    url = permalink = lastmod = ""
    is_permalink = has_ended = False

    def resolved(link: str) -> str:
        is_relative = link and path[0] in _FEEDS and "://" not in link
        return (urls.join(link, bases[-1]) or link) if is_relative else link

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal url, is_permalink
        path.append(name.rpartition(":")[2].lower())
        text.clear()
        if path[0] not in _ROOTS:
            raise NoSitemap(f"its root element is '{name:.50}', which no sitemap has")
        if len(path) > _MAX_NESTING:
            raise SitemapError(f"its elements are nested over {_MAX_NESTING} deep")
        base = attributes.get("xml:base")
        if base and len(base := urls.join(base, bases[-1]) or "") > _MAX_BASE:
            raise SitemapError(f"it has an xml:base of over {_MAX_BASE:,} characters")
        bases.append(base or bases[-1])
        if path[-2:] == ["entry", "link"] and attributes.get("rel", "alternate") == "alternate":
            url = url or resolved(attributes.get("href", ""))
        if path[-2:] == ["url", "link"] and attributes.get("rel") == "alternate":
            code, href = attributes.get("hreflang"), attributes.get("href")
            alternates.extend([(code, href.strip())] if code is not None and href else ())
        is_permalink = name == "guid" and attributes.get("isPermaLink", "").lower() != "false"

    def end(_: str) -> None:
        nonlocal url, permalink, lastmod, has_ended
        name, own_text = path.pop(), "".join(text).strip()
        text.clear()
        if not path:
            has_ended = True
        elif _ENTRIES.get(path[-1]) == name:
            url = url or resolved(own_text)
        elif path[-1] == "url" and name == "lastmod":
            lastmod = own_text[:_MAX_LASTMOD]
        elif path[-1] == "item" and is_permalink:
            permalink = own_text
        elif len(path) == 1 if path[0] in ("urlset", "sitemapindex") else name in ("item", "entry"):
            listed = url or permalink or own_text
            found.append(SitemapEntry(listed, name == "sitemap", lastmod or None, (*alternates,)))
            alternates.clear()
            url = permalink = lastmod = ""
        bases.pop()

    def refuse_entity(name: str, *_: object) -> None:
        raise SitemapError(f"it declares the entity '{name}', and entities are never expanded")

    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    parser.EntityDeclHandler = refuse_entity
    try:
        for at in range(0, len(content), _PIECE):
            parser.Parse(content[at : at + _PIECE], at + _PIECE >= len(content))
            yield from found
            found.clear()
    except expat.ExpatError as error:
        yield from found
        # Caches and scripts leave remarks after the end, which hide nothing unless they are XML.
        if not has_ended or _XML_START.search(content, parser.ErrorByteIndex):
            raise BrokenOff(f"it is not well-formed XML: {error}") from None
    except SitemapError:
        yield from found
        raise
