"""Writing a tidied tree as Markdown, with no scripts or control characters."""

import re
from string import punctuation

from turbohtml import Element, Markdown, Node, Text

EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~"}
# What the writer would escape needlessly is hidden from it, as characters that Unicode reserves for
# such internal use: `snake\_case` and `49\.99` defeat a search.
INNER_UNDERSCORE, DECIMAL_POINT = "\ufdd0", "\ufdd5"
CELL_PIPE = "\ufdd3"  # within nested emphasis it would be escaped once for each level
EMPTY_LINE = "\ufdd4"  # a paragraph of it sets a table apart within a list's item
_MEANINGS = {
    INNER_UNDERSCORE: "_",
    DECIMAL_POINT: ".",
    CELL_PIPE: "|",
    EMPTY_LINE: "\xa0",
    "\r": "",
}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey them


def write(root: Element) -> str:
    markdown = harmless(root.to_markdown(_STYLE).replace(CELL_PIPE, r"\|"))
    return markdown + "\n" if markdown else ""


def harmless(text: str) -> str:
    for stand_in, meaning in _MEANINGS.items():
        text = text.replace(stand_in, meaning)
    return _CONTROLS.sub("\ufffd", text)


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
