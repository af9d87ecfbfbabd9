"""Writing an HTML tree as Markdown, with no text lost and no scripts or control characters.

turbohtml does the writing. The tree is first reshaped wherever HTML says something that Markdown
cannot: a code block in a table, a link around a whole card, a cell that spans columns.
"""

import re
from copy import deepcopy

from turbohtml import Element, Markdown, Node, Text

from linksieve.core import urls
from linksieve.reports.export.content.blocks import HEADINGS

_ANCHOR_MARKS = " \t\n\xa0\u200b\ufe0e\ufe0f#¶§🔗⚓↩"
_ANCHOR_CLASS = re.compile(r"anchor|permalink|header-?link|hash-?link")
_TOGGLE = re.compile(r"(?:expand|collapse|toggle)(?: \w+)?|(?:show|read) (?:more|less)", re.I)
_GUTTER = "[class*=lineno], [class*=line-number], [class*=gutter], .ln, .lnt"
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#.-]+)")
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "tel:")
# An unclosed link is copied into every later paragraph, so a very long address is given once.
_LONG_ADDRESS = 2048
# Spans may multiply a table's cells by this much. Beyond it the table is written row by row.
_SPAN_GROWTH = 20
# Between letters an underscore needs no escape, and `snake\_case` defeats a search. It is
# hidden from the writer as a character that Unicode reserves for such internal use.
_INNER_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_STAND_IN = "\ufdd0"
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey them
_NEEDS_TIDYING = "contains(., '_') or contains(., '\xa0') or contains(., '\xad')"
# What is escaped only because it would start a block, which it cannot do within a cell.
_BLOCK_ESCAPE = re.compile(r"^(\d*)\\(?=[-+#>.)])")


def render(root: Element, url: str, base: str) -> str:
    """Markdown for `root`, which is changed on the way. Links are resolved against `base`."""
    tidy(root, url, base)
    return write(root)


def tidy(root: Element, url: str, base: str) -> None:
    _drop_controls(root)
    _tidy_code(root)
    _tidy_inline(root)
    _tidy_links(root, url, base if len(base) <= _LONG_ADDRESS else url)
    _tidy_terms(root)
    for table in reversed(root.select("table")):
        _tidy_table(table)
    _tidy_text(root)
    _drop_blanks(root)


def write(root: Element) -> str:
    """Markdown for a tidied tree."""
    markdown = _harmless(root.to_markdown(_STYLE))
    return markdown + "\n" if markdown else ""


def plain_text(element: Element) -> str:
    """An element of a tidied tree, on one line."""
    return _harmless(" ".join(_words(element)))


def _harmless(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace(_STAND_IN, "_").replace("\r", ""))


def _tidy_text(root: Element) -> None:
    """Avoid what would defeat a text search: `\\_` in names, `&#160;` and soft hyphens."""
    for parent in root.xpath_iter(f"descendant-or-self::*[text()[{_NEEDS_TIDYING}]]"):
        if isinstance(parent, Element) and not parent.closest("pre"):
            for text in parent:
                if isinstance(text, Text):
                    plain = text.data.replace("\xa0", " ").replace("\xad", "")
                    text.data = _INNER_UNDERSCORE.sub(_STAND_IN, plain)


def _drop_blanks(root: Element) -> None:
    """Spacers, and blocks that had only icons, would leave stray backslashes and bullets."""
    blocks = f"p, div, li, form, {HEADINGS}"
    for blank in root.select(f":is({blocks}):not(:has(img, hr), pre *, ol > li)"):
        if not blank.text.strip():
            blank.replace_with(Element("p"))


def _drop_controls(root: Element) -> None:
    for button in root.select("button"):
        # In an accordion the button is the question.
        heading = button.closest(f"{HEADINGS}, dt, th")
        is_heading = heading is not None and _words(heading) == _words(button)
        if len(_words(button)) > 3 or is_heading or button.matches("[role=tab], [aria-controls]"):
            button.insert_after(Text(" "))
        else:
            button.extract()
    for summary in root.select("summary"):
        if _TOGGLE.fullmatch(summary.text.strip()):
            summary.extract()
    for icon in root.select(":is(i, span)[aria-hidden=true]"):
        if len(icon.text.strip()) < 2 or icon.matches("[class*=icon], .katex-html"):
            icon.extract()
    for tip in root.select(f":is({HEADINGS}) :is([role=tooltip], [class*=tooltiptext])"):
        if heading := tip.closest(HEADINGS):
            heading.insert_after(Element("p", children=[tip.extract()]))
    root.remove("img[alt=logo i]")
    for choice in root.select("select"):
        options = (" ".join(_words(option)) for option in choice.select("option"))
        choice.replace_with(Text(f" {', '.join(options)} "))


