"""Splitting a page's Markdown at its headings, for an index that wants passages."""

import re
import secrets
from typing import NamedTuple
from urllib.parse import quote

from turbohtml import Element, Text

from linksieve.reports.export import html_to_markdown
from linksieve.reports.export.content.blocks import HEADINGS, opening_heading, size

# A heading inside a list, quote, table or the like starts no chunk, as that would cut it in two.
_SPLITTING = f":is({HEADINGS}):not(:is(li, blockquote, table, pre, a, {HEADINGS}) *)"


class Chunk(NamedTuple):
    headings: list[str]  # from the outermost to its own
    link: str
    markdown: str


class _Heading(NamedTuple):
    tag: str
    text: str
    link: str


def split(root: Element, url: str, base: str) -> list[Chunk]:
    """The chunks add up to the page's Markdown. `root` is modified."""
    anchors = {heading: _anchor_of(heading) for heading in root.select(HEADINGS)}
    html_to_markdown.tidy(root, url, base)
    headings = list(filter(size, root.select(_SPLITTING)))
    mark = f"cut{secrets.token_hex()}"
    for heading in headings:
        heading.insert_before(Element("p", children=[Text(mark)]))
    lead, *sections = re.split(rf"\n*{mark}\n*", html_to_markdown.write(root).rstrip("\n"))

    chunks = [Chunk([], url, f"{lead}\n")] if lead else []
    path: list[_Heading] = []
    above = ""
    for number, (heading, section) in enumerate(zip(headings, sections, strict=True), 1):
        path = [outer for outer in path if outer.tag < heading.tag]
        link = path[-1].link if path else url
        if (anchor := anchors.get(heading)) and "#" not in url:
            link = f"{url}#{quote(anchor, safe='/:@!$&=+,;?')}"
        path.append(_Heading(heading.tag, html_to_markdown.plain_text(heading), link))
        if "\n" not in section and number < len(headings) and headings[number].tag > heading.tag:
            above += f"{section}\n\n"  # a heading with no text of its own opens the next chunk
        else:
            chunks.append(Chunk([each.text for each in path], link, f"{above}{section}\n"))
            above = ""
    return chunks


def _anchor_of(heading: Element) -> str | None:
    """The id on a heading or in it, on an empty element before it, or on the section it opens."""
    before = heading.previous_siblings
    nearest = next((node for node in before if isinstance(node, Element) or size(node)), None)
    places = [heading, *heading.select("[id], a[name]")]
    for outer in heading.ancestors:
        if not isinstance(outer, Element) or opening_heading(outer) != heading:
            break
        places.append(outer)
    if isinstance(nearest, Element) and not size(nearest):
        places.insert(2, nearest)
    named = (each.attr("id") or (each.attr("name") if each.tag == "a" else "") for each in places)
    return next(filter(None, named), None)
