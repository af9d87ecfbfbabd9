"""Reshaping a page's content wherever HTML says something that Markdown cannot.

What is left has only a few kinds of element, and the writer loses no text of any.
"""

import re
from typing import cast

from turbohtml import Element, Node, Text

from linksieve.core.parse.content.blocks import BLOCK_TAGS, BLOCKS, HEADINGS, SHIFTS, children
from linksieve.extensions.markdown import links, tables
from linksieve.extensions.markdown.writer import DECIMAL_POINT, EMPHASIS, INNER_UNDERSCORE

_OWN_BLOCKS = f"{HEADINGS}, p, pre, blockquote, hr, ul, ol, li, table, tr, th, td"
_EMPHASIS = ", ".join(EMPHASIS)
_MARKED = f"{_EMPHASIS}, a, code, sup, sub, q"
_SYNONYMS = {"tt": "code", "samp": "code", "kbd": "code", "del": "s", "strike": "s"}
_SYNONYMS |= {"xmp": "pre", "listing": "pre", "menu": "ul", "dir": "ul"}
_LINE_END, _WORD_END = "\ufdd1", "\ufdd2"  # characters that Unicode reserves for such use
_NESTING = "ul, ol, blockquote"
_DEEPEST = 8  # Markdown readers give up at 20 levels, of which a list takes two
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#.-]+)")
_INNER_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_OPENING_DECIMAL = re.compile(r"^(\s*[0-9]+)\.(?=[0-9])")
_NEEDS_TIDYING = (
    "contains(., '_') or contains(., '\xa0') or contains(., '\xad')"
    " or number(substring-before(., '.')) >= 0"
)
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


def tidy(root: Element, url: str, base: str, *, link_targets: bool = True) -> None:
    """Links are resolved against `base`."""
    for element in root.select(", ".join(_SYNONYMS)):
        element.tag = _SYNONYMS[element.tag]
    _tidy_headings(root)
    _tidy_code(root)
    links.tidy(root, url, base)
    _tidy_terms(root)
    _unmark_blocks(root)
    _tidy_lists(root)
    for table in reversed(root.select("table")):
        tables.tidy(table)
    _drop_other_tags(root)
    if not link_targets:
        links.drop_targets(root)
    _tidy_inline(root)
    _tidy_text(root)
    _tidy_breaks(root)
    _drop_blanks(root)


def _tidy_headings(root: Element) -> None:
    for tip in root.select(f":is({HEADINGS}) :is([role=tooltip], [class*=tooltiptext])"):
        if heading := tip.closest(HEADINGS):
            heading.insert_after(Element("p", children=[tip.extract()]))
    for heading in root.select(f":is({HEADINGS}):has(table, ul, ol, blockquote)"):
        heading.tag = "div"


def _tidy_code(root: Element) -> None:
    # Code has no tags, but 2<sup>31</sup> is not 231, and what is struck out does not hold.
    for marked in root.select(":is(pre, code) :is(sup, sub, s)"):
        texts = [
            node for node in marked.descendants if isinstance(node, Text) and node.data.strip()
        ]
        opening, closing = ("[-", "-]") if marked.tag == "s" else (SHIFTS[marked.tag], "")
        if texts:
            texts[0].data = re.sub(r"(?=\S)", opening, texts[0].data, count=1)
            texts[-1].data = re.sub(r"(?<=\S)(?=\s*$)", closing, texts[-1].data, count=1)
        marked.tag = "span"
    for block in root.select("pre:not(pre *)"):
        language = {"class": f"language-{name}"} if (name := _language(block)) else {}
        code = Element("code", language, [Text(_lines_of(block))])
        block.clear()
        block.attrs.pop("class", None)
        block.append(code)
        # Inline elements and headings would fold the block's lines into one.
        while wrapper := block.closest(f"code, {_EMPHASIS}, sup, sub, q, {HEADINGS}"):
            wrapper.tag = "div"
    # In Markdown a link can contain a code span, but a code span cannot contain a link.
    for link in root.select("code > a[href]:only-child"):
        if (span := cast("Element", link.parent)).text == link.text:
            span.wrap(Element("a", {"href": link.attr("href")}))


