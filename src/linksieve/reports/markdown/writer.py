"""Writing a tidied tree as Markdown, with no scripts or control characters."""

import re
from string import punctuation

from turbohtml import Element, Markdown, Node, Text

EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~"}
# Between letters an underscore needs no escape, and `snake\_case` defeats a search. It is
# hidden from the writer as a character that Unicode reserves for such internal use.
INNER_UNDERSCORE = "\ufdd0"
# Within nested emphasis the writer would escape a cell's | once for each level.
CELL_PIPE = "\ufdd3"
# Becomes a no-break space. A paragraph of it sets a table apart within a list's item.
EMPTY_LINE = "\ufdd4"
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey them


def write(root: Element) -> str:
    markdown = harmless(root.to_markdown(_STYLE).replace(CELL_PIPE, r"\|"))
    return markdown + "\n" if markdown else ""


def harmless(text: str) -> str:
    text = text.replace(INNER_UNDERSCORE, "_").replace(CELL_PIPE, "|").replace("\r", "")
    return _CONTROLS.sub("\ufffd", text.replace(EMPTY_LINE, "\xa0"))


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
    converters={"sup": _as_html, "sub": _as_html} | dict.fromkeys(EMPHASIS, _emphasized)
)
