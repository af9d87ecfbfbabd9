"""Start URLs from a table, as a spreadsheet or a search console exports it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from linksieve.core.errors import InputError, warn

_WITH_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
# A word with no dot is a heading. A number is an address only if it has four parts.
_WITHOUT_SCHEME = re.compile(
    r"(?://)?(?:\S*@)?(?:(?:[\w-]+\.)+(?!url\b|uri\b)[^\W\d][\w-]+\.?|\d+(?:\.\d+){3}|localhost"
    r"|\[[\da-f:]+\]|[^\W\d][\w-]*(?=:\d))(?::\d+)?(?:[/?#].*)?",
    re.IGNORECASE,
)
_SEED_WITH_METADATA = re.compile(r"(?m)^ *\w+://\S+ *\t[\w.-]+=")
_COMMENT = re.compile(r"(?m)^ *#(?![,;\t]).*")
_HOW_TO_CHOOSE = "give --url-column its heading or its number"
_LINES_FOR_LAYOUT = 10_000


class TableRow(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    delimiter: str
    column: int
    first_line: int
    headings: list[str]
    takes_paths: bool

    def headed(self, cells: list[str]) -> Iterator[tuple[str, str]]:
        """Each cell after its heading, which is never empty or repeated."""
        for index, cell in enumerate(cells):
            heading = self.headings[index] if index < len(self.headings) else ""
            is_usable = heading and self.headings.index(heading) == index
            yield heading if is_usable else f"column {index + 1}", cell


def head_of(lines: Iterator[str]) -> list[str]:
    """Take the lines that the layout is read from. Blank lines and comments do not count."""
    head, rows = [], 0
    while rows < _LINES_FOR_LAYOUT and (line := next(lines, None)) is not None:
        head.append(line)
        rows += bool(_COMMENT.sub("", line).strip())
    return head


def layout_of(head: str, name: str, column: str | None, *, takes_paths: bool) -> Layout | None:
    """None for a plain list or a Nutch seed list: no heading, and a URL starts each line."""
    text = _COMMENT.sub("", head)
    delimiter, rows = _split(text, name)
    first = next((n for n, row in enumerate(rows) if any(map(_is_url, row.cells))), None)
    if first is None:
        if rows:
            raise InputError(f"{name} has no URL; write a host with no dot as http://HOST/")
        return None
    headings, rows = _headings(rows[:first], rows[first]), rows[first:]
    if column is None and not headings and not _is_table(text, delimiter, rows, name):
        return None
    if column is None and delimiter != "\t" and len(headings) == 1 and _may_be_whole(text, rows):
        delimiter = "\t"  # one column, whose URLs have commas of their own
        rows = list(_rows(io.StringIO(text), delimiter, name))[first:]
    if column is None:
        index = _url_column(headings, rows, name, takes_paths=takes_paths)
    else:
        index = _named(column, headings, name)
    cells = [(row.line, row.cells[index]) for row in rows if row.cells[index:]]
    # A title above the table may name the site.
    start = next((n for n, (_, cell) in enumerate(cells) if _WITH_SCHEME.match(cell)), 0)
    is_titled = any(cell and not _is_url(cell) for _, cell in cells[:start])
    if is_titled:
        headings = next(row.cells for row in reversed(rows) if row.line < cells[start][0])
    takes_paths = takes_paths or not any(_is_url(c) and not is_path(c) for _, c in cells)
    first_line = cells[start][0] if is_titled else rows[0].line
    return Layout(delimiter, index, first_line, headings, takes_paths)


def urls_in_table(
    lines: Iterable[str], layout: Layout, name: str
) -> Iterator[tuple[str, str, list[str]]]:
    """Each URL, where it stands, and its row."""
    for line, cells in _rows((_COMMENT.sub("", line) for line in lines), layout.delimiter, name):
        cell = cells[layout.column] if line >= layout.first_line and cells[layout.column :] else ""
        if _is_url(cell) and (layout.takes_paths or not is_path(cell)):
            yield cell, f"{name}, line {line}", cells
        elif cell:
            warn(f"{name}, line {line}: skipped, because '{cell:.80}' is not a URL")


def _headings(above: list[TableRow], first: TableRow) -> list[str]:
    """A row of units or totals may come between. It has nothing above the URLs."""
    at = next(index for index, cell in enumerate(first.cells) if _is_url(cell))
    named = [row for row in above[-2:] if any(row.cells[at : at + 1])] or above
    return named[-1].cells if named else []


def is_path(cell: str) -> bool:
    return cell.startswith("/") and not cell.startswith("//")


def _is_url(cell: str) -> bool:
    return bool(is_path(cell) or _WITH_SCHEME.match(cell) or _WITHOUT_SCHEME.fullmatch(cell))


def _rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[TableRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield TableRow(reader.line_num, cells)
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: {error}") from None


def _split(text: str, name: str) -> tuple[str, list[TableRow]]:
    """Split by the delimiter that gives the most rows the same number of cells.

    URLs, numbers and titles often contain commas, and seldom tabs. So if there is a tab, another
    delimiter wins only if it splits more rows evenly and leaves at least as many URLs whole.
    """

    def evenness(delimiter: str) -> int:
        widths = Counter(len(row.cells) for row in by_delimiter[delimiter] if len(row.cells) > 1)
        return max(widths.values(), default=0)

    def url_rows(delimiter: str) -> int:
        rows = by_delimiter[delimiter]
        return sum(any(_is_url(cell) and "\t" not in cell for cell in row.cells) for row in rows)

    delimiters = "\t" if _SEED_WITH_METADATA.search(text) else "\t;," if "\t" in text else ";,"
    by_delimiter = {each: list(_rows(io.StringIO(text), each, name)) for each in delimiters}
    best = max(by_delimiter, key=evenness)
    if "\t" in text and url_rows(best) < url_rows("\t"):
        best = "\t"
    return best, by_delimiter[best]


def _may_be_whole(text: str, rows: list[TableRow]) -> bool:
    """Whether each line that was split could be one URL, with the delimiter a part of it."""
    lines = text.split("\n")
    return all(
        _is_url(line := lines[row.line - 1].strip().partition("\t")[0])
        and not re.search(r'[\s"]|[,;]($|https?://)', line)
        for row in rows
        if len(row.cells) > 1
    )


def _is_table(text: str, delimiter: str, rows: list[TableRow], name: str) -> bool:
    """For rows with no headings above them."""
    if re.search(r'(?m)^ *"', text) or not all(_is_url(row.cells[0]) for row in rows):
        return True
    if delimiter == "\t":
        return any(_WITH_SCHEME.match(cell) for row in rows for cell in row.cells[1:])
    widths = {len(row.cells) for row in rows}
    if not _may_be_whole(text, rows):
        return widths != {1}
    has_numbers = all(re.fullmatch(r"[\d.,%-]+", row.cells[-1]) for row in rows)
    in_query = all("?" in row.cells[0] for row in rows)
    if len(widths) == 1 and widths != {1} and not in_query and (has_numbers or len(rows) > 2):
        raise InputError(
            f"{name}: '{delimiter}' may separate columns, or belong to the URLs. For a table give "
            "--url-column 1, and for a list put a heading such as URL on the first line"
        )
    return False


def _url_column(headings: list[str], rows: list[TableRow], name: str, *, takes_paths: bool) -> int:
    """A column of whole URLs is preferred to one of paths, and that to hosts or file names."""
    cells = [(index, cell) for row in rows for index, cell in enumerate(row.cells)]
    sorts = (_WITH_SCHEME.match, is_path if takes_paths else _WITHOUT_SCHEME.fullmatch, _is_url)
    counts = next(filter(None, (Counter(n for n, cell in cells if sort(cell)) for sort in sorts)))
    likely = sorted(index for index, count in counts.items() if 4 * count >= max(counts.values()))
    if len(likely) > 1:
        names = [f"'{headings[n]}'" if any(headings[n : n + 1]) else str(n + 1) for n in likely]
        raise InputError(f"{name}: the columns {' and '.join(names)} have URLs; {_HOW_TO_CHOOSE}")
    return likely[0]


def _named(column: str, headings: list[str], name: str) -> int:
    folded = [heading.casefold() for heading in headings]
    if column.casefold() in folded:
        return folded.index(column.casefold())
    if column.isdecimal() and int(column):
        return int(column) - 1
    raise InputError(f"{name} has no column '{column}'; {_HOW_TO_CHOOSE}")
