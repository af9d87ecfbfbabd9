"""A change as a list of details, which the terminal, CSV and HTML each lay out in their way."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from linksieve.core.text import counted
from linksieve.reports.graph.diff import Change


class Detail(NamedTuple):
    """`old` and `new` are values, or lists of what went and what came."""

    field: str
    old: Any = None
    new: Any = None
    is_news: bool = False  # it has only `new`, which is no value of a field

    @property
    def is_listing(self) -> bool:
        return isinstance(self.old, list)


def details_of(change: Change) -> Iterator[Detail]:
    if change.kind == "template":
        pages = f"{counted(change.pages, 'page')}, such as {' and '.join(change.examples[:2])}"
        yield _news("edited on", pages)
        if change.lines:
            yield _lines("content", change.lines)
    yield from _fields(change.changes, change.lines)
    if change.moved_to:
        yield _news("moved to", change.moved_to)
        for detail in _fields(change.target_changes, change.lines):
            yield detail._replace(field=f"{detail.field} there")
    yield from (_news("linked from", url) for url in change.referrers)
    for word, findings in (("new", change.new_findings), ("mended", change.mended_findings)):
        for finding in findings:
            where = "" if finding.url == change.url else f"{finding.url}: "
            yield _news(f"{word} {finding.severity} {finding.kind}:", where + finding.detail)


def shown(value: object) -> str:
    return "(none)" if value is None else str(value) or "(empty)"


def _fields(changes: Mapping[str, tuple[Any, Any]], lines: list[str]) -> Iterator[Detail]:
    for name, (old, new) in changes.items():
        if name == "content":
            yield _lines(name, lines) if lines else _news("content:", "the text differs")
        elif name == "robots":
            yield _news("by", new)
        elif name in ("hreflang", "structured_data"):
            yield Detail(name, [v for v in old if v not in new], [v for v in new if v not in old])
        else:
            yield Detail(name, old, new)


def _lines(field: str, lines: list[str]) -> Detail:
    went, came = ([line[2:] for line in lines if line[0] == sign] for sign in "-+")
    return Detail(field, went, came)


def _news(field: str, text: str) -> Detail:
    return Detail(field, new=text, is_news=True)
