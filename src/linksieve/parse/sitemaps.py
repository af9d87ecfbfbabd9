"""Reading a sitemap: XML, an index, a feed or plain text, gzipped or not, with its usual slips."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat

MAX_SIZE = 50 << 20  # unpacked; the limit of the sitemaps.org protocol
_PIECE = 1 << 16
_MAX_NESTING = 100
_MAX_GZIP_LAYERS = 3
# The element of an entry, and the child that holds its URL.
_ENTRIES = {"url": "loc", "sitemap": "loc", "item": "link", "entry": "link"}
_ROOTS = ("urlset", "sitemapindex", "rss", "rdf", "feed")
# Blank lines and a script's notices may stand before this.
_XML_START = re.compile(
    rb"<(?:\?xml\s|!DOCTYPE (?!html)|(?:\w+:)?(?:urlset|sitemapindex|rss|feed|rdf)\b)", re.I
)
_HTML_START = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_BARE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)
_CONTROLS = bytes({*range(32)} - {*b"\t\n\r"})


class SitemapError(Exception):
    """The rest of the file cannot be read. What came before it stands."""


class NoSitemap(SitemapError):
    """The site has none at this URL."""


class SitemapEntry(NamedTuple):
    url: str  # empty if the entry has none
    is_sitemap: bool


def read_sitemap(content: bytes) -> Iterator[SitemapEntry]:
    fault = None
    for _ in range(_MAX_GZIP_LAYERS):
        if not fault and content.startswith(b"\x1f\x8b"):
            content, fault = _gunzipped(content)
    try:
        yield from _entries(content.removeprefix(codecs.BOM_UTF8))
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
                    raise SitemapError(f"it unpacks to over {MAX_SIZE >> 20} MiB")
        return bytes(unpacked), None
    except SitemapError as error:
        fault = error
    except EOFError:
        fault = SitemapError("its gzip is cut short")
    except (gzip.BadGzipFile, zlib.error) as error:
        fault = SitemapError(f"its gzip is corrupt: {error}")
    return whole_entries(bytes(unpacked)), fault


def _entries(content: bytes) -> Iterator[SitemapEntry]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _from_xml(content)
    if _HTML_START.match(content):
        raise NoSitemap("it is an HTML page")
    if start := _XML_START.search(content, 0, _PIECE):
        xml = content[start.start() :].translate(None, _CONTROLS)
        return _from_xml(_BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", xml))
    return (_from_xml if content.lstrip().startswith(b"<") else _from_text)(content)


def _from_text(content: bytes) -> Iterator[SitemapEntry]:
    for line in content.splitlines():
        if len(line) > _PIECE or b"\0" in line:
            raise SitemapError("it is neither XML nor a list of URLs")
        if line.strip():
            yield SitemapEntry(line.decode(errors="replace"), False)


def _from_xml(content: bytes) -> Iterator[SitemapEntry]:
    found: list[SitemapEntry] = []
    path: list[str] = []
    text: list[str] = []
    url, has_ended = "", False

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal url
        path.append(name.rpartition(":")[2].lower())
        text.clear()
        if path[0] not in _ROOTS:
            raise SitemapError(f"its root element is '{name:.50}', which no sitemap has")
        if len(path) > _MAX_NESTING:
            raise SitemapError(f"its elements are nested over {_MAX_NESTING} deep")
        if path[-2:] == ["entry", "link"] and attributes.get("rel", "alternate") == "alternate":
            url = url or attributes.get("href", "")

    def end(_: str) -> None:
        nonlocal url, has_ended
        name, own_text = path.pop(), "".join(text).strip()
        text.clear()
        if not path:
            has_ended = True
        elif _ENTRIES.get(path[-1]) == name:
            url = url or own_text
        elif len(path) == 1 if path[0] in ("urlset", "sitemapindex") else name in ("item", "entry"):
            found.append(SitemapEntry(url or own_text, name == "sitemap"))
            url = ""

    def refuse_entity(name: str, *_: object) -> None:
        raise SitemapError(f"it declares the entity '{name}', and entities are never expanded")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    parser.EntityDeclHandler = refuse_entity
    try:
        for at in range(0, len(content), _PIECE):
            parser.Parse(content[at : at + _PIECE], at + _PIECE >= len(content))
            yield from found
            found.clear()
    except (expat.ExpatError, ValueError, LookupError) as error:
        yield from found
        # Caches and scripts leave remarks after the end, which hide nothing unless they are XML.
        if not has_ended or _XML_START.search(content, parser.ErrorByteIndex):
            raise SitemapError(f"it is not well-formed XML: {error}") from None
    except SitemapError:
        yield from found
        raise
