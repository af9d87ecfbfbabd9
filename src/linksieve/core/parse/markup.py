"""From a response's bytes to a tree, as a browser reads them, within bounds of time and memory."""

import codecs
import html
import re
import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter

import turbohtml
import turbohtml.detect
from turbohtml import Document, Node, PlainText, TokenType

from linksieve.core.parse.places import REGIONS, Place, places_in_text

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_EMPTY_XML_ELEMENT = re.compile(
    r"<(script|style|title|textarea|iframe|noscript|template|a)\b([^<>]{0,4096})/>"
)
_UNCLOSED_FRAME = re.compile(r"(<iframe\b[^<>]{0,4096})/>(?=</noscript>)")
_SHADOW_ROOT = re.compile(r"(<template\b[^<>]{0,500}?\s)(shadowrootmode\b)")

# Markup built for the purpose takes up to 600 bytes of memory a character, so a page this short
# is safe, and a longer one is parsed in pieces and watched, which is slower. Most pages take 8.
_ALWAYS_SAFE = 1 << 18
_PIECE = 1 << 14
_MEMORY_FLOOR, _MEMORY_PER_CHARACTER = 64 << 20, 10
_SECONDS_LIMIT = 3.0  # of CPU; an ordinary 32 MiB page needs a tenth of it
_FLAT_TAGS = frozenset(
    {"html", "base", "meta", "link", "a", "area", "iframe", "img", "title", "h1", "script", "style"}
)
_FLAT_TAG_LIMIT = 500_000
_MOST_CELLS = 50_000  # laying a table out as text takes a kilobyte for each cell
_PLAIN_TEXT = PlainText(layout="strict", bullet="")  # stored hashes of the text depend on this
_BLOCK, _START = "block", itemgetter(0)
_ANNOTATIONS = {
    rule: [label] for rule, label in (dict.fromkeys(("a", "td", "th"), _BLOCK) | REGIONS).items()
}


class TooComplex(Exception):
    """The page's tree would cost far more than its size warrants."""


@dataclass
class PageText:
    text: str
    spans: Sequence[tuple[int, int, str]]  # of its links, table cells and regions

    def parts(self) -> list[tuple[Place, list[bytes]]]:
        """The text in UTF-8, cut where its place changes, and within that before each span."""
        text, spans = self.text, self.spans
        places = places_in_text([span for span in spans if span[2] != _BLOCK])
        cuts = sorted([*map(_START, spans), *places, len(text)])
        # Most pieces are ASCII, so encoding each is faster than encoding the whole.
        pieces = [text[start:end].encode("utf-8", "replace") for start, end in pairwise(cuts)]
        parts = []
        for offset, place in reversed(places.items()):
            first = bisect_left(cuts, offset)
            parts.append((place, pieces[first:]))
            del pieces[first:]
        return parts[::-1]


def decode(body: bytes, charset: str | None) -> tuple[str, str]:
    """The page's text, and the WHATWG name of its encoding."""
    name = charset and not body.startswith(_MARKS) and _named(charset)
    if not name:
        guess = turbohtml.detect.detect(body)
        name = guess.encoding
        if guess.confidence < 1:  # only the parser meets a declaration far down the page
            name = turbohtml.parse(body[:_ALWAYS_SAFE], detect_encoding=True).encoding
    name = (name or "UTF-8").removesuffix("-SIG")
    codec = "utf-8" if name == "UTF-8" else f"whatwg-{name.lower()}"
    return body.decode(codec, "replace").removeprefix("\ufeff"), name


def is_plain_utf8(body: bytes, text: str, encoding: str) -> bool:
    """Whether the text that `decode` gave would be the very body again as UTF-8."""
    return encoding == "UTF-8" and not body.startswith(codecs.BOM_UTF8) and "\ufffd" not in text


def from_xhtml(text: str) -> str:
    """Close the empty elements that would swallow the rest of the page when read as HTML."""
    return _EMPTY_XML_ELEMENT.sub(r"<\1\2></\1>", text)


def parse(text: str) -> Document:
    """The page's tree, or its flat form if the real one is too costly."""
    try:
        return parse_whole(text)
    except TooComplex:
        return parse_flat(text)


def parse_whole(text: str) -> Document:
    if "shadowrootmode" in text:
        # A declared shadow root is shown like any other content, but searches do not enter one.
        text = _SHADOW_ROOT.sub(r"\1data-\2", text)
    if "/></noscript>" in text:
        # Where scripts run, the end of the <noscript> also ends this frame.
        text = _UNCLOSED_FRAME.sub(r"\1></iframe>", text)
    if len(text) <= _ALWAYS_SAFE:
        return turbohtml.parse(text, positions=False)
    parser = turbohtml.IncrementalParser(positions=False)
    allowance = _MEMORY_FLOOR + _MEMORY_PER_CHARACTER * len(text)
    began = looked = time.thread_time()
    baseline = None
    for start in range(0, len(text), _PIECE):
        parser.feed(text[start : start + _PIECE])
        # Filling memory takes time, so there is no need to look more often than this.
        if (now := time.thread_time()) - looked > 0.02:
            looked, used = now, _memory_in_use()
            baseline = baseline or used
            if used - baseline > allowance or now - began > _SECONDS_LIMIT:
                raise TooComplex
    return parser.close()


def parse_head(text: str) -> Node:
    """The head as it is where scripts run."""
    tree = turbohtml.parse(text[:_ALWAYS_SAFE], positions=False, scripting=True)
    return tree.select("head")[0]


def parse_flat(text: str) -> Document:
    """The page's links, metadata and text with no nesting, which costs no more than its size."""
    parts: list[str] = []
    closing, tags = "", 0
    for token in turbohtml.tokenize(text):
        if token.type is TokenType.TEXT:
            parts.append(html.escape(token.data or "", quote=False))
            continue
        if closing:
            parts.append(closing)
            closing = ""
        if token.type is TokenType.START_TAG and (token.tag in _FLAT_TAGS or token.tag == "frame"):
            if (tags := tags + 1) > _FLAT_TAG_LIMIT:
                break
            tag = "iframe" if token.tag == "frame" else token.tag
            pairs = (f' {name}="{html.escape(value or "")}"' for name, value in token.attrs or ())
            parts.append(f"<{tag}{''.join(pairs)}>")
            closing = "" if tag == "html" else f"</{tag}>"
    return turbohtml.parse("".join(parts), positions=False)


def text_of(node: Node, size: int) -> PageText:
    """Within a page of `size` characters. Where it has too many cells, each is a paragraph."""
    names = ("table", "td", "th") if size > _ALWAYS_SAFE else ()
    tags = [(element, name) for name in names for element in node.select(name)]
    renamed = tags if len(tags) > _MOST_CELLS else []
    for element, _ in renamed:
        element.tag = "div"
    text, spans = node.to_annotated_text(_ANNOTATIONS, _PLAIN_TEXT)
    for element, tag in renamed:
        element.tag = tag
    return PageText(text, spans)


def _memory_in_use() -> int:
    import psutil

    return psutil.Process().memory_info().rss


@lru_cache(maxsize=256)
def _named(label: str) -> str | None:
    try:
        return turbohtml.parse(b"", encoding=label).encoding
    except (LookupError, ValueError):
        return None
