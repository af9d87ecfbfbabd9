"""Where on a page an example's value is: in its data, an element, a text or an attribute."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Node, Text

from linksieve.core.json_values import JsonValue
from linksieve.core.parse.json_ld import JsonObject, members, types_of
from linksieve.core.text import json_text
from linksieve.extensions.extract.fields import ValueSpec
from linksieve.extensions.extract.queries import Match, as_text
from linksieve.extensions.extract.selectors import Selector, SelectorError
from linksieve.extensions.extract.structured import Nodes
from linksieve.reports.selectors.locators import literal
from linksieve.reports.selectors.template import PLAIN_NAME, UNSEEN, Unit, children_of, outwards
from linksieve.reports.selectors.values import folded, shown_text

NEXT_TEXT = "following-sibling::text()[1]"

_LONGEST_LINE = 400  # beside the value, if that is only a part of it
_DEEPEST_PATH = 4
_MOST_JSON_VALUES = 100_000
_NUMBER = re.compile(r"\d+(?:[.,'’\xa0\u202f]\d+| \d{3}(?!\d))*")
_NOT_VALUES = ("class", "id", "style")
_JSON_SCRIPTS = "script[type='application/json' i][id]"


@dataclass(frozen=True, eq=False)
class Wanted:
    """A value, and the prefix of the field that is to give it."""

    value: JsonValue
    prefix: str = ""
    element: Element | None = None  # that has it, if that is known

    @cached_property
    def spec(self) -> ValueSpec:
        return ValueSpec.parse(f"{self.prefix}.")

    @cached_property
    def first(self) -> JsonValue:
        return next(members([self.value]), None)

    @cached_property
    def text(self) -> str:
        return shown_text(as_text(self.first), self.spec.kind)

    def compared(self, value: JsonValue) -> str:
        """Markup is compared by its text, since a new template changes it."""
        if self.spec.kind in ("markup", "markdown") and isinstance(value, str):
            value = shown_text(value, self.spec.kind)
        return folded(value)


class Place(NamedTuple):
    element: Element | None
    # From the element to the text, as a step of XPath. Without an element, the whole selector.
    step: str
    line: str = ""
    span: tuple[int, int] | None = None  # of the value, if it is only a part of the line
    rank: int = 0  # among the paths into the page's data, which begin at its outer objects

    @property
    def is_visible(self) -> bool:
        return bool(self.element and not self.step.startswith("@") and self.element.closest("body"))


def places_of(wanted: Wanted, unit: Unit) -> list[Place]:
    paths = dict.fromkeys(path for path, value in data_in(unit) if _gives(value, wanted, unit))
    found = [Place(None, path, rank=rank) for rank, path in enumerate(paths)]
    if isinstance(root := wanted.element or unit.root, Node):
        for written in _spellings(wanted, unit, root):
            found += _in_text(written, root)
        found += _in_attributes(wanted, unit, root)
    # Case is ignored for what a style sheet shows in capitals, and not for a slug in a link.
    words = wanted.text.split()[:1] if not wanted.spec.kind else []
    verbatim = [p for p in found if not p.element or all(word in p.line for word in words)]
    return list(dict.fromkeys(verbatim if any(p.is_visible for p in verbatim) else found))


def data_in(unit: Unit) -> Iterator[tuple[str, JsonValue]]:
    """Each value of its structured data and its JSON, after the selector that leads there."""
    for form, data in json_in(unit):
        for path, value in islice(json_paths(data), _MOST_JSON_VALUES):
            if not isinstance(value, dict | list):
                yield form.format(path or "@"), value
    if not unit.is_row:
        for nodes in (unit.page.structured.json_ld, unit.page.structured.microdata):
            for node in nodes.all:
                for name in types_of(node)[:1]:
                    yield from _properties(nodes, node, f"jsonld:{name}", _DEEPEST_PATH)


def json_in(unit: Unit) -> Iterator[tuple[str, JsonValue]]:
    """Each JSON text, after the form of a selector with a path into it."""
    page = unit.page
    if not isinstance(unit.root, Node):
        yield "json:{}", unit.root
    elif not unit.is_row:
        sources = {page.response_json: "json:{}"} if page.response_json else {}
        for script in page.tree.select(_JSON_SCRIPTS):
            if PLAIN_NAME.fullmatch(name := script.attr("id") or ""):
                sources[script] = f"script#{name}::json({{}})"
        for source, form in sources.items():
            with suppress(SelectorError):  # then it has no value to offer
                yield form, page.json_in(source)


def json_paths(data: JsonValue) -> Iterator[tuple[str, JsonValue]]:
    """In JMESPath, the outer values first."""
    found: list[tuple[str, JsonValue]] = [("", data)]
    for path, value in found:
        yield path, value
        if isinstance(value, list):
            found += ((f"{path}[{at}]", each) for at, each in enumerate(value))
        for key, each in value.items() if isinstance(value, dict) else ():
            name = key if key.isascii() and key.isidentifier() else json_text(key)
            found.append((f"{path}.{name}" if path else name, each))


def _properties(
    nodes: Nodes, node: JsonObject, path: str, room: int
) -> Iterator[tuple[str, JsonValue]]:
    for key in filter(PLAIN_NAME.fullmatch, node) if room else ():
        value = nodes.resolved(next(members([node[key]]), None))
        if isinstance(value, dict):
            yield from _properties(nodes, value, f"{path}.{key}", room - 1)
        elif value is not None:
            yield f"{path}.{key}", value


def _gives(match: Match, wanted: Wanted, unit: Unit) -> bool:
    if wanted.spec.kind == "date" and wanted.text[2:4] not in as_text(match):
        return False  # it lacks the year, and reading a date is slow
    if wanted.spec.kind in ("markup", "markdown"):
        return folded(shown_text(as_text(match), "markup")) == folded(wanted.text)
    try:
        return folded(wanted.spec.converted(match, unit.page)) == folded(wanted.first)
    except SelectorError:
        return False


def _spellings(wanted: Wanted, unit: Unit, root: Node) -> list[str]:
    """How the page's text may write the value."""
    if wanted.spec.kind not in ("number", "date"):
        return [] if wanted.spec.kind == "url" else [wanted.text]
    texts = [text for text in root.stripped_strings if len(text) < _LONGEST_LINE]
    if wanted.spec.kind == "number":
        texts = [number for text in texts for number in _NUMBER.findall(text)]
        texts = [f"-{text}" for text in texts] if wanted.text.startswith("-") else texts
    return [text for text in dict.fromkeys(texts) if _gives(text, wanted, unit)]