def _tidy_code(root: Element) -> None:
    for gutter in root.select(_GUTTER):
        beside_code = gutter.matches("pre, pre *") or gutter.select_one("pre")
        if beside_code and "".join(_words(gutter)).isdigit():
            gutter.extract()
    for link in root.select("div > pre:first-child + a:last-child"):  # "Run", "Copy"
        if len(_words(link)) == 1 and link.previous_sibling and not link.next_sibling:
            link.extract()
    for block in root.select("pre"):
        if language := _language(block):
            for element in (block, *block.select("code")):
                element.attrs["class"] = f"language-{language}"
        # Inline elements and headings would fold the block's lines into one.
        while wrapper := block.closest(f"code, b, strong, i, em, s, del, sup, sub, {HEADINGS}"):
            wrapper.tag = "div"


def _language(block: Element) -> str | None:
    nearby = [*block.select("code")[:1], block, block.parent, block.parent and block.parent.parent]
    for element in nearby:
        if isinstance(element, Element):
            declared = f"{element.attr('class')} lang-{element.attr('data-lang') or ''}"
            if (named := _LANGUAGE.search(declared)) and named[1] not in ("default", "none"):
                return named[1]
    return None


def _tidy_inline(root: Element) -> None:
    for formula in root.select("math"):
        source = formula.select_one("annotation[encoding*=tex i]")
        if tex := (source.text if source else formula.attr("alttext")):
            formula.replace_with(Element("code", children=[Text(tex)]))
    root.strip_tags("span, font")  # so that an emphasis can see the text beside it
    for element in root.select("tt, samp"):
        element.tag = "code"
    # In Markdown a link can contain a code span, but a code span cannot contain a link.
    for link in root.select("code > a[href]:only-child:not(pre *)"):
        code = link.parent
        if isinstance(code, Element) and code.text == link.text:
            code.wrap(Element("a", {"href": link.attr("href")}))
    for wrapper in root.select(f":is(b, strong, i, em):has(p, div, ul, ol, table, {HEADINGS})"):
        wrapper.tag = "div"
    for emphasis in root.select(", ".join(_EMPHASIS)):
        if not emphasis.text.strip():  # its converter would swallow the space between two words
            emphasis.unwrap()
    root.strip_tags(":is(em, i) :is(em, i), :is(b, strong) :is(b, strong)")


def _tidy_links(root: Element, url: str, base: str) -> None:
    given: set[str] = set()
    anchors = f"{url.partition('#')[0]}#"

    def address(reference: str | None) -> str | None:
        target = urls.join(reference, base) if reference is not None else None
        if target is None or not target.startswith(_SCHEMES) or target in given:
            return None
        if len(target) > _LONG_ADDRESS:
            given.add(target)
        return target

    for media in root.select("iframe, video, audio, embed"):
        source = media.select_one("source[src]") or media
        label = Text(media.attr("title") or media.tag)
        link = Element("a", {"href": source.attr("src")}, [label])
        media.replace_with(link if address(source.attr("src")) else Text(""))
    for image in root.select("img"):
        alt = image.attr("alt") or ""
        shown = address(image.attr("src") or None)
        image.replace_with(Element("img", {"src": shown, "alt": alt}) if shown else Text(alt))
    for link in root.select("a"):
        href = link.attr("href")
        target = address(href) if href != "#" else None
        here = target is not None and target.startswith(anchors) and not urls.route_of(target)
        if _is_mark(link, here or (href is not None and target is None)):
            link.extract()
        elif target is None or (here and link.closest(HEADINGS)) or _is_blank(link):
            link.unwrap()
        else:
            _point(link, target)


