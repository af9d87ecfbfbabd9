"""Answers of a bounded size. Whatever is left out, an answer says how to get it, or how much."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from linksieve.core.errors import InputError
from linksieve.core.text import json_text

Answer = dict[str, Any]

LONGEST = 16_000  # characters of a page's text, or of a list's rows: about 4,000 tokens
_LONGEST_VALUE, _LONGEST_LIST = 1000, 10


def rows(name: str, found: Iterable[object], offset: int, limit: int) -> Answer:
    """`next_offset` is None on the last page."""
    page: list[object] = []
    room = LONGEST
    for row in islice(found, offset, None):
        room -= len(json_text(row := bounded(row)))
        if len(page) == limit or (page and room < 0):
            return {name: page, "next_offset": offset + len(page)}
        page.append(row)
    return {name: page, "next_offset": None}


def text(markdown: str, offset: int) -> Answer:
    """A part ends with a paragraph or a line, where it can."""
    if offset > len(markdown):
        raise InputError(f"offset is past the end: the text has {len(markdown):,} characters")
    part = markdown[offset : offset + LONGEST]
    if is_cut := offset + LONGEST < len(markdown):
        ends = (part.rfind(end, LONGEST // 2) + 1 for end in ("\n\n", "\n", " "))
        part = part[: next(filter(None, ends), LONGEST)]
    following = offset + len(part) if is_cut else None
    return {"markdown": part, "characters": len(markdown), "next_offset": following}


def summary(whole: str) -> str:
    over = len(whole) - LONGEST
    return f"{whole[:LONGEST]}… and {over:,} more characters" if over > 0 else whole


def bounded(value: object) -> Any:
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_VALUE else f"{value[:_LONGEST_VALUE]}…"
    if isinstance(value, Mapping):
        return {name: bounded(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        more = [f"and {len(value) - _LONGEST_LIST:,} more"] * (len(value) > _LONGEST_LIST)
        return [*map(bounded, value[:_LONGEST_LIST]), *more]
    return value
