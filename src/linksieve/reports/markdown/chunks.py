"""A page's Markdown in passages, for an index or a model."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from linksieve.core.parse.content.blocks import plain_text
from linksieve.extensions.markdown.writer import harmless
from linksieve.reports.markdown import splitting
from linksieve.reports.markdown.sections import Section
from linksieve.reports.markdown.splitting import Piece
from linksieve.reports.sequences import common_prefix

_TINY = 1 / 4  # of the size
_DEEPEST = 10  # below any heading


@dataclass(frozen=True)
class Chunk:
    """A passage of a page. Its `id` depends only on the page's URL and its own text."""

    id: str
    headings: list[str] = field(hash=False)  # from the outermost to its own
    link: str
    page: int | None  # of a PDF
    markdown: str


class Passage(NamedTuple):
    """A section, or a piece of one."""

    section: Section
    piece: Piece
    is_first: bool

    @property
    def headings(self) -> list[str]:
        return [heading.text for heading in self.section.path]

    @property
    def text(self) -> str:
        return harmless(plain_text(self.piece.tree))

    def link(self, url: str) -> str:
        if self.section.page:
            return f"{url}#page={self.section.page}"
        return self.section.path[-1].link if self.section.path else url


def passages(sections: list[Section], size: int | None) -> Iterator[Passage]:
    for section in sections:
        found = splitting.pieces(section.lead, section.blocks, size)
        for number, piece in enumerate(each for each in found if each.markdown):
            yield Passage(section, piece, not number)


def chunks(sections: list[Section], url: str, size: int | None, overlap: int = 0) -> list[Chunk]:
    room = size and size - overlap - bool(overlap)
    parts = list(passages(sections, room))
    groups = _joined(parts, room) if room and parts else ([part] for part in parts)
    found: list[Chunk] = []
    seen: Counter[str] = Counter()
    previous: Passage | None = None
    for group in groups:
        first, own = group[0], "\n".join(part.piece.markdown for part in group)
        repeated = _end_of(previous, overlap) if previous and overlap and not first.is_first else ""
        seen[own] += 1
        digest = xxh3_64_hexdigest(f"{url} {seen[own]} {own}".encode(errors="replace"))
        headings = common_prefix(part.headings for part in group if part.headings)
        found.append(Chunk(digest, headings, first.link(url), first.section.page, repeated + own))
        previous = group[-1]
    return found


def _joined(parts: list[Passage], size: int) -> Iterator[list[Passage]]:
    """A tiny passage joins its neighbours. Two that are large enough stay apart."""
    lengths = [len(part.piece.markdown) + 1 for part in parts]
    large = {id(part.section) for part, n in zip(parts, lengths, strict=True) if n > _TINY * size}
    is_one_page = parts[0].section.page == parts[-1].section.page
    if len(parts) == 1 or (sum(lengths) - 1 <= size and len(large) <= 1 and is_one_page):
        yield parts
        return

    def rank(at: int) -> tuple[int, str]:
        """Best between pages, then before the highest heading, and worst beside a tiny end."""
        before, after = parts[at - 1], parts[at]
        ends = {1: lengths[0], len(parts) - 1: lengths[-1]}
        if before.section.page != after.section.page:
            cost = -1
        else:
            cost = len(after.section.path) if after.is_first and after.section.lead else _DEEPEST
            cost += 2 * _DEEPEST * (ends.get(at, size) <= _TINY * size)
        return cost, after.piece.markdown

    at = splitting.best_cut(lengths, size, rank)
    yield from _joined(parts[:at], size)
    yield from _joined(parts[at:], size)


def _end_of(passage: Passage, size: int) -> str:
    """Its last sentences, lines or rows, as Markdown that stands by itself."""
    pieces = list(splitting.pieces([], [deepcopy(passage.piece.tree)], size))
    return f"{pieces[-1].markdown}\n" if pieces else ""  # an image may have no words
