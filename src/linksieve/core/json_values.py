"""Reading a stranger's JSON into values that every export can write."""

import json
import math
import re
from typing import TypeAlias

JsonValue: TypeAlias = "dict[str, JsonValue] | list[JsonValue] | str | int | float | None"

_LONGEST_INTEGER = 100  # digits; Python refuses to read one of over 4,300
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<half>\\ud[89a-f]..)", re.IGNORECASE)


def _float(text: str) -> float | str:
    """An unquoted product code such as 12E4567 is no number."""
    return number if math.isfinite(number := float(text)) else text


_DECODER = json.JSONDecoder(
    parse_float=_float,
    parse_int=lambda text: int(text) if len(text) <= _LONGEST_INTEGER else text,
    parse_constant=lambda _: None,
    strict=False,  # sites leave line breaks within strings
)


def read_json(text: str) -> JsonValue:
    """NaN and Infinity become null, and half of an emoji U+FFFD. Raises `ValueError`."""
    if _SURROGATE.search(text):
        text = _ESCAPE.sub(lambda escape: "\ufffd" if escape["half"] else escape[0], text)
    try:
        value: JsonValue = _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value
