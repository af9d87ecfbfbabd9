"""Code blocks as they are shown: a line for each line, and no line numbers."""

import re
from collections import defaultdict
from typing import cast

from turbohtml import Element, Text

from linksieve.core.parse.content import blocks, styles

_GUTTERS = (
    "[class*=lineno], [class*=line-number], [class*=gutter], .ln, .lnt, "
    "pre :is([style*=user-select], [aria-hidden=true], ul, ol)"
)
_NOT_IN_CODE = "pre, p, ul, ol, table"
_KEEPS_LINES = re.compile(r"white-space\s*:\s*(?:pre|break-spaces)")
_LINE = re.compile(r"(?:^|\s)(?:code-|token-|ec-)?line(?:\s|$)")


def mark_blocks(body: Element) -> None:
    """Code of several lines is not always in a <pre>."""
    for code in body.select(
        f":is(code, [style*=white-space]):not(pre, pre *, :has({_NOT_IN_CODE}))"
    ):
        has_lines = "\n" in code.text.strip() and _KEEPS_LINES.search(code.attr("style") or "")
        if code.tag == "code" and (has_lines or code.select_one("br")):
            if not blocks.is_in_sentence(code):
                code.wrap(Element("pre"))
        elif has_lines:
            for text in [node for node in code.descendants if isinstance(node, Text)]:
                lines = text.data.split("\n")
                text.replace_with(*[n for line in lines for n in (Element("br"), Text(line))][1:])


def mark_lines(body: Element) -> None:
    """Highlighters make each line a box, and may then leave out the line breaks."""
    kinds: defaultdict[tuple[str | None, ...], list[Element]] = defaultdict(list)
    for span in body.select("pre span:is([class], [style], [data-line], [style] > *)"):
        outer = cast("Element", span.parent)
        kinds[span.attr("class"), span.attr("style"), outer.attr("style")].append(span)
    for line in [span for spans in kinds.values() if _is_line(spans[0]) for span in spans]:
        line.tag = "div"


def _is_line(span: Element) -> bool:
    """The parts of a line may be boxes too, in a row."""
    is_named = _LINE.search(span.attr("class") or "") or span.attr("data-line") is not None
    is_in_row = span.matches(":is(span, div)[style*=flex] > *")
    return not is_in_row and (bool(is_named) or styles.is_box(span))


def drop_line_numbers(body: Element) -> None:
    for gutter in body.select(_GUTTERS):
        is_beside_code = gutter.matches("pre, pre *") or gutter.select_one("pre")
        if is_beside_code and "".join(gutter.text.split()).isdigit():
            gutter.extract()
    for cell in body.select("td:first-child:has(+ td pre, + td code)"):
        numbers = " ".join(cell.stripped_strings).split()
        if len(numbers) > 1 and numbers == [str(n + 1) for n in range(len(numbers))]:
            cell.extract()
