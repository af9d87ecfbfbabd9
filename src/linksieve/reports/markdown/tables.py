"""Tables: each cell in its column, or in reading order where Markdown cannot express them."""

import re

from turbohtml import Element, Text

from linksieve.core.parse.content.blocks import HEADINGS, plain_text

Grid = list[list[Element | None]]

# Spans may multiply a table's cells by this much. Beyond it the table is written row by row.
_SPAN_GROWTH = 20


def tidy(table: Element) -> None:
    """Keep a table that Markdown can express. Turn any other into blocks, in reading order."""
    rows = [cells_of(row) for row in table.select("tr") if row.closest("table") == table]
    grid = grid_of(rows)
    if grid and not _is_layout(table, grid):
        needs_lines = any("\n" in block.text.strip() for block in table.select("pre"))
        if not needs_lines and not table.select_one("table"):
            for block in table.select("pre"):
                block.replace_with(Element("code", children=[Text(block.text.strip())]))
            return
        _label_cells(grid)
        for cells in filter(None, rows):
            cells[-1].insert_after(Element("hr"))
    for part in table.select("caption, thead, tbody, tfoot, tr, th, td"):
        if part.closest("table") == table:
            part.tag = "div"
    table.tag = "div"


def _is_layout(table: Element, grid: Grid) -> bool:
    if table.matches("[role=presentation], [role=none]"):
        return True
    if table.select_one("th"):
        return False
    blocks = f"table, {HEADINGS}" + (", p, div, ul, pre" if len(grid) == 1 else "")
    return max(map(len, grid)) == 1 or table.select_one(blocks) is not None


def _label_cells(grid: Grid) -> None:
    """Put its column's heading before each cell, since the columns are about to go."""
    head, *rows = grid
    if not rows or len(head) == 1 or not all(cell is None or cell.tag == "th" for cell in head):
        return
    for row in rows:
        for heading, cell in zip(head, row, strict=False):
            if heading and cell and (label := plain_text(heading)[:100]):
                cell.insert(0, Text(" "))
                cell.insert(0, Element("strong", children=[Text(f"{label}:")]))


def grid_of(rows: list[list[Element]]) -> Grid:
    """Each cell in its column, with None where another spans. Empty if that is too large."""
    room = _SPAN_GROWTH * sum(map(len, rows))
    grid: Grid = []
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


def cells_of(row: Element) -> list[Element]:
    return [cell for cell in row if isinstance(cell, Element) and cell.tag in ("td", "th")]


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,3})", cell.attr(name) or "")
    return max(int(digits[1]), 1) if digits else 1
