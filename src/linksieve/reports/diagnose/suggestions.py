"""What `suggest` gives."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """One rule, and its evidence.

    `value` is an entry of `setting`. For `url_rules` it is the pattern of a rule with `max_pages`.
    `saved` counts the URLs that the crawl knew, fetched or queued, which would not be requested.
    """

    setting: Literal["drop_params", "exclude", "url_rules"]
    value: str
    sampled: int
    why: str
    saved: int
    examples: list[str]
    exceptions: list[str]
    max_pages: int | None


@dataclass(frozen=True, kw_only=True)
class SuggestedField:
    """A selector, and what it gives on the sampled pages.

    `disagreements` has the URLs on which another good selector gives another value, with both.
    `is_broken`: a repair found no selector, so this is the old one.
    """

    name: str
    selector: str | dict[str, Any]
    fill_rate: float
    samples: list[Any]
    empty_on: list[str]
    disagreements: dict[str, tuple[Any, Any]]
    is_broken: bool


@dataclass(frozen=True, kw_only=True)
class Suggestions:
    """`settings` and `config` have the crawl's own rules too. `str()` gives the config."""

    rules: list[Suggestion]
    settings: dict[str, Any]
    config: str
    fields: list[SuggestedField] = field(default_factory=list)
    is_repair: bool = False

    def __str__(self) -> str:
        return self.config
