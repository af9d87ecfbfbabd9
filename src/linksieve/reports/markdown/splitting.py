"""Splitting tidied content into pieces whose Markdown is within a size.

Filling each piece in turn would move every later cut whenever an earlier paragraph grows. Here a
hash of the text after each possible cut decides which is made, so an edit moves only those near it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

from turbohtml import Element, Node, Text
from xxhash import xxh32_intdigest

from linksieve.core.parse.content.blocks import BLOCK_TAGS, children
from linksieve.extensions.markdown.tables import replace_text
from linksieve.extensions.markdown.writer import CELL_PIPE, write

# Puts nodes back into what stood around them: a code fence, a list, a table with its headings.
_Frame = Callable[[list[Node]], list[Node]]

_SENTENCE_END = re.compile(r"(?<=[.!?…:;][ \n])|(?<=[.!?][\"”’)][ \n])|(?<=[。！？।؟])|(?<=\n\n)")
_LINE_END, _WORD_END = re.compile(r"(?<=\n)"), re.compile(r"(?<=\s)(?=\S)")
_ENDS_SENTENCE = re.compile(r"(?:[.!?…][\"”’)]?\s+|[。！？।؟]\s*)$")
_MOST_FRAMES = 20
_LONGEST_HASHED = 200  # characters


class _Cut(IntEnum):
    """The best places first."""

    END = 0  # of a block, a sentence or a line
    DOUBTFUL_END = 1  # as after "e.g.", or before an indented line
    BETWEEN_WORDS = 2
    BEFORE_SPACE = 3
    WITHIN_WORD = 4


class Piece(NamedTuple):
    tree: Element
    markdown: str


def pieces(lead: list[Node], blocks: list[Node], size: int | None) -> Iterator[Piece]:
    """The `lead`, such as a heading, stays with what follows it, if it leaves enough room."""
    if size is None:
        return iter([_piece([*lead, *blocks])])
    if not blocks or len(_piece(lead).markdown) > size // 2:
        lead, blocks = [], [*lead, *blocks]
    return _split(lead, blocks, [], size)


def best_cut(lengths: Sequence[int], size: int, rank: Callable[[int], tuple[int, str]]) -> int:
    """Before which item to cut. `rank` gives the cost of a cut there, and the text after it."""
    offsets = [0, *accumulate(lengths)]

    def order(at: int) -> tuple[int, bool, int, int]:
        cost, text = rank(at)
        shorter = min(offsets[at], offsets[-1] - offsets[at])
        digest = xxh32_intdigest(text[:_LONGEST_HASHED].encode(errors="replace"))
        is_short = shorter < size // 3
        return cost, is_short, -shorter if is_short else digest, -shorter

    return min(range(1, len(lengths)), key=order)


def _split(lead: list[Node], nodes: list[Node], frames: list[_Frame], size: int) -> Iterator[Piece]:
    lengths = [len(node.text) or 1 for node in nodes]
    if sum(lengths) <= 4 * size or sum(len("".join(n.text.split())) for n in nodes) <= size:
        piece = _piece([*lead, *_framed(nodes, frames)])
        if len(piece.markdown) <= size:
            yield from [piece] if piece.markdown else []
            return
    if len(nodes) > 1:
        at = best_cut(lengths, size, lambda at: (_cost(nodes[at - 1], nodes[at]), nodes[at].text))
        yield from _split(lead, nodes[:at], frames, size)
        yield from _split([], nodes[at:], frames, size)
        return
    parts, frame = _opened(nodes[0], is_code=_is_code(frames))
    inner = [*frames, frame] if frame else frames
    if len(inner) > _MOST_FRAMES or _overhead(inner) > size // 3:
        inner = frames if frame else []
    if len(parts) == 1 and isinstance(nodes[0], Text):  # one character, which cannot be split
        yield from [_piece(lead)] if lead else []
        yield _piece(parts)
    else:
        yield from _split(lead, parts, inner, size)


def _cost(before: Node, after: Node) -> _Cut:
    if not after.text.strip():
        return _Cut.BEFORE_SPACE
    if any(isinstance(node, Element) and node.tag in BLOCK_TAGS for node in (before, after)):
        return _Cut.DOUBTFUL_END if before.text.rstrip().endswith(":") else _Cut.END
    end, start = "\n" if getattr(before, "tag", None) == "br" else before.text[-4:], after.text[0]
    if end.endswith("\n") or _ENDS_SENTENCE.search(end):
        return _Cut.DOUBTFUL_END if start.islower() or start.isspace() else _Cut.END
    return _Cut.BETWEEN_WORDS if end[-1:].isspace() or start.isspace() else _Cut.WITHIN_WORD


def _opened(node: Node, *, is_code: bool) -> tuple[list[Node], _Frame | None]:
    """The parts of a node that is too large, and what belongs around each group of them."""
    if not isinstance(node, Element):
        return _parts_of_text(node.text, is_code=is_code), None
    if node.tag == "table":
        return _opened_table(node)
    if node.tag == "img":
        return [Text(node.attr("alt") or "")], None
    if node.tag == "pre":
        code = node.select_one("code") or node
        lines = _parts_of_text(node.text, is_code=True)
        return lines, _CodeFence(code.attr("class"))
    parts = [
        part
        for child in node
        for part in ([child] if isinstance(child, Element) else _sentences(child.text))
    ]
    if node.tag == "ol":
        return parts, _numbered(node)
    if node.tag == "div":
        return parts, None
    attributes = {name: node.attr(name) for name in node.attrs}
    return parts, lambda nodes: [Element(node.tag, attributes, nodes)]


@dataclass
class _CodeFence:
    language: str | None

    def __call__(self, lines: list[Node], /) -> list[Node]:
        code = Element("code", {"class": self.language or ""}, lines)
        return [Element("pre", children=[code])]


def _is_code(frames: list[_Frame]) -> bool:
    return bool(frames) and isinstance(frames[-1], _CodeFence)


def _numbered(numbered: Element) -> _Frame:
    """Each piece counts on from the one before."""
    for number, item in enumerate(numbered.select(":scope > li"), int(numbered.attr("start") or 1)):
        item.attrs["data-number"] = str(number)

    def frame(nodes: list[Node]) -> list[Node]:
        first = next((node for node in nodes if isinstance(node, Element)), numbered)
        return [Element("ol", {"start": first.attr("data-number") or "1"}, nodes)]

    return frame


def _opened_table(table: Element) -> tuple[list[Node], _Frame | None]:
    """Its rows. Of a row that is too long by itself, each cell after its column's heading."""
    head, *rows = children(table)
    if len(rows) > 1:
        return [Element("table", children=[deepcopy(head), deepcopy(row)]) for row in rows], _as_one
    cells = [cell for column in zip(head, *rows, strict=True) for cell in column]
    loose = Element("div", children=[Element("p", children=list(deepcopy(c))) for c in cells])
    replace_text(loose, CELL_PIPE, "|")
    return list(loose), None


def _as_one(tables: list[Node]) -> list[Node]:
    first, *others = tables
    if isinstance(first, Element) and first.tag == "table":
        first.extend([other[-1] for other in others])
        return [first]
    return tables


def _sentences(text: str) -> list[Node]:
    return [Text(part) for part in _SENTENCE_END.split(text) if part]


def _parts_of_text(text: str, *, is_code: bool) -> list[Node]:
    for boundary in (_LINE_END if is_code else _SENTENCE_END, _WORD_END):
        if len(parts := list(filter(None, boundary.split(text)))) > 1:
            return list(map(Text, parts))
    return [Text(part) for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def _framed(nodes: list[Node], frames: list[_Frame]) -> list[Node]:
    framed = list(map(deepcopy, nodes))
    for frame in reversed(frames):
        framed = frame(framed)
    return [Element("div", children=framed)]


def _overhead(frames: list[_Frame]) -> int:
    return len(_piece(_framed([Text("x")], frames)).markdown)


def _piece(nodes: list[Node]) -> Piece:
    tree = Element("div", children=list(map(deepcopy, nodes)))
    tree.normalize()
    return Piece(tree, write(tree))
