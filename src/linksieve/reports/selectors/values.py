"""Comparing values as a person would, who has typed or pasted one."""

import re
import unicodedata
from enum import Enum, auto

from linksieve.core.json_values import JsonValue
from linksieve.core.parse.markup import parse
from linksieve.core.text import json_text

_LONGEST_FIGURE = 40  # characters of a price, with the words around it
_TYPED_AS = str.maketrans("‘’“”–—−", "''\"\"---", "\xad\u200b\u200e\u200f")


class Shape(Enum):
    MONEY = auto()
    NUMBER = auto()
    TEXT = auto()


def folded(value: JsonValue) -> str:
    """Without spaces, case or typography: a style sheet may show capitals, and a line may wrap."""
    if isinstance(value, list):
        return "\n".join(map(folded, value))
    if not isinstance(value, str):
        return json_text(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = value if value.isascii() else unicodedata.normalize("NFKC", value).translate(_TYPED_AS)
    return "".join(text.casefold().split())


def shown_text(value: str, kind: str | None) -> str:
    """What a reader sees of a value of this kind."""
    if kind == "markdown":
        from markdown_it import MarkdownIt

        value = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(value)
    return parse(value).text if kind in ("markdown", "markup") else value


def shape_of_text(text: str) -> Shape:
    start = text[:_LONGEST_FIGURE]
    digits = sum(map(str.isdigit, start))
    if digits and start == text and [*map(unicodedata.category, text)].count("Sc") == 1:
        return Shape.MONEY
    return Shape.NUMBER if digits and digits >= sum(map(str.isalpha, start)) - 1 else Shape.TEXT


def words_in(name: str) -> list[str]:
    """Of a field's name, a label or a class."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
