"""The typed rows of a crawl file, other than a page's facts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from linksieve.core.rules.verdicts import LinkAnnotation, State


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


@dataclass
class Meta:
    """What the crawl was asked to do and how far it has come. Each field is a row of `meta`."""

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
    # The scope grew over URLs that were already refused, and they are not yet judged again.
    unsettled: bool = False
    updating: bool = False
    # Stored pages are being fetched again, and readers see the old copies meanwhile.
    refreshing: bool = False
    endings_put_off: int = 0  # runs that have not ended it, since a URL gave no answer
    # The time before which each host asked not to be requested.
    retry_after: dict[str, float] = field(default_factory=dict)

    # Why the last run ended; None while one is under way, or if it was killed.
    stop_reason: str | None = None
    stop_detail: str | None = None
    # How many of its requests got no answer, and are made again by the next run.
    unanswered: int = 0
    # It was an update with pages to fetch, and not one answered.
    reached_nothing: bool = False
    # The origins that met most of its requests with a 401, a 403 or a robot challenge.
    shut_out_by: list[str] = field(default_factory=list)

    # What extensions say of the crawl, for readers and for later runs.
    nutch: dict[str, Any] | None = None
    nutch_path: str | None = None
    plugins: list[str] = field(default_factory=list)
    spider: str | None = None
    spider_arguments: str | None = None  # a digest; None in the files of releases 1.0 and 1.1
    spider_rules: list[str] = field(default_factory=list)
    sitemaps_read: bool = False

    @property
    def home(self) -> str | None:
        """The first start URL. A spider that Scrapy runs may have none."""
        return self.start_urls[0] if self.start_urls else None

    @property
    def is_scrapy(self) -> bool:
        return (self.spider or "").endswith(" (Scrapy)")

    @property
    def has_failed(self) -> bool:
        """Whether the last run is no account of the site, whatever it stored."""
        return self.reached_nothing or bool(self.shut_out_by) or self.stop_reason == "login"

    @property
    def finished(self) -> bool:
        """Whether another run with the same settings would have nothing to do."""
        return self.stop_reason in ("done", "max-pages", "max-depth") and not self.unanswered
