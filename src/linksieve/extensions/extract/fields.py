"""A rule's fields: reading them as people write them, and filling them from a page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import xxhash
from turbohtml import Document, Node

from linksieve.core import urls
from linksieve.extensions.extract.jsonld import JsonLd, JsonValue
from linksieve.extensions.extract.selectors import Selector, SelectorError, text_of

_PREFIXES = re.compile(r"\s*(?P<all>all:)?\s*(?:(?P<kind>jsonld|markup|url):)?(?P<rest>.*)", re.S)


@dataclass(frozen=True)
class FieldSpec:
    name: str
    source: Selector | tuple[str, ...]  # the second is a path in the JSON-LD
    kind: str | None
    all_matches: bool
    in_block: bool

    @classmethod
    def parse(cls, name: str, written: str, *, in_block: bool) -> Self:
        if name == "url":
            hint = "choose another name, such as link"
            raise SelectorError(f"every item has its page's 'url'; {hint}")
        if not name.strip():
            raise SelectorError("a field needs a name")
        parts = _PREFIXES.fullmatch(written)
        assert parts is not None
        source = (_path if parts["kind"] == "jsonld" else Selector.parse)(parts["rest"])
        return cls(name, source, parts["kind"], bool(parts["all"]), in_block)

    @cached_property
    def differs_by_block(self) -> bool:
        return self.in_block and isinstance(self.source, Selector) and not self.source.is_absolute

    def value(self, context: Node, json_ld: JsonLd | None, base: str) -> JsonValue:
        values: list[JsonValue]
        if isinstance(self.source, Selector):
            matches = self.source.matches(context)[: None if self.all_matches else 1]
            values = [self._as_text(match, base) for match in matches]
        else:
            values = json_ld.values(self.source) if json_ld else []
        return values if self.all_matches else next(iter(values), None)

    def _as_text(self, match: Node | str, base: str) -> str | None:
        if self.kind == "markup" and isinstance(match, Node):
            return match.html
        return urls.join(text_of(match), base) if self.kind == "url" else text_of(match)


class Extracted(NamedTuple):
    items: list[dict[str, JsonValue]]
    problems: list[str]


@dataclass(frozen=True)
class ItemSpec:
    """An item for each block that `each` selects, or else one for the page."""

    fields: tuple[FieldSpec, ...] = ()
    each: Selector | None = None

    @classmethod
    def parse(cls, fields: Mapping[str, str], each: str | None = None) -> Self:
        if each is not None and not fields:
            raise SelectorError("extract_each needs fields in extract")
        parsed = []
        for name, written in fields.items():
            try:
                parsed.append(FieldSpec.parse(name, written, in_block=each is not None))
            except SelectorError as error:
                raise SelectorError(f"field '{name}': {error}") from None
        try:
            return cls(tuple(parsed), None if each is None else Selector.parse_for_elements(each))
        except SelectorError as error:
            raise SelectorError(f"extract_each: {error}") from None

    @cached_property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(ascii(self).encode())

    def over(self, general: Self) -> Self:
        """Adds a rule's fields to the crawl's. The rule's `each` drops the crawl's row fields."""
        shared = [field for field in general.fields if not (field.in_block and self.each)]
        by_name = {field.name: field for field in (*shared, *self.fields)}
        return replace(self, fields=tuple(by_name.values()), each=self.each or general.each)

    def extract(self, page: Document, url: str) -> Extracted:
        needs_json_ld = any(isinstance(field.source, tuple) for field in self.fields)
        json_ld = JsonLd(page) if needs_json_ld else None
        base = page.base_url(url) if any(field.kind == "url" for field in self.fields) else url
        problems = dict.fromkeys(json_ld.faults if json_ld else ())

        def value(field: FieldSpec, context: Node) -> JsonValue:
            try:
                return field.value(context, json_ld, base)
            except SelectorError as error:
                problems[f"field '{field.name}': {error}"] = None
                return None

        try:
            blocks = self.each.elements(page) if self.each else [page]
        except SelectorError as error:
            return Extracted([], [f"extract_each: {error}"])
        shared: dict[str, JsonValue] = {"url": url}
        shared |= {f.name: None if f.differs_by_block else value(f, page) for f in self.fields}
        own = [field for field in self.fields if field.differs_by_block]
        items = [shared | {field.name: value(field, block) for field in own} for block in blocks]
        return Extracted(items, list(problems))


def _path(written: str) -> tuple[str, ...]:
    path = tuple(written.strip().split("."))
    if not all(re.fullmatch(r"[@\w:-]+", key) for key in path):
        raise SelectorError(f"'{written}' is not a JSON-LD path, such as Product.offers.price")
    return path