def _lines_of(block: Element) -> str:
    """A box starts and ends a line. In a row of boxes, such as a prompt and a command, a word."""
    for line_break in block.select("br"):
        line_break.replace_with(Text("\n"))
    for box in block.select(f":is({BLOCKS}), div[style*=flex] > *"):
        mark = _WORD_END if box.matches("td, th, div[style*=flex] > *") else _LINE_END
        box.insert_before(Text(mark))
        box.insert_after(Text(mark if box.text or box.tag != "div" else f"{mark}\n"))
    text = re.sub(rf"(?<=\S)(?<!{_LINE_END}){_WORD_END}+(?=[^\s{_LINE_END}])", " ", block.text)
    text = re.sub(rf"(?<=[^\n{_LINE_END}]){_LINE_END}++(?!\n)", "\n", text.replace(_WORD_END, ""))
    return text.replace(_LINE_END, "")


def _language(block: Element) -> str | None:
    nearby = [*block.select("code")[:1], block, block.parent, block.parent and block.parent.parent]
    for element in nearby:
        if isinstance(element, Element):
            declared = f"{element.attr('class')} lang-{element.attr('data-lang') or ''}"
            if (named := _LANGUAGE.search(declared)) and named[1] not in ("default", "none"):
                return named[1]
    return None


def _tidy_terms(root: Element) -> None:
    """Markdown has no definition lists: a term becomes a bold line above its definition."""
    for term in root.select("dt:has(+ dd, + dt):not(:has(p, div, pre))"):
        if term.text.strip() and not any(link.text == term.text for link in term.select("a")):
            term.strip_tags("em, i, b, strong, var")
            for line_break in term.select("br"):
                line_break.replace_with(Text(" "))
            term.wrap_children(Element("strong"))


def _tidy_lists(root: Element) -> None:
    for block in root.select("li:not(ul > *, ol > *), :is(ul, ol):not(:has(> li))"):
        block.tag = "div"
    depths: dict[Element, int] = {}
    for block in root.select(_NESTING):
        outer = cast("Element", block.parent).closest(_NESTING)
        depths[block] = depths.get(outer, 0) + 1 if outer else 1
    for block in (block for block, depth in depths.items() if depth > _DEEPEST):
        for element in (block, *(item for item in children(block) if item.tag == "li")):
            element.tag = "div"
    for numbered in root.select("ol:is([start], [reversed], [type], :has(> [value]))"):
        _keep_numbers(numbered)


def _keep_numbers(numbered: Element) -> None:
    """Markdown counts only upwards and in digits, but the text may refer to "step b"."""
    items = [item for item in children(numbered) if item.tag == "li"]
    step, style = -1 if numbered.matches("[reversed]") else 1, numbered.attr("type") or "1"
    numbers, number = [], _number(numbered.attr("start"), len(items) if step < 0 else 1)
    for item in items:
        numbers.append(number := _number(item.attrs.pop("value", None), number))
        number += step
    for name in ("reversed", "type", "start"):
        numbered.attrs.pop(name, None)
    first = numbers[0] if numbers else 1
    if style not in "aAiI" and first >= 0 and numbers == [*range(first, first + len(numbers))]:
        numbered.attrs["start"] = str(first)
        return
    numbered.tag = "ul"
    for item, number in zip(items, numbers, strict=True):
        opening = next(filter(lambda node: node.text.strip(), item), None)
        line = opening if isinstance(opening, Element) and opening.tag == "p" else item
        line.insert(0, Text(f"({_marker(number, style)}) "))


def _number(given: object, default: int) -> int:
    digits = re.fullmatch(r"\s*(-?[0-9]{1,8})\s*", str(given))
    return int(digits[1]) if digits else default


def _marker(number: int, style: str) -> str:
    marker = ""
    while number > 0 and style in "aA":
        number, letter = divmod(number - 1, 26)
        marker = chr(ord("a") + letter) + marker
    for value, letters in _ROMAN.items() if 0 < number < 4000 and style in "iI" else ():
        times, number = divmod(number, value)
        marker += letters * times
    return (marker.upper() if style.isupper() else marker) or str(number)


