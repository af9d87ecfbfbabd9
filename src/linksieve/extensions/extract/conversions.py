"""From a match to a field's value, by the field's prefix."""

import math
import re
from copy import deepcopy

from turbohtml import Element, Node, Text

from linksieve.core import urls
from linksieve.core.json_values import JsonValue
from linksieve.core.parse.markup import parse
from linksieve.extensions.extract.dates import date_in
from linksieve.extensions.extract.numbers import number_in
from linksieve.extensions.extract.queries import FieldPage, Match, as_text
from linksieve.extensions.extract.selectors import SelectorError, text_of

_DEEPEST = 50  # levels of a JSON value; the writers of JSON and XML recurse
_TEXTS = (str, Node)
_ADDRESSES = ("href", "src")


def plain(match: Match) -> JsonValue:
    return text_of(match) if isinstance(match, _TEXTS) else _writable(match, _DEEPEST)


def _writable(value: JsonValue, room: int) -> JsonValue:
    if not room:
        raise SelectorError(f"the value is nested over {_DEEPEST} levels deep")
    if isinstance(value, dict):
        return {key: _writable(each, room - 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_writable(each, room - 1) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def address(match: Match, page: FieldPage) -> str | None:
    """To follow. A link or an image stands for its address."""
    if isinstance(match, Element):
        match = next(filter(None, map(match.attr, _ADDRESSES)), None)
    return urls.resolve(match, page.base) if isinstance(match, str) and match.strip() else None


def number(match: Match, language: str | None, *, is_data: bool) -> JsonValue:
    if isinstance(match, bool | dict | list):
        return None
    if isinstance(match, int | float):
        return plain(match)
    if isinstance(match, Element) and match.select_one("sup"):
        for raised in (match := deepcopy(match)).select("sup"):  # cents, as in 12⁹⁹
            raised.insert_before(Text("." if re.fullmatch(r"\d\d", raised.text) else " "))
        match = re.sub(r"(?<=\d)[.,]? ?\.(?=\d\d(?!\d))", "٫", text_of(match))
    return number_in(as_text(match), language, is_data=is_data)


def date(match: Match, language: str | None) -> JsonValue:
    """An element's `datetime` is read before its text, which may say "yesterday"."""
    if isinstance(match, Element):
        marked = match if match.attr("datetime") else match.select_one("[datetime]")
        match = (marked and marked.attr("datetime")) or match
    return date_in(as_text(match), language)


def markdown(match: Match, page: FieldPage) -> str:
    """Text from JSON or an attribute is read as HTML."""
    from linksieve.core.parse.content.visible import visible_body  # slow to import
    from linksieve.extensions.markdown import tidying, writer

    html = match.html if isinstance(match, Node) else as_text(match)
    if isinstance(match, Element) and match.tag in ("tr", "tbody", "thead", "tfoot"):
        html = f"<table>{html}</table>"
    elif isinstance(match, Element) and match.tag in ("li", "dd"):
        html = match.inner_html
    tidying.tidy(body := visible_body(parse(html)), page.url, page.base)
    return writer.write(body).rstrip("\n")
