"""Where a field's values are: a selector or a path, and the steps that take a part of each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self, TypeAlias

from turbohtml import Document, Element, Node

from linksieve.core.json_values import JsonValue, read_json
from linksieve.core.parse.json_page import JSON_TEXT
from linksieve.core.text import json_text
from linksieve.extensions.extract.selectors import Selector, SelectorError, text_of
from linksieve.extensions.extract.structured import StructuredData

Match: TypeAlias = "Node | JsonValue"

# In `json::text`, json is an element's name.
NOT_CSS = r":(?!:[a-z])"
_SOURCE = re.compile(rf"\s*(?:(?P<kind>jsonld|json){NOT_CSS})?(?P<rest>.*)", re.DOTALL)
_STEP = re.compile(r"::(re|json)\(")
_DATA_ATTRIBUTE = re.compile(r"@(?:content|value|data-[\w-]+)$")
_REGEX_SECONDS = 1.0


class FieldPage:
    """A page, and what its fields share. Each part is worked out when a field first needs it."""

    def __init__(self, tree: Document, url: str, content_language: str | None = None) -> None:
        self.tree, self.url = tree, url
        self.problems: dict[str, None] = {}
        self._content_language = content_language
        self._json: dict[Node | str, JsonValue] = {}

    @cached_property
    def base(self) -> str:
        return self.tree.base_url(self.url)

    @cached_property
    def structured(self) -> StructuredData:
        return StructuredData(self.tree, self.url, self.report)

    @cached_property
    def response_json(self) -> Element | None:
        return self.tree.select_one(JSON_TEXT)

    def report(self, problem: str) -> None:
        self.problems[problem] = None

    def language_of(self, match: Match) -> str | None:
        marked = match.closest("[lang]:not(html)") if isinstance(match, Element) else None
        return (marked and marked.attr("lang")) or self._language

    @cached_property
    def _language(self) -> str | None:
        declared = (
            "/html/@lang | //meta[@property='og:locale' or "
            "translate(@http-equiv, 'CL', 'cl')='content-language']/@content"
        )
        found = (str(name).strip() for name in self.tree.xpath_iter(declared))
        names = [*found, self._content_language]
        return next((name.partition(",")[0] for name in names if name), None)

    def json_in(self, source: Node | str) -> JsonValue:
        if source not in self._json:
            try:
                self._json[source] = read_json(source if isinstance(source, str) else source.text)
            except ValueError as error:
                raise SelectorError(f"the text is not JSON: {error}") from None
        return self._json[source]


@dataclass(frozen=True)
class DataPath:
    keys: tuple[str, ...]

    @classmethod
    def parse(cls, written: str) -> Self:
        keys = tuple(written.strip().split("."))
        if not all(re.fullmatch(r"[@\w:-]+", key) for key in keys):
            raise SelectorError(f"'{written}' is not a JSON-LD path, such as Product.offers.price")
        return cls(keys)


@dataclass(frozen=True)
class JsonPath:
    """JMESPath. Within a row, a leading `$` starts from the whole response."""

    expression: str
    is_absolute: bool

    @classmethod
    def parse(cls, written: str) -> Self:
        written = written.strip()
        expression = re.sub(r"^\$\.?", "", written) or ("@" if written else "")
        try:
            _jmespath(expression)
        except ValueError as error:
            why = str(error).partition("\n")[0].partition(", for expression")[0].rstrip(":")
            raise SelectorError(f"'{written}' is not JMESPath: {why}") from None
        return cls(expression, written.startswith("$"))

    def apply(self, matches: Iterable[Match], page: FieldPage) -> Iterator[Match]:
        """Of several texts, such as a page's scripts, only some need be JSON."""
        faults, has_json = [], False
        for match in matches:
            try:
                data = page.json_in(match) if isinstance(match, Node | str) else match
            except SelectorError as error:
                faults.append(error)
            else:
                has_json = True
                yield from self.search(data)
        if faults and not has_json:
            raise faults[0]

    def search(self, data: JsonValue) -> list[Match]:
        try:
            found = _jmespath(self.expression).search(data)
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise SelectorError(f"'{self.expression}' failed: {error!s:.200}") from None
        return [] if found is None else [found]


