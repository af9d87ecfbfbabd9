"""A crawl as Googlebot would see it, whatever name the crawl went by."""

from collections.abc import Collection
from functools import cache
from typing import Protocol

from linksieve.core import urls
from linksieve.core.parse.indexability import Indexability, indexability
from linksieve.core.rules.robots import Robots, parse_robots
from linksieve.core.store import fates
from linksieve.core.store.audit import AuditQueries
from linksieve.reports.graph.stored import StoredCrawl


class Answered(Protocol):
    @property
    def url(self) -> str: ...
    @property
    def state(self) -> str: ...
    @property
    def reason(self) -> str | None: ...


class Googlebot:
    def __init__(self, crawl: StoredCrawl) -> None:
        self._sieve = crawl.sieve
        self._files = fates.robots_files(crawl.reader)
        self.crawled_at = AuditQueries(crawl.reader).crawled_at()
        self._robots_of = cache(self._read_robots)

    def disallows(self, url: str) -> str | None:
        """The line of robots.txt that keeps it from the URL, if one does."""
        robots = self._robots_of(urls.origin_of(url))
        return robots.refuses(url) if robots else None

    def indexability(
        self,
        page: Answered,
        robots: str | None,
        canonical_url: str | None,
        ignoring: Collection[Indexability] = (),
    ) -> Indexability | None:
        """None for a URL that the crawl did not request, and that Googlebot may."""
        # Scrapy keeps robots.txt to itself, so there its verdict stands.
        is_refused = page.reason == "robots" and urls.origin_of(page.url) not in self._files
        if "blocked" not in ignoring and (
            (is_refused and page.state == "skipped") or self.disallows(page.url)
        ):
            return "blocked"
        named = canonical_url or page.url
        is_canonical = page.url == named or page.url == self._sieve.meant_by(named)
        robots = None if "noindex" in ignoring else robots
        return indexability(page.state, robots, is_canonical=is_canonical, now=self.crawled_at or 0)

    def _read_robots(self, origin: str) -> Robots | None:
        return parse_robots(self._files[origin], "Googlebot") if origin in self._files else None
