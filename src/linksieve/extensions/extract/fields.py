"""A rule's fields: reading them as people write them, and filling them from a page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import xxhash
from turbohtml import Node

from linksieve.core import urls
from linksieve.core.json_values import JsonValue
from linksieve.core.store.items import RULE
from linksieve.extensions.extract import conversions, numbers
from linksieve.extensions.extract.queries import (
    NOT_CSS,
    FieldPage,
    JsonPath,
    Match,
    Query,
    as_text,
    each_of,
)
from linksieve.extensions.extract.selectors import SelectorError

Item: TypeAlias = dict[str, JsonValue]

_PREFIXES = re.compile(
    rf"""\s*(?P<all>all:)?\s*
    (?:(?P<kind>markup|url|markdown|number|date)(?:\((?P<language>[\w-]+)\))?{NOT_CSS})?
    (?P<rest>.*)""",
    re.DOTALL | re.VERBOSE,
)
_OWN_KEYS = {"url": "its page's 'url'", RULE: f"the name of its rule in '{RULE}'"}


@dataclass(frozen=True)
class ValueSpec:
    query: Query
    kind: str | None = None
    language: str | None = None
    all_matches: bool = False

    @classmethod
    def parse(cls, written: str) -> Self:
        parts = _PREFIXES.fullmatch(written)
        assert parts is not None
        kind, language = parts["kind"], parts["language"]
        if language and not (kind in ("number", "date") and numbers.knows(language)):
            raise SelectorError(f"{kind}({language}): is unknown; write as in number(de):")
        return cls(Query.parse(parts["rest"]), kind, language, bool(parts["all"]))

    def value(self, context: Match, page: FieldPage) -> JsonValue:
        matches = self.query.matches(context, page)
        if self.all_matches or self.kind:
            matches = each_of(matches)
        if self.all_matches:
            values = (self.converted(match, page) for match in matches)
            return [value for value in values if value is not None]
        for match in matches:
            return self.converted(match, page) if self.kind else conversions.plain(match)
        return None

    def converted(self, match: Match, page: FieldPage) -> JsonValue:
        match self.kind:
            case "markup" if isinstance(match, Node):
                return match.html
            case "url":
                return urls.join(as_text(match), page.base)
            case "markdown":
                return conversions.markdown(match, page)
            case "date":
                return conversions.date(match, self.language or page.language_of(match))
            case "number":
                is_data = self.query.reads_data and not self.language
                language = self.language or page.language_of(match)
                return conversions.number(match, language, is_data=is_data)
        return conversions.plain(match)


@dataclass(frozen=True)
class RecordsSpec:
    """A list, with a record for each row that `query` selects."""

    query: Query
    fields: tuple["FieldSpec", ...]

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> Self:
        each, fields = table.get("extract_each"), table.get("extract")
        if not (len(table) == 2 and isinstance(each, str) and fields and isinstance(fields, dict)):
            raise SelectorError("a list of records is a table of extract_each and extract")
        return cls(_rows(each), _fields(fields, in_block=True))

    def value(self, context: Match, page: FieldPage) -> JsonValue:
        return [*_records(self.fields, list(each_of(self.query.matches(context, page))), page)]


@dataclass(frozen=True)
class FieldSpec:
    name: str
    spec: ValueSpec | RecordsSpec
    in_block: bool

    @cached_property
    def differs_by_block(self) -> bool:
        return self.in_block and not self.spec.query.is_absolute

    def value(self, context: Match, page: FieldPage) -> JsonValue:
        try:
            return self.spec.value(context, page)
        except SelectorError as error:
            page.report(f"field '{self.name}': {error}")
            return None


class Extracted(NamedTuple):
    items: list[Item]
    links: list[str]
    problems: list[str]


@dataclass(frozen=True)
class ItemSpec:
    """An item for each block that `each` selects, or else one for the page."""

    fields: tuple[FieldSpec, ...] = ()
    each: Query | None = None
    follow: tuple[Query, ...] = ()
    rule: str | None = None  # its name, if its items are to say it

    @classmethod
    def parse(
        cls, fields: Mapping[str, Any], each: str | None = None, follow: Sequence[str] = ()
    ) -> Self:
        if each is not None and not fields:
            raise SelectorError("extract_each needs fields in extract")
        for name in _OWN_KEYS.keys() & fields.keys():
            hint = "choose another name, such as link"
            raise SelectorError(f"field '{name}': an item has {_OWN_KEYS[name]}; {hint}")
        with _naming("follow"):
            links = tuple(ValueSpec.parse(written).query for written in follow)
        parsed = _fields(fields, in_block=each is not None)
        return cls(parsed, None if each is None else _rows(each), links)

    @cached_property
    def fingerprint(self) -> str:
        """What follows a colon stands for its links."""
        links = f":{_hash(self.follow)}" if self.follow else ""
        return _hash((self.fields, self.each, self.rule)) + links

    @cached_property
    def reads_json(self) -> bool:
        """Whether it wants a JSON response, and not only JSON within a page."""
        queries = [self.each] if self.each else [field.spec.query for field in self.fields]
        return any(isinstance(query.source, JsonPath) for query in (*queries, *self.follow))

    def over(self, general: Self) -> Self:
        """Adds a rule's fields to the crawl's. The rule's `each` drops the crawl's row fields."""
        shared = [field for field in general.fields if not (field.in_block and self.each)]
        by_name = {field.name: field for field in (*shared, *self.fields)}
        each, follow = self.each or general.each, general.follow + self.follow
        return replace(self, fields=tuple(by_name.values()), each=each, follow=follow)

    def extract(self, page: FieldPage) -> Extracted:
        rows = _selected(self.each, page, "extract_each") if self.each else [page.tree]
        head: Item = {"url": page.url, RULE: self.rule} if self.rule else {"url": page.url}
        items = list(_records(self.fields, rows, page, head)) if self.fields else []
        matches = (match for query in self.follow for match in _selected(query, page, "follow"))
        links = dict.fromkeys(conversions.address(match, page) for match in matches)
        return Extracted(items, list(filter(None, links)), list(page.problems))


def _records(
    fields: Sequence[FieldSpec], rows: Sequence[Match], page: FieldPage, head: Item | None = None
) -> Iterator[Item]:
    """A field of the page is read once for all rows."""
    shared = (head or {}) | {
        field.name: None if field.differs_by_block else field.value(page.tree, page)
        for field in (fields if rows else ())
    }
    own = [field for field in fields if field.differs_by_block]
    return (shared | {field.name: field.value(row, page) for field in own} for row in rows)


def _selected(query: Query, page: FieldPage, setting: str) -> list[Match]:
    try:
        return list(each_of(query.matches(page.tree, page)))
    except SelectorError as error:
        page.report(f"{setting}: {error}")
        return []


def _fields(fields: Mapping[str, Any], *, in_block: bool) -> tuple[FieldSpec, ...]:
    parsed = []
    for name, written in fields.items():
        with _naming(f"field '{name}'"):
            if not name.strip():
                raise SelectorError("a field needs a name")
            if not isinstance(written, str | dict):
                raise SelectorError("its selector should be text")
            spec = (
                ValueSpec.parse(written) if isinstance(written, str) else RecordsSpec.parse(written)
            )
        parsed.append(FieldSpec(name, spec, in_block))
    return tuple(parsed)


def _rows(written: str) -> Query:
    with _naming("extract_each"):
        return Query.parse_for_rows(written)


@contextmanager
def _naming(what: str) -> Iterator[None]:
    try:
        yield
    except SelectorError as error:
        raise SelectorError(f"{what}: {error}") from None


def _hash(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(value).encode())
