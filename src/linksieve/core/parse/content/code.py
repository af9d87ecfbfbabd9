"""Code blocks as they are shown: a line for each line, and no line numbers."""

import re

from turbohtml import Element, Text

from linksieve.core.parse.content import styles
from linksieve.core.parse.content.blocks import children

_GUTTERS = (
    "[class*=lineno], [class*=line-number], [class*=gutter], .ln, .lnt, "
    "pre :is([style*=user-select], [aria-hidden=true], ul, ol)"
)
_LINE = re.compile(r"(?:^|[\s_-])line(?:\s|$)")


def break_lines(body: Element) -> None:
    """Highlighters make each line a box, and may then leave out the line breaks."""
    blocks = body.select("pre, pre > code:only-child, pre > code:first-child")
    lines = [line for block in blocks for line in children(block) if _lacks_break(line)]
    for line in lines:
        line.insert_after(Text("\n"))


def _lacks_break(line: Element) -> bool:
    following = line.next_sibling
    if not isinstance(following, Element) or line.tag != "span" or following.tag != "span":
        return False
    is_alike = line.attr("class") == following.attr("class")
    if not is_alike or line.text.endswith("\n") or following.text.startswith("\n"):
        return False
    if line.select_one("br"):
        return False
    is_named = _LINE.search(line.attr("class") or "") or line.attr("data-line") is not None
    return bool(is_named) or styles.is_box(line)


def drop_line_numbers(body: Element) -> None:
    for gutter in body.select(_GUTTERS):
        is_beside_code = gutter.matches("pre, pre *") or gutter.select_one("pre")
        if is_beside_code and "".join(gutter.text.split()).isdigit():
            gutter.extract()
    for cell in body.select("td:first-child:has(+ td pre, + td code)"):
        numbers = " ".join(cell.stripped_strings).split()
        if len(numbers) > 1 and numbers == [str(n + 1) for n in range(len(numbers))]:
            cell.extract()
