"""The regular expression for a set of URLs, which leaves room for next week's."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from linksieve.core import urls
from linksieve.extensions.learn.patterns import escape
from linksieve.reports.sequences import common_prefix, grouped

_PATH_PART = re.compile(r"[^/]+")
_QUERY_PART = re.compile(r"(?<==)[^&;]*")
_PARAMETER = re.compile(r"[?&;]([^=&;]*)")
_TOKEN = re.compile(r"(?:[^\W\d_]|%..)+|\d+|.")
_HOLE = "\0"
_MOST_NAMED = 10  # alternatives for one part
FEWEST_FOR_AFFIX = 5  # different parts, that begin or end alike


class UrlShape(NamedTuple):
    """A URL's path segments and parameter values, and all that stands between them."""

    frame: str
    parts: tuple[str, ...]
    segments: int  # the parts that are in the path

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset(_PARAMETER.findall(self.frame))

    @property
    def folder(self) -> tuple[str, ...]:
        """The words that lead to its last segment. Those with a digit may be a date or an id."""
        leading = self.parts[: max(self.segments - (not self.parameters), 0)]
        return self.frame, *("" if re.search(r"\d", part) else part for part in leading)


@lru_cache(maxsize=8192)
def shape_of(url: str) -> UrlShape:
    origin = urls.origin_of(url)
    path, mark, query = url.removeprefix(origin).partition("?")
    segments = _PATH_PART.findall(path)
    frame = f"{origin}{_PATH_PART.sub(_HOLE, path)}{mark}{_QUERY_PART.sub(_HOLE, query)}"
    return UrlShape(frame, (*segments, *_QUERY_PART.findall(query)), len(segments))


def pattern_for(wanted: Collection[str], unwanted: Collection[str], ending: str = "") -> str:
    """It matches all that are wanted, and as few of the others as the wanted ones allow."""
    by_frame = grouped(map(shape_of, sorted(wanted)), lambda shape: shape.frame)
    others = list(map(shape_of, unwanted))
    patterns = [
        _of_frame(shapes, [other.parts for other in others if other.frame == frame])
        for frame, shapes in sorted(by_frame.items())
    ]
    origin = escape(urls.origin_of(min(wanted)))
    if len(patterns) > 1 and all(pattern.startswith(f"{origin}/") for pattern in patterns):
        return f"^{origin}({'|'.join(each.removeprefix(origin) for each in patterns)}){ending}$"
    return "|".join(f"^{pattern}{ending}$" for pattern in patterns)


def _of_frame(shapes: Sequence[UrlShape], unwanted: Sequence[Sequence[str]]) -> str:
    """Each part begins as wide as it may be, and is narrowed where that keeps a URL out."""
    columns = [sorted(set(column)) for column in zip(*(s.parts for s in shapes), strict=True)]
    last, segments = len(columns) - 1, shapes[0].segments
    choices = [
        _choices(column, "[^/?]" if at < segments else "[^&;]", may_name=at < last)
        for at, column in enumerate(columns)
    ]
    chosen = [each[0] for each in choices]

    def let_in(parts: Sequence[str]) -> int:
        return sum(all(map(re.fullmatch, parts, other)) for other in unwanted)

    for at, each in enumerate(choices):
        chosen[at] = min(each, key=lambda choice: let_in([*chosen[:at], choice, *chosen[at + 1 :]]))
    between = escape(shapes[0].frame).split(_HOLE)
    return "".join(fixed + part for fixed, part in zip(between, [*chosen, ""], strict=True))


def _choices(values: Sequence[str], character: str, *, may_name: bool) -> list[str]:
    """From the widest on."""
    named = escape(values[0]) if len(values) == 1 else f"({'|'.join(map(escape, values))})"
    if all(map(str.isdecimal, values)):
        return [r"\d+"]
    if len(values) == 1:
        return [named]
    anything = character + ("+" if all(values) else "*")
    choices = [anything]
    if len(values) >= FEWEST_FOR_AFFIX:
        tokens = [
            [r"\d+" if t.isdecimal() else escape(t) for t in _TOKEN.findall(v)] for v in values
        ]
        start = common_prefix(tokens)
        end = common_prefix([each[len(start) :][::-1] for each in tokens])[::-1]
        lengths = {len(each) - len(start) - len(end) for each in tokens}
        middle = "" if lengths == {0} else character + ("*" if 0 in lengths else "+")
        choices.append("".join([*start, middle, *end]))
    return [*choices, named] if may_name and len(values) <= _MOST_NAMED else choices
