"""Tables: each cell in its column, or in reading order where Markdown cannot express them."""

import re

from turbohtml import Element, Node, Text

from linksieve.core.parse.content.blocks import BLOCKS, HEADINGS, children, plain_text
from linksieve.extensions.markdown.writer import CELL_PIPE, EMPTY_LINE

_Grid = list[list[Element | None]]

# Spans may multiply a table's cells by this much. Beyond it the table is written row by row.
_SPAN_GROWTH = 20
_LONGEST_LABEL = 100


def tidy(table: Element) -> None:
    """Leave a row of headings and rows of as many cells, or else blocks."""
    rows = [_cells(row) for row in table.select("tr") if row.closest("table") == table]
    grid = _grid(rows)
    if grid and not _is_layout(table, grid):
        needs_lines = any("\n" in block.text.strip() for block in table.select("pre"))
        if not needs_lines and not table.select_one("table"):
            _rebuild(table, grid)
            return
        _label_cells(grid)
        for cells in filter(None, rows):
            cells[-1].insert_after(Element("hr"))
    for part in table.select("caption, thead, tbody, tfoot, tr, th, td"):
        if part.closest("table") == table:
            part.tag = "div"
    table.tag = "div"


def _rebuild(table: Element, grid: _Grid) -> None:
    for caption in table.select("caption"):
        caption.tag = "div"
        table.insert_before(caption.extract())
    if any(cell and cell.tag == "td" and cell.text.strip() for cell in grid[0]):
        grid.insert(0, [])  # Markdown needs a row of headings, and the first is data
    is_in_list = table.closest("ul, ol") is not None
    if is_in_list and not (table.matches("li > p + table") and table.closest("li:not(:has(li))")):
        table.insert_before(Element("p", children=[Text(EMPTY_LINE)]))
    columns = max(map(len, grid))
    table.clear()
    for number, row in enumerate(grid):
        lines = [_on_lines(cell) if cell else [] for cell in row + [None] * (columns - len(row))]
        cells = [Element("td" if number else "th", children=nodes) for nodes in lines]
        table.append(Element("tr", children=cells))


def _on_lines(cell: Element) -> list[Node]:
    """A cell's content, with a line for each of its blocks."""
    for listing in cell.select("ul, ol"):
        first = int(listing.attr("start") or 1) if listing.tag == "ol" else 1
        for number, item in enumerate(children(listing), first):
            if item.text.strip():
                item.insert(0, Text(f"{number}. " if listing.tag == "ol" else "- "))
    for block in cell.select(BLOCKS):
        if not (block.matches("li > :first-child") and _is_marker(block.previous_sibling)):
            block.insert_before(Element("br"))
        block.insert_after(Element("br"))
    replace_text(cell, "|", CELL_PIPE)
    return list(cell.strip_tags(BLOCKS))


def replace_text(element: Element, old: str, new: str) -> None:
    for node in element.descendants if old in element.text else ():
        if isinstance(node, Text):
            node.data = node.data.replace(old, new)


def _is_marker(node: Node | None) -> bool:
    before = "".join(each.text for each in (node, *node.previous_siblings)) if node else ""
    return re.fullmatch(r"\s*(?:-|\d+\.)\s*", before) is not None


def _is_layout(table: Element, grid: _Grid) -> bool:
    if table.matches("[role=presentation], [role=none]"):
        return True
    if table.select_one("th"):
        return False
    blocks = f"table, {HEADINGS}" + (", p, div, ul, pre" if len(grid) == 1 else "")
    return max(map(len, grid)) == 1 or table.select_one(blocks) is not None


def _label_cells(grid: _Grid) -> None:
    """Put its column's heading before each cell, since the columns are about to go."""
    head, *rows = grid
    if (
        not rows
        or len([*filter(None, head)]) == 1
        or not all(cell is None or cell.tag == "th" for cell in head)
    ):
        return
    for row in rows:
        for heading, cell in zip(head, row, strict=False):
            if heading and cell and (label := plain_text(heading)[:_LONGEST_LABEL]):
                cell.insert(0, Text(" "))
                cell.insert(0, Element("strong", children=[Text(f"{label}:")]))


def _grid(rows: list[list[Element]]) -> _Grid:
    """Each cell in its column, with None where another spans. Empty if that is too large."""
    room = _SPAN_GROWTH * sum(map(len, rows))
    grid: _Grid = []
    busy_until: dict[int, int] = {}
    for number, cells in enumerate(rows):
        line: list[Element | None] = []
        for cell in cells:
            while busy_until.get(len(line), 0) > number:
                line.append(None)
            for covered in (cell, *[None] * (_span(cell, "colspan") - 1)):
                busy_until[len(line)] = number + _span(cell, "rowspan")
                line.append(covered)
            if len(line) * len(rows) > room:
                return []
        grid += [line] if line else []
    return grid


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row if isinstance(cell, Element) and cell.tag in ("td", "th")]


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,3})", cell.attr(name) or "")
    return max(int(digits[1]), 1) if digits else 1
