"""Reading a sitemap piece by piece: XML, an index, a feed or plain text, gzipped or not."""

import codecs
import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.parsers import expat

MAX_SIZE = 50 << 20  # unpacked; the limit of the sitemaps.org protocol
_PIECE = 1 << 16
_MAX_NESTING = 100
# Where a URL stands, by the names of its element and of that element's parent.
_PLACES = {("url", "loc"): False, ("item", "link"): False, ("sitemap", "loc"): True}
_ROOTS = ("urlset", "sitemapindex", "rss", "RDF", "feed")


class SitemapError(Exception):
    """The rest of the file cannot be read. What came before it stands."""


class Listed(NamedTuple):
    url: str
    is_sitemap: bool


def read_sitemap(content: bytes) -> Iterator[Listed]:
    pieces = _unpacked(content)
    first = next(pieces, b"").removeprefix(codecs.BOM_UTF8).lstrip()
    if first[:14].lower().startswith((b"<!doctype html", b"<html")):
        raise SitemapError("it is an HTML page")
    is_xml = first.startswith((b"<", b"\xff\xfe<", b"\xfe\xff\0<"))
    return (_from_xml if is_xml else _from_text)(itertools.chain([first], pieces))


def _unpacked(content: bytes) -> Iterator[bytes]:
    if not content.startswith(b"\x1f\x8b"):
        yield from (content[start : start + _PIECE] for start in range(0, len(content), _PIECE))
        return
    stream, size = zlib.decompressobj(31), 0
    for start in range(0, len(content), _PIECE):
        packed = content[start : start + _PIECE]
        while packed:
            if stream.eof:  # a gzip file may have several members, and then padding
                if not (packed := packed.lstrip(b"\0")):
                    break
                stream = zlib.decompressobj(31)
            try:
                piece = stream.decompress(packed, _PIECE)
            except zlib.error as error:
                raise SitemapError(f"its gzip is corrupt: {error}") from None
            if (size := size + len(piece)) > MAX_SIZE:
                raise SitemapError(f"it unpacks to over {MAX_SIZE >> 20} MiB")
            yield piece
            packed = stream.unused_data if stream.eof else stream.unconsumed_tail
    yield stream.flush()
    if not stream.eof:
        raise SitemapError("its gzip is cut short")


def _from_text(pieces: Iterable[bytes]) -> Iterator[Listed]:
    rest = b""
    for piece in itertools.chain(pieces, [b"\n"]):
        *lines, rest = (rest + piece).replace(b"\r", b"\n").split(b"\n")
        if len(rest) > _PIECE:
            raise SitemapError("it is neither XML nor a list of URLs")
        yield from (Listed(line.decode(errors="replace"), False) for line in lines if line.strip())


def _from_xml(pieces: Iterable[bytes]) -> Iterator[Listed]:
    found: list[Listed] = []
    path: list[str] = []
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        path.append(name.rpartition(":")[2])
        text.clear()
        if path[0] not in _ROOTS:
            raise SitemapError(f"its root element is '{name:.50}', which no sitemap has")
        if len(path) > _MAX_NESTING:
            raise SitemapError(f"its elements are nested over {_MAX_NESTING} deep")
        if path[-2:] == ["entry", "link"] and attributes.get("rel", "alternate") == "alternate":
            found.append(Listed(attributes.get("href", ""), False))

    def end(name: str) -> None:
        if len(path) > 1 and (url := "".join(text).strip()):
            is_sitemap = _PLACES.get((path[-2], path[-1]))
            if is_sitemap is not None:
                found.append(Listed(url, is_sitemap))
        path.pop()

    def refuse_entity(name: str, *_: object) -> None:
        raise SitemapError(f"it declares the entity '{name}', and entities are never expanded")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    parser.EntityDeclHandler = refuse_entity
    try:
        for piece in pieces:
            parser.Parse(piece)
            yield from found
            found.clear()
        parser.Parse(b"", True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        yield from found
        raise SitemapError(f"it is not well-formed XML: {error}") from None
    except SitemapError:
        yield from found
        raise
    yield from found