def _in_text(written: str, root: Node) -> Iterator[Place]:
    key, within = folded(written), _as_pattern(written)
    holders = [root] if isinstance(root, Element) else [*root.select("title, body")]
    holders = [each for each in holders if key and key in folded(each.text)]
    for element in holders:
        inner = [each for each in children_of(element) if key in folded(each.text)]
        holders += inner
        if len(element.text) > 20 * (len(written) + _LONGEST_LINE) and inner:
            continue
        line = as_text(element)
        if folded(line) == key or not inner:
            yield from _in_line(Place(element, "", line), key, within)
        own = [node for node in element if isinstance(node, Text) and node.data.strip()]
        for node in own if children_of(element) else ():
            yield from _in_line(Place(element, "text()", node.data.strip()), key, within)
            if isinstance(before := node.previous_sibling, Element) and before.tag != "br":
                yield from _in_line(Place(before, NEXT_TEXT, node.data.strip()), key, within)


def _in_attributes(wanted: Wanted, unit: Unit, root: Node) -> Iterator[Place]:
    within, is_text, key = _as_pattern(wanted.text), not wanted.spec.kind, folded(wanted.text)
    # Most of a page's attributes are passed over without a look.
    start = wanted.text.split()[0] if is_text and wanted.text.strip() else ""
    for element in Selector.parse(
        f"descendant-or-self::*[@*[contains(., {literal(start)})]]"
    ).elements(root):
        for name in element.attrs:
            value = element.attr(name) or ""
            if name in _NOT_VALUES or not value or not PLAIN_NAME.fullmatch(name):
                continue
            place, is_short = Place(element, f"@{name}", value.strip()), len(value) < _LONGEST_LINE
            if is_text:
                found = list(_in_line(place, key, within))
            else:
                found = [place] if is_short and _gives(value, wanted, unit) else []
            if found and not any(each.tag in UNSEEN[:-1] for each in outwards(element)):
                yield from found


def _in_line(place: Place, key: str, within: re.Pattern[str]) -> Iterator[Place]:
    if folded(place.line) == key:
        yield place
    elif len(place.line) < _LONGEST_LINE + 2 * len(key):
        yield from (place._replace(span=found.span()) for found in within.finditer(place.line))


def _as_pattern(written: str) -> re.Pattern[str]:
    """Not within a longer word or number. Chinese and Japanese have no spaces to go by."""
    text = written.strip()[: 4 * _LONGEST_LINE] or "\0"
    letter = r"[^\W\d_\u0e00-\U0010ffff]"
    start = r"(?<!\d)(?<!\d[.,])" if text[0].isdigit() else f"(?<!{letter}(?={letter}))"
    end = r"(?![.,]?\d)" if text[-1].isdigit() else f"(?!(?<={letter}){letter})"
    return re.compile(start + r"\s*".join(map(re.escape, text.split())) + end, re.IGNORECASE)
