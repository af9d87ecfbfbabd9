"""The plain values that pass between a visit and the crawl file."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import IntFlag
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from linksieve.rules.verdicts import State

# URL, kind, anchor text, rel, and a dumped Remark. A bare tuple, since there are millions.
FoundLink: TypeAlias = tuple[str, str, str, str, str | None]


class Extras(IntFlag):
    """What a visit did beyond the usual. A page that lacks what is now wanted is fetched again."""

    NONE = 0
    HTML = 1
    TEXT = 2
    REFERENCES = 4  # assets, fragment links and anchors
    RENDERED = 8


class Portable:
    """A dataclass that pickles as a tuple, several times faster than by its fields' names."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type[Any], tuple[Any, ...]]:
        cls: type = type(self)
        return cls, _values_of(cls)(self)


@cache
def _values_of(cls: Any) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*(field.name for field in fields(cls)))


@dataclass(slots=True)
class PageFacts(Portable):
    """A row of `visits`, and the rows of other tables that commit with it."""

    state: State
    reason: str | None = None
    detail: str | None = None
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    elapsed: float | None = None
    fetched_at: float | None = None
    content_hash: str | None = None
    title: str | None = None
    description: str | None = None
    h1: str | None = None
    canonical_url: str | None = None
    language: str | None = None
    robots: str | None = None
    script_shell: bool = False
    etag: str | None = None
    last_modified: str | None = None
    extras: int = 0
    user_data: str | None = None  # JSON
    metadata: str | None = None  # JSON

    links: list[FoundLink] = field(default_factory=list)
    assets: dict[str, str] = field(default_factory=dict)  # the kind of each URL
    fragment_links: dict[tuple[str, str], str] = field(default_factory=dict)  # and anchor text
    anchors: str | None = None  # JSON
    html: bytes | None = None  # compressed
    items: list[str] = field(default_factory=list)  # JSON
    problems: list[tuple[str, str]] = field(default_factory=list)  # source and message


class Notes(NamedTuple):
    user_data: str | None = None
    metadata: str | None = None


class OriginFacts(NamedTuple):
    """An origin's robots.txt, or why nothing can be requested there."""

    robots: bytes | None
    fetched_at: float
    reason: str | None = None
    detail: str | None = None
    answered: bool = True


@dataclass
class Meta:
    """What the crawl was asked to do and how far it has come. Each field is a row of `meta`."""

    start_urls: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    # Which secrets were given, never their values.
    secrets: list[str] = field(default_factory=list)
    nutch: dict[str, Any] | None = None
    nutch_path: str | None = None
    plugins: list[str] = field(default_factory=list)
    spider: str | None = None
    spider_rules: list[str] = field(default_factory=list)
    joined_origins: list[str] = field(default_factory=list)
    # The scope grew over URLs that were already refused, and they are not yet judged again.
    unsettled: bool = False
    sitemaps_read: bool = False
    updating: bool = False
    # Why the last run ended; None while one is under way, or if it was killed.
    stop_reason: str | None = None
    stop_detail: str | None = None

    @property
    def finished(self) -> bool:
        """Whether another run with the same settings would have nothing to do."""
        return self.stop_reason in ("done", "max-pages", "max-depth")
