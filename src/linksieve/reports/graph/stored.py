"""An open crawl file, together with the settings and rules of its crawl."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from linksieve.core import urls
from linksieve.core.rules.edges import EdgeJudge
from linksieve.core.rules.filters import FilterChain
from linksieve.core.rules.sieve import Sieve
from linksieve.core.rules.verdicts import REDIRECT
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import sieve_of_crawl
from linksieve.core.store import fates, spider_totals, totals
from linksieve.core.store.links import LinkRow, Referrers, links
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta
from linksieve.extensions.stored_spider import StoredSpider
from linksieve.nutch.loading import NUTCH_RULES, stored_nutch
from linksieve.reports.markdown.options import ContentOptions

if TYPE_CHECKING:
    from linksieve.reports.markdown.corpus import Corpus


class StoredCrawl:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._meta_version, self._meta = reader.version(), reader.meta()
        self.links_to = Referrers(reader).of

    @property
    def meta(self) -> Meta:
        """Read again if a running crawl has written to the file since the last time."""
        if (version := self.reader.version()) not in (None, self._meta_version):
            self._meta, self._meta_version = self.reader.meta(), version
            for name in ("settings", "sieve", "edge_judge", "links_by_spider_rule", "corpus"):
                vars(self).pop(name, None)
        return self._meta

    @cached_property
    def settings(self) -> Settings:
        return Settings.checked(self.meta.settings, f"{self.reader.path} has unusable settings")

    @cached_property
    def sieve(self) -> Sieve:
        sieve = self.sieve_under(self.settings, stored_nutch(self.meta[NUTCH_RULES]))
        sieve.widen_scope(*self.meta.joined_origins)
        return sieve

    def sieve_under(self, settings: Settings, filters: FilterChain | None) -> Sieve:
        is_spider, is_scrapy = bool(self.spider.name), self.spider.is_scrapy
        return sieve_of_crawl(
            settings, self.meta, filters, links_are_chosen=is_spider, guards_actions=not is_scrapy
        )

    @property
    def spider(self) -> StoredSpider:
        return StoredSpider.of(self.meta)

    @cached_property
    def edge_judge(self) -> EdgeJudge:
        return EdgeJudge(self.settings.url_rules, self.settings.edge_rules)

    @cached_property
    def links_by_spider_rule(self) -> dict[int, int]:
        return spider_totals.links_by_rule(self.reader) if self.spider.rules else {}

    @cached_property
    def corpus(self) -> "Corpus":
        """It is kept, since it works out the site's template only once."""
        from linksieve.reports.markdown.corpus import Corpus  # the HTML parser is slow to import

        return Corpus(self.reader, ContentOptions())

    def identify(self, typed: str) -> str | None:
        """The identity of a URL as it was typed. A bare path is on the first start URL's site."""
        base = self.meta.home if typed.startswith("/") else None
        url = urls.resolve(typed if base else urls.complete(typed), base)
        if url and (route := urls.route_of(typed)) and self.settings.renders:
            url += route
        return url and urls.identity(url)

    def final_url(self, url: str) -> str:
        """Where its stored redirects end, or begin to repeat."""
        seen = set()
        while url not in seen and (fate := fates.fate_of(self.reader, url)):
            seen.add(url)
            if fate.state == "redirect":
                url = next((link.target for link in self.links(url) if link.kind == REDIRECT), url)
        return url

    def counts(self) -> Counter[str]:
        """The number of URLs in each state."""
        return totals.states(self.reader)

    def links(self, source: str | None = None) -> Iterator[LinkRow]:
        return links(self.reader, source)

    def followed_links(self, source: str | None = None) -> Iterator[LinkRow]:
        """The links that the edge rules apply to."""
        return links(self.reader, source, followed=True)

    def edges(self, source: str | None = None) -> Iterator[LinkRow]:
        followed, judge = self.followed_links(source), self.edge_judge.judge
        if self.edge_judge.keeps_all:
            return followed
        return (
            link
            for link in followed
            if judge(link.source, link.target, link.source_depth, link.target_depth).admits
        )