@dataclass(frozen=True)
class Part:
    """The first group of a regular expression that took part in the match, or else all of it."""

    pattern: str

    @classmethod
    def parse(cls, written: str) -> Self:
        _regex(written)
        return cls(written)

    def apply(self, matches: Iterable[Match], page: FieldPage) -> Iterator[Match]:
        try:
            for match in matches:
                for found in _regex(self.pattern).finditer(as_text(match), timeout=_REGEX_SECONDS):
                    yield next((g for g in found.groups() if g is not None), found[0]).strip()
        except TimeoutError:
            raise SelectorError(f"'{self.pattern}' ran out of time") from None


@dataclass(frozen=True)
class Query:
    source: Selector | DataPath | JsonPath
    steps: tuple[Part | JsonPath, ...] = ()

    @classmethod
    def parse(cls, written: str) -> Self:
        first, *rest = _STEP.split(written.strip())
        parts = _SOURCE.fullmatch(first)
        assert parts is not None
        steps: list[Part | JsonPath] = []
        for name, argument in zip(rest[::2], rest[1::2], strict=True):
            if not argument.endswith(")"):
                raise SelectorError(f"'::{name}({argument}' should end in a closing bracket")
            steps.append((Part if name == "re" else JsonPath).parse(argument[:-1]))
        source: type[Selector | DataPath | JsonPath]
        source = {"jsonld": DataPath, "json": JsonPath}.get(parts["kind"], Selector)
        return cls(source.parse(parts["rest"] or ("." if steps else "")), tuple(steps))

    @classmethod
    def parse_for_rows(cls, written: str) -> Self:
        query = cls.parse(written)
        if isinstance(query.source, Selector) and not query.steps:
            Selector.parse_for_elements(written)
        return query

    @cached_property
    def is_absolute(self) -> bool:
        """Whether it gives the same in every row of a page."""
        return isinstance(self.source, DataPath) or self.source.is_absolute

    @cached_property
    def reads_data(self) -> bool:
        """Whether its values were written for programs, and not for readers."""
        if not isinstance(self.source, Selector) or JsonPath in map(type, self.steps):
            return True
        return bool(_DATA_ATTRIBUTE.search(self.source.xpath))

    def matches(self, context: Match, page: FieldPage) -> Iterable[Match]:
        """`context` is the page's tree, or a row: an element or a JSON value."""
        source = self.source
        found: Iterable[Match]
        if isinstance(source, Selector):
            found = source.matches(context if isinstance(context, Node) else page.tree)
        elif isinstance(source, DataPath):
            found = page.structured.values(source.keys)
        elif isinstance(context, Node) or source.is_absolute:
            found = source.apply(filter(None, [page.response_json]), page)
        else:
            found = source.search(context)
        for step in self.steps:
            found = step.apply(each_of(found), page)
        return found


def each_of(matches: Iterable[Match]) -> Iterator[Match]:
    """A JSON list stands for each of its members."""
    for match in matches:
        yield from (m for m in match if m is not None) if isinstance(match, list) else [match]


def as_text(match: Match) -> str:
    if isinstance(match, Element) and match.tag == "script":
        return match.text
    return text_of(match) if isinstance(match, Node | str) else json_text(match)


@lru_cache(maxsize=4096)
def _jmespath(expression: str) -> Any:
    import jmespath

    return jmespath.compile(expression)


@lru_cache(maxsize=4096)
def _regex(pattern: str) -> Any:
    import regex

    try:
        return regex.compile(pattern, regex.DOTALL)
    except (regex.error, OverflowError, RecursionError) as error:
        raise SelectorError(f"'{pattern}' is not a regular expression: {error}") from None
