"""The rules that people write: which URLs to crawl, and which links to keep as edges."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from linksieve.core.rules.globs import glob_hint
from linksieve.core.rules.url_patterns import is_found
from linksieve.core.rules.verdicts import DEFAULT_PRIORITY
from linksieve.core.text import suggestion


def _compilable(pattern: str) -> str:
    if not pattern:
        raise ValueError("the pattern is empty; to match every URL, write '.'")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        meant = glob_hint(pattern)
        hint = f"; it reads like a glob, and as a regular expression is '{meant}'" if meant else ""
        raise ValueError(f"'{pattern}' is not a regular expression: {error}{hint}") from None
    return pattern


def _in_range(priority: int) -> int:
    if not 1 <= priority <= 10:
        raise ValueError(f"must be from 1 to 10, not {priority}")
    return priority


Regex = Annotated[str, AfterValidator(_compilable)]
# A field is a selector. A list of records is a table, with `extract_each` and `extract`.
Fields = dict[str, str | dict[str, Any]]


class StrictModel(BaseModel):
    """A frozen model that answers a misspelt field with the nearest right one."""

    # The input is kept out of errors because settings hold secrets.
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_names(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                hint = suggestion(str(name), cls.model_fields)
                raise ValueError(f"unknown name '{name}'{hint}")
        return given


class URLRule(StrictModel):
    """How to treat the URLs in which `pattern` is found. Only the first rule that matches counts.

    `should_scan`: False refuses the URL; True overrides scope, filters and extensions.
    `should_follow_links`: whether the page's own links are followed, even out of scope.
    `create_edge`: whether links to the page are edges, whatever the edge rules say.
    `max_pages`: the most URLs to request under this rule.
    `render`: whether to load the page in a browser, whatever the crawl's `render` says.
    `wait_for`, `scroll`: for a rendered page, in place of the crawl's settings of those names.
    `extract`: a selector for each field of the item that the page gives.
    `extract_each`: a selector of blocks, each of which gives an item.
    `extract_key`: the field for each of whose values only one item is kept.
    `follow`: selectors of URLs to follow, such as the next page's.
    `name`: what its items call it, where several rules give items.
    """

    pattern: Regex
    priority: Annotated[int, AfterValidator(_in_range)] = DEFAULT_PRIORITY
    should_scan: bool | None = None
    should_follow_links: bool | None = None
    create_edge: bool | None = None
    max_pages: int | None = Field(default=None, ge=0)
    render: bool | None = None
    extract: Fields | None = None
    extract_each: str | None = None
    wait_for: str | None = None
    scroll: int | None = Field(default=None, ge=0)
    extract_key: str | None = None
    follow: str | list[str] | None = None
    name: str | None = None

    def __hash__(self) -> int:
        return hash((self.pattern, self.priority))  # pydantic's own would fail on the dict


class EdgeRule(StrictModel):
    """Keeps or drops the edges that meet all of its conditions. It never stops a fetch.

    `max_depth_diff` is the largest allowed gap in depth: a `skip` rule matches larger gaps, and a
    `create` rule matches gaps up to it.
    """

    source_pattern: Regex | None = None
    target_pattern: Regex | None = None
    max_depth_diff: int | None = Field(default=None, ge=0)
    action: Literal["create", "skip"]

    def matches(
        self, source_url: str, target_url: str, source_depth: int | None, target_depth: int | None
    ) -> bool:
        return (
            self._matches_depths(source_depth, target_depth)
            and is_found(self.source_pattern or "", source_url)
            and is_found(self.target_pattern or "", target_url)
        )

    def should_create_edge(
        self, source_url: str, target_url: str, source_depth: int | None, target_depth: int | None
    ) -> bool | None:
        """None when the rule does not match."""
        is_match = self.matches(source_url, target_url, source_depth, target_depth)
        return self.action == "create" if is_match else None

    def _matches_depths(self, source_depth: int | None, target_depth: int | None) -> bool:
        if self.max_depth_diff is None:
            return True
        if source_depth is None or target_depth is None:
            return False
        within = abs(target_depth - source_depth) <= self.max_depth_diff
        return within == (self.action == "create")


def url_rule_label(index: int, rule: URLRule) -> str:
    return f"URL rule {index + 1} ({rule.pattern})"


def edge_rule_label(index: int, rule: EdgeRule) -> str:
    conditions = rule.model_dump(exclude={"action"}, exclude_none=True)
    listed = ", ".join(f"{name} {value}" for name, value in conditions.items())
    return f"edge rule {index + 1} ({rule.action}: {listed or 'every edge'})"
