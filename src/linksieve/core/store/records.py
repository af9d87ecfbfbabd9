"""The typed rows of a crawl file, other than a page's facts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Generic, NamedTuple, Self, TypeVar

from linksieve.core.rules.verdicts import LinkAnnotation, State

T = TypeVar("T")


class Notes(NamedTuple):
    """What a node was given before it was fetched, as JSON."""

    user_data: str | None = None
    metadata: str | None = None


class OriginFacts(NamedTuple):
    """An origin's robots.txt, and why nothing can be requested there."""

    robots: bytes | None
    fetched_at: float
    reason: str | None = None
    detail: str | None = None
    answered: bool = True  # ever


class Seed(NamedTuple):
    task: int
    sitemap: str | None  # None for a start URL
    annotation: LinkAnnotation | None = None
    lastmod: str | None = None
    hreflang: str | None = None  # as in `PageFacts`


class Listing(NamedTuple):
    """What a sitemap says of a URL."""

    lastmod: str | None = None
    hreflang: str | None = None


class StoredLinks(NamedTuple):
    """As much of a page's links as judging them takes, as columns."""

    targets: Sequence[int] = ()
    kinds: Sequence[str] = ()
    rels: Sequence[str] = ()
    annotations: Sequence[LinkAnnotation | None] = ()


class StoredCopy(NamedTuple):
    """What an earlier run learnt of a URL that is being asked for again."""

    state: State
    reason: str | None
    detail: str | None
    status: int | None
    content_hash: str | None
    etag: str | None
    last_modified: str | None
    headers: str | None
    stale: str | None


class Probe(NamedTuple):
    """What a link check learnt of a URL."""

    url: str
    state: State
    status: int | None = None
    location: str | None = None
    detail: str | None = None
    outdated: bool = False  # so the next run asks again
    size: int | None = None
    wall: str | None = None


class MetaKey(NamedTuple, Generic[T]):
    """A row of `meta` that belongs to an extension. Its value is stored as JSON."""

    name: str
    default: T


@dataclass
class Meta:
    """What the crawl was asked to do and how far it has come. Each field is a row of `meta`."""

    # Of a long list, only the first few and one of each origin. The `seeds` table has them all.
    start_urls: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    # Which secret settings and which kinds of credentials were given, never their values.
    secrets: list[str] = field(default_factory=list)
    credentials: list[str] = field(default_factory=list)
    # The page facts that are gathered for every page. The default is what format 1 has.
    facts: list[str] = field(
        default_factory="title description h1 canonical_url language robots script_shell".split
    )
    joined_origins: list[str] = field(default_factory=list)
    # The stored links have to be judged again: the scope has grown over URLs that were refused,
    # or a shard may not have heard of another's links.
    unsettled: bool = False
    updating: bool = False
    # Stored pages are being fetched again, and readers see the old copies meanwhile.
    refreshing: bool = False
    accepts_loss: bool = False  # this update may lose any share of the pages
    awaits_fields: bool = False  # its draft is held back, and other fields may let it through
    endings_put_off: int = 0  # runs that have not ended it, since a URL gave no answer
    # The time before which each host asked not to be requested.
    retry_after: dict[str, float] = field(default_factory=dict)
    leased_until: float = 0.0  # when the last request of a shard may leave

    # Why the last run ended; None while one is under way, or if it was killed.
    stop_reason: str | None = None
    stop_detail: str | None = None
    # How many of its requests got no answer, and are made again by the next run.
    unanswered: int = 0
    # It was an update with pages to fetch, and not one answered.
    reached_nothing: bool = False
    # The origins that met most of its requests with a 401, a 403 or a robot challenge.
    shut_out_by: list[str] = field(default_factory=list)

    # The rows that extensions keep. Each declares its own, as a `MetaKey`.
    of_extensions: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, key: MetaKey[T]) -> T:
        value: T = self.of_extensions.get(key.name, key.default)
        return value

    def __setitem__(self, key: MetaKey[T], value: T) -> None:
        self.of_extensions[key.name] = value

    @classmethod
    def from_rows(cls, rows: dict[str, Any]) -> Self:
        own = {each.name: rows.pop(each.name) for each in fields(cls) if each.name in rows}
        return cls(**own, of_extensions=rows)

    def rows(self) -> dict[str, Any]:
        own = dict(vars(self))
        return {**own.pop("of_extensions"), **own}

    @property
    def home(self) -> str | None:
        """The first start URL. A spider that Scrapy runs may have none."""
        return self.start_urls[0] if self.start_urls else None

    @property
    def has_failed(self) -> bool:
        """Whether the last run failed to see the site, whatever it stored."""
        return self.reached_nothing or bool(self.shut_out_by) or self.stop_reason == "login"

    @property
    def finished(self) -> bool:
        """Whether another run with the same settings would have nothing to do."""
        return self.stop_reason in ("done", "max-pages", "max-depth") and not self.unanswered