def _is_blank(link: Element) -> bool:
    return not link.text.strip() and not link.select_one("img")


def _is_mark(link: Element, leads_nowhere: bool) -> bool:
    """Whether a link is only a heading's anchor or a script's switch."""
    if not leads_nowhere or _is_blank(link) or link.select_one("img"):
        return False
    text = link.text
    if (link.attr("href") or "").startswith("javascript:"):
        return not any(map(str.isalnum, text))
    heading = link.closest(HEADINGS)
    if heading and heading.text.strip() != text.strip():
        named = _ANCHOR_CLASS.search(link.attr("class") or "")
        if named and not any(map(str.isdigit, text)):
            return True
    return not text.strip(_ANCHOR_MARKS)


def _point(link: Element, target: str) -> None:
    """Make `link` a plain link to `target`. Around blocks, it moves to their heading."""
    if not link.select_one(f"{HEADINGS}, pre, table, ul, ol"):
        link.attrs["href"] = target
        link.attrs.pop("title", None)
        return
    if heading := link.select_one(HEADINGS):
        heading.wrap_children(Element("a", {"href": target}))
    else:
        link.append(Element("p", children=[Element("a", {"href": target}, [Text(target)])]))
    link.tag = "div"


def _tidy_terms(root: Element) -> None:
    """Markdown has no definition lists: a term becomes a bold line above its definition."""
    for term in root.select("dt:has(+ dd, + dt):not(:has(p, div, pre))"):
        if term.text.strip() and not any(link.text == term.text for link in term.select("a")):
            term.strip_tags("em, i, b, strong, var")
            for line_break in term.select("br"):
                line_break.replace_with(Text(" "))
            term.wrap_children(Element("strong"))


def _tidy_table(table: Element) -> None:
    """Keep a table that Markdown can express. Turn any other into blocks, in reading order."""
    rows = [_cells(row) for row in table.select("tr") if row.closest("table") == table]
    grid = _grid(rows)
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


def _is_layout(table: Element, grid: list[list[Element | None]]) -> bool:
    if table.matches("[role=presentation], [role=none]"):
        return True
    if table.select_one("th"):
        return False
    blocks = f"table, {HEADINGS}" + (", p, div, ul, pre" if len(grid) == 1 else "")
    return max(map(len, grid)) == 1 or table.select_one(blocks) is not None


def _label_cells(grid: list[list[Element | None]]) -> None:
    """Put its column's heading before each cell, since the columns are about to go."""
    head, *rows = grid
    if not rows or len(head) == 1 or not all(cell is None or cell.tag == "th" for cell in head):
        return
    for row in rows:
        for heading, cell in zip(head, row, strict=False):
            if heading and cell and (label := " ".join(_words(heading))[:100]):
                cell.insert(0, Text(" "))
                cell.insert(0, Element("strong", children=[Text(f"{label}:")]))


def _grid(rows: list[list[Element]]) -> list[list[Element | None]]:
    """Each cell in its column, with None where another spans. Empty if that is too large."""
    room = _SPAN_GROWTH * sum(map(len, rows))
    grid: list[list[Element | None]] = []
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


def _pipe_table(table: Element, _: str) -> str:
    grid = _grid([_cells(row) for row in table.select("tr")])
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


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row if isinstance(cell, Element) and cell.tag in ("td", "th")]


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,3})", cell.attr(name) or "")
    return max(int(digits[1]), 1) if digits else 1


def _words(element: Element) -> list[str]:
    return element.text.split()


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
    mark = _EMPHASIS[element.tag]
    return f"{mark}{text}{mark}" if opens and closes else _as_html(element, text)


def _can_delimit(inner: str, neighbour: Node | None, nearest: int) -> bool:
    """CommonMark's rule: no asterisk between punctuation within and a letter without."""
    if inner == "*" or (isinstance(neighbour, Element) and neighbour.tag in _EMPHASIS):
        return False
    outer = neighbour.text if neighbour is not None else ""
    return inner.isalnum() or not outer or not outer[nearest].isalnum()


_STYLE = Markdown(
    converters={"table": _pipe_table, "sup": _as_html, "sub": _as_html}
    | dict.fromkeys(_EMPHASIS, _emphasized)
)
