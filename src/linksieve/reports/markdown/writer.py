"""Writing a tidied tree as Markdown, with no scripts or control characters."""

import re
from copy import deepcopy
from string import punctuation

from turbohtml import Element, Markdown, Node, Text

from linksieve.reports.markdown import tables

EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~"}
# Between letters an underscore needs no escape, and `snake\_case` defeats a search. It is
# hidden from the writer as a character that Unicode reserves for such internal use.
INNER_UNDERSCORE = "\ufdd0"
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey them
# What is escaped only because it would start a block, which it cannot do within a cell.
_BLOCK_ESCAPE = re.compile(r"^(\d*)\\(?=[-+#>.)])")


def write(root: Element) -> str:
    markdown = harmless(root.to_markdown(_STYLE))
    return markdown + "\n" if markdown else ""


def harmless(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace(INNER_UNDERSCORE, "_").replace("\r", ""))


def _pipe_table(table: Element, _: str) -> str:
    grid = tables.grid_of([tables.cells_of(row) for row in table.select("tr")])
    columns = max(map(len, grid))
    lines = [[*map(_cell_text, row), *[""] * (columns - len(row))] for row in grid]
    if any(cell and cell.tag == "td" and cell.text.strip() for cell in grid[0]):
        lines.insert(0, [""] * columns)  # Markdown needs a header row, and this one is data
    lines.insert(1, ["---"] * columns)
    captions = [_inner_markdown(caption) + "\n\n" for caption in table.select("caption")]
    return "".join(captions) + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell_text(cell: Element | None) -> str:
    text = _inner_markdown(cell) if cell else ""
    lines = (_BLOCK_ESCAPE.sub(r"\1", line.strip()) for line in text.split("\n"))
    return "<br>".join(filter(None, lines)).replace("|", r"\|")


def _inner_markdown(element: Element) -> str:
    copy = deepcopy(element)
    copy.tag = "div"
    return copy.to_markdown(_STYLE)


def _as_html(element: Element, content: str) -> str:
    """Without its tags, 2<sup>31</sup> would read as 231."""
    return f"<{element.tag}>{content}</{element.tag}>" if content.strip() else content


def _emphasized(element: Element, content: str) -> str:
    """Asterisks where they are sure to be read as emphasis, and else tags.

    By default, turbohtml uses tags throughout a page once any emphasis has non-ASCII text.
    """
    if not (text := content.strip()):
        return ""
    opens = _can_delimit(text[0], element.previous_sibling, -1)
    closes = _can_delimit(text[-1], element.next_sibling, 0)
    mark = EMPHASIS[element.tag]
    return f"{mark}{text}{mark}" if opens and closes else _as_html(element, text)


def _can_delimit(inner: str, neighbour: Node | None, nearest: int) -> bool:
    """CommonMark's rule: no asterisk between punctuation within and a letter without."""
    if inner in "*~" or (isinstance(neighbour, Element) and neighbour.tag in EMPHASIS):
        return False
    outer = neighbour.data[nearest:][:1] if isinstance(neighbour, Text) else ""
    return inner.isalnum() or not outer or outer.isspace() or outer in punctuation


_STYLE = Markdown(
    converters={"table": _pipe_table, "sup": _as_html, "sub": _as_html}
    | dict.fromkeys(EMPHASIS, _emphasized)
)
