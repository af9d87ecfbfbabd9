"""From the lines of a PDF to headings, paragraphs and code. No line is left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import NamedTuple

from linksieve.core.parse.places import PAGE_NUMBER

DIVIDED = "\ufffe"  # ends a line whose last word goes on in the next
_HEADING_SIZE = 1.15  # times the size of the text
_LONGEST_HEADING = 200
_WIDEST_SPACING = 1.5  # between two lines of a paragraph, times their size
_FULL = 0.85  # of a paragraph's width; a shorter line ends on purpose
_NUMBERING = re.compile(r"^\W*(?:\w+ )?[A-Z]?[\d.]*\d\W* ")
_LEADER = re.compile(r"(?:\. ?){4}")  # of a table of contents
_ITEM = re.compile(r"[•◦▪‣–*-] |\(?\w{1,2}[.)] ")
_COMPOUND = re.compile(r"(?=\b(\w+-\w+))")


class Line(NamedTuple):
    text: str
    left: float
    right: float
    middle: float  # from the bottom of the page
    size: float
    is_code: bool


class Link(NamedTuple):
    target: str
    label: str
    bottom: float
    top: float


class PdfPage(NamedTuple):
    number: int
    lines: list[Line]
    links: list[Link]
    bookmarks: dict[str, int]  # the level of each title

    def levels_by_bare_title(self) -> dict[str, int]:
        return {_bare(title): level for title, level in self.bookmarks.items()}


def as_html(pages: list[PdfPage]) -> str:
    layout = _Layout(pages)
    return "\n".join(block for page in pages for block in layout.blocks(page))


class _Layout:
    def __init__(self, pages: list[PdfPage]) -> None:
        lines = [line for page in pages for line in page.lines]
        sizes: Counter[float] = Counter()
        for line in lines:
            sizes[line.size] += len(line.text)
        text_size = sizes.most_common(1)[0][0]
        larger = [size for size in sizes if size > _HEADING_SIZE * text_size]
        self._level_of_size = _levels(larger, pages)
        self._compounds = {word for line in lines for word in _COMPOUND.findall(line.text.lower())}

    def blocks(self, page: PdfPage) -> Iterator[str]:
        links = list(page.links)
        bookmarks = page.levels_by_bare_title()
        for lines in _paragraphs(page.lines, bookmarks):
            texts = [_with_links(line, links) for line in lines]
            title = " ".join(line.text for line in lines)
            level = bookmarks.pop(_bare(title), None) or self._level_of_size.get(lines[0].size)
            if level and _may_be_heading(title):
                tag, html = f"h{min(level, 6)}", self._joined(lines, texts, breaks=False)
            elif all(line.is_code and not line.text.endswith(DIVIDED) for line in lines):
                tag, html = "pre", _indented(lines, texts)
            else:
                tag, html = "p", self._joined(lines, texts, breaks=True)
            yield f'<{tag} {PAGE_NUMBER}="{page.number}">{html}</{tag}>'
        yield from (f'<a href="{escape(link.target)}"></a>' for link in links)

    def _joined(self, lines: list[Line], texts: list[str], *, breaks: bool) -> str:
        left, right = min(line.left for line in lines), max(line.right for line in lines)
        html = texts[0]
        for (line, following), text in zip(pairwise(lines), texts[1:], strict=True):
            if line.text.endswith(DIVIDED):
                between = "-" * self._keeps_hyphen(line.text[:-1], following.text)
            else:
                is_short = line.right - left < _FULL * (right - left)
                between = "<br>" if breaks and (is_short or _ITEM.match(following.text)) else " "
            html = html.removesuffix(DIVIDED) + between + text
        return html.replace(DIVIDED, "-")

    def _keeps_hyphen(self, before: str, after: str) -> bool:
        """It does in "3-4" and "May-June", and where the document has that compound elsewhere."""
        start, end = re.split(r"\W", before)[-1], re.split(r"\W", after)[0]
        is_one_word = start[-1:].isalpha() and (end[:1].islower() or (start + end).isupper())
        return not is_one_word or f"{start}-{end}".lower() in self._compounds


def _levels(sizes: list[float], pages: list[PdfPage]) -> dict[float, int]:
    """A size has the level of the bookmarks that lead to it, or else one below the size above."""
    marked: defaultdict[float, Counter[int]] = defaultdict(Counter)
    for page in pages:
        bookmarks = page.levels_by_bare_title()
        for line in page.lines if bookmarks else ():
            if level := bookmarks.get(_bare(line.text)):
                marked[line.size][level] += 1
    levels, level = {}, 0
    for size in sorted(sizes, reverse=True):
        level = levels[size] = marked[size].most_common(1)[0][0] if marked[size] else level + 1
    return levels


def _may_be_heading(text: str) -> bool:
    return len(text) < _LONGEST_HEADING and any(map(str.isalpha, text)) and not _LEADER.search(text)


def _paragraphs(lines: list[Line], bookmarks: dict[str, int]) -> Iterator[list[Line]]:
    paragraph: list[Line] = []
    for line in lines:
        if paragraph and not _goes_on(paragraph[-1], line, bookmarks):
            yield paragraph
            paragraph = []
        paragraph.append(line)
    yield from [paragraph] if paragraph else []


def _goes_on(last: Line, line: Line, bookmarks: dict[str, int]) -> bool:
    if last.text.endswith(DIVIDED):
        return True
    if _bare(last.text) in bookmarks or _bare(line.text) in bookmarks:
        return False
    spacing = _WIDEST_SPACING * (1.8 if last.is_code and line.is_code else 1) * line.size
    is_alike = last.size / _HEADING_SIZE < line.size < last.size * _HEADING_SIZE
    # A line of text may begin and end with code, but then it follows a full line.
    is_short = last.right - last.left < _FULL * (line.right - line.left)
    if last.is_code != line.is_code and (is_short or line.left > last.left + line.size):
        return False
    return is_alike and -line.size < last.middle - line.middle < spacing


def _bare(title: str) -> str:
    """Without its number, which a bookmark may or may not have."""
    return re.sub(r"\W", "", _NUMBERING.sub("", title)).casefold() or title


def _indented(lines: list[Line], texts: list[str]) -> str:
    longest = max(lines, key=lambda line: len(line.text))
    width = max((longest.right - longest.left) / len(longest.text), 1)
    margin = min(line.left for line in lines)
    indents = (" " * min(round((line.left - margin) / width), 200) for line in lines)
    return "\n".join(map(str.__add__, indents, texts))


def _with_links(line: Line, links: list[Link]) -> str:
    """The links that it has are taken from the list."""
    html, rest = "", line.text
    for link in [link for link in links if link.bottom <= line.middle <= link.top]:
        before, label, after = rest.partition(link.label or "\n")
        if label:
            html += f'{escape(before)}<a href="{escape(link.target)}">{escape(label)}</a>'
            rest = after
            links.remove(link)
    return html + escape(rest)