def _unmark_blocks(root: Element) -> None:
    """Marks cannot span blocks. Emphasis is then lost, but struck text stays struck."""
    for wrapper in root.select(f":is({_EMPHASIS}, sup, sub, q):has({BLOCKS})"):
        if wrapper.tag == "s":
            for text in [node for node in wrapper.descendants if isinstance(node, Text)]:
                if text.data.strip() and text.parent and not text.parent.closest("code"):
                    text.wrap(Element("s"))
        wrapper.tag = "div"


def _drop_other_tags(root: Element) -> None:
    """So that no block joins its neighbours, and an emphasis can see the text beside it."""
    for block in root.select(f":is({BLOCKS}):not({_OWN_BLOCKS}, div)"):
        block.tag = "div"
    root.strip_tags(f":not({BLOCKS}, {_MARKED}, img, br)")
    for comment in cast("list[Node]", root.xpath(".//comment()")):
        comment.extract()


def _tidy_inline(root: Element) -> None:
    root.strip_tags(":is(em, i) :is(em, i), :is(b, strong) :is(b, strong), s s")
    for line_break in reversed(root.select(f":is({_MARKED}) br")):
        _move_out_break(line_break)
    for marked in reversed(root.select(f":is({_MARKED}):not(pre *)")):
        if not marked.text.strip() and not marked.select_one("img"):
            marked.unwrap()
        else:
            _move_out_spaces(marked)
    root.normalize()


def _move_out_break(line_break: Element) -> None:
    """The marks around it close before it and open again after it. A link stays whole."""
    if line_break.closest("a, q"):
        line_break.replace_with(Text(" "))
    while isinstance(marked := line_break.parent, Element) and marked.matches(_MARKED):
        marked.insert_after(Element(marked.tag, children=list(line_break.next_siblings)))
        marked.insert_after(line_break.extract())


def _move_out_spaces(marked: Element) -> None:
    """Markdown's marks have to touch the text."""
    marked.normalize()
    for side, put in ((0, marked.insert_before), (-1, marked.insert_after)):
        if isinstance(edge := marked[side], Text) and edge.data[side].isspace():
            edge.data = edge.data.rstrip() if side else edge.data.lstrip()
            put(Text(" "))


def _tidy_text(root: Element) -> None:
    """Avoid what would defeat a text search: `\\_` in names, `&#160;` and soft hyphens."""
    for parent in root.xpath_iter(f"descendant-or-self::*[text()[{_NEEDS_TIDYING}]]"):
        if isinstance(parent, Element) and not parent.closest("pre"):
            for text in parent:
                if isinstance(text, Text):
                    plain = text.data.replace("\xa0", " ").replace("\xad", "")
                    plain = _OPENING_DECIMAL.sub(rf"\1{DECIMAL_POINT}", plain)
                    text.data = _INNER_UNDERSCORE.sub(INNER_UNDERSCORE, plain)


def _tidy_breaks(root: Element) -> None:
    """An empty line starts a paragraph, and a break at the edge of a block says nothing."""
    for line_break in root.select("br"):
        line = cast("Element", line_break.parent)
        for side in (line_break.previous_siblings, line_break.next_siblings):
            nearest = next((n for n in side if isinstance(n, Element) or n.text.strip()), None)
            if nearest is None or getattr(nearest, "tag", "") in (*BLOCK_TAGS, "br"):
                is_one_line = line.matches(f"td, th, {HEADINGS}")
                line.tag = "div" if line.tag == "p" else line.tag
                line_break.replace_with(Text("") if is_one_line else Element("p"))
                break


def _drop_blanks(root: Element) -> None:
    """Spacers, and blocks that had only icons, would leave stray backslashes and bullets."""
    blocks = f"p, div, li, table, {HEADINGS}"
    for blank in root.select(f":is({blocks}):not(:has(img, hr), ol > li)"):
        if not blank.text.strip():
            blank.replace_with(Element("p"))
