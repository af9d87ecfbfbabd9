"""Reshaping a page's content wherever HTML says something that Markdown cannot.

What is left has only a few kinds of element, and the writer loses no text of any.
"""

import re

from turbohtml import Element, Node, Text

from linksieve.core.parse.content.blocks import BLOCK_TAGS, HEADINGS, children, plain_text
from linksieve.reports.markdown import links, tables
from linksieve.reports.markdown.writer import EMPHASIS, INNER_UNDERSCORE

_OWN_BLOCKS = f"{HEADINGS}, p, pre, blockquote, hr, ul, ol, li, table, caption, tr, th, td"
_BLOCKS = ", ".join(sorted(BLOCK_TAGS))
_EMPHASIS = ", ".join(EMPHASIS)
_INLINE = f"{_EMPHASIS}, a, img, code, sup, sub, br, q"
_SYNONYMS = {"tt": "code", "samp": "code", "kbd": "code", "del": "s", "strike": "s"}
_SYNONYMS |= {"xmp": "pre", "listing": "pre", "menu": "ul", "dir": "ul"}
_NESTING = "ul, ol, blockquote"
_DEEPEST = 8  # Markdown readers give up at 20 levels, of which a list takes two
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#.-]+)")
_INNER_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_NEEDS_TIDYING = "contains(., '_') or contains(., '\xa0') or contains(., '\xad')"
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
    for table in reversed(root.select("table")):
        tables.tidy(table)
    _tidy_lists(root)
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


def _tidy_code(root: Element) -> None:
    for block in root.select("pre"):
        if language := _language(block):
            for element in (block, *block.select("code")):
                element.attrs["class"] = f"language-{language}"
        # Inline elements and headings would fold the block's lines into one.
        while wrapper := block.closest(f"code, {_EMPHASIS}, sup, sub, q, {HEADINGS}"):
            wrapper.tag = "div"
    # Code has no tags, and 2<sup>31</sup> is not 231.
    for shifted in root.select(":is(pre, code) :is(sup, sub)"):
        shifted.replace_with(Text(plain_text(shifted)))
    # In Markdown a link can contain a code span, but a code span cannot contain a link.
    for link in root.select("code > a[href]:only-child:not(pre *)"):
        code = link.parent
        if isinstance(code, Element) and code.text == link.text:
            code.wrap(Element("a", {"href": link.attr("href")}))
    for struck in root.select("code > s:only-child:not(pre *)"):
        if isinstance(code := struck.parent, Element) and code.text == struck.text:
            code.wrap(Element("s"))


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
    depths: dict[Node | None, int] = {None: 0}
    for block in root.select(_NESTING):
        depths[block] = depths.get(block.parent and block.parent.closest(_NESTING), 0) + 1
    for block, depth in depths.items():
        if depth > _DEEPEST and isinstance(block, Element):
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


def _drop_other_tags(root: Element) -> None:
    """So that no block joins its neighbours, and an emphasis can see the text beside it."""
    for wrapper in root.select(f":is({_EMPHASIS}, sup, sub, q):has({_BLOCKS})"):
        if wrapper.tag == "s":
            for text in [node for node in wrapper.descendants if isinstance(node, Text)]:
                text.wrap(Element("s"))
        wrapper.tag = "div"
    for block in root.select(f":is({_BLOCKS}):not({_OWN_BLOCKS}, div, thead, tbody, tfoot)"):
        block.tag = "div"
    root.strip_tags(f":not({_BLOCKS}, {_INLINE})")
    for comment in root.xpath(".//comment()"):  # type: ignore[union-attr]
        comment.extract()  # type: ignore[union-attr]


def _tidy_inline(root: Element) -> None:
    root.strip_tags(":is(em, i) :is(em, i), :is(b, strong) :is(b, strong), s s")
    for marked in reversed(root.select(f"{_EMPHASIS}, sup, sub, code:not(pre *)")):
        if not marked.text.strip():  # its converter would swallow the space between two words
            marked.unwrap()
        else:
            _move_out_edges(marked)
    root.normalize()


def _move_out_edges(marked: Element) -> None:
    """Markdown's marks have to touch the text, and a line break within them is lost."""
    for side, put in ((0, marked.insert_before), (-1, marked.insert_after)):
        while (edge := marked[side]) is not None and not edge.text.strip():
            if isinstance(edge, Element) and edge.tag != "br":
                break
            put(edge.extract())
        if isinstance(edge, Text) and edge.data[side].isspace():
            edge.data = edge.data.rstrip() if side else edge.data.lstrip()
            put(Text(" "))


def _tidy_text(root: Element) -> None:
    """Avoid what would defeat a text search: `\\_` in names, `&#160;` and soft hyphens."""
    for parent in root.xpath_iter(f"descendant-or-self::*[text()[{_NEEDS_TIDYING}]]"):
        if isinstance(parent, Element) and not parent.closest("pre"):
            for text in parent:
                if isinstance(text, Text):
                    plain = text.data.replace("\xa0", " ").replace("\xad", "")
                    text.data = _INNER_UNDERSCORE.sub(INNER_UNDERSCORE, plain)


def _tidy_breaks(root: Element) -> None:
    """An empty line starts a paragraph, and a break at the edge of a block says nothing."""
    for line_break in root.select(":is(p, div, li, blockquote, body) > br:not(pre *)"):
        for side in (line_break.previous_siblings, line_break.next_siblings):
            nearest = next((n for n in side if isinstance(n, Element) or n.text.strip()), None)
            if nearest is None or getattr(nearest, "tag", "") in (*BLOCK_TAGS, "br"):
                if isinstance(line := line_break.parent, Element) and line.tag == "p":
                    line.tag = "div"
                line_break.replace_with(Element("p"))
                break


def _drop_blanks(root: Element) -> None:
    """Spacers, and blocks that had only icons, would leave stray backslashes and bullets."""
    blocks = f"p, div, li, form, {HEADINGS}"
    for blank in root.select(f":is({blocks}):not(:has(img, hr), pre *, ol > li)"):
        if not blank.text.strip():
            blank.replace_with(Element("p"))
