"""What the checks know of a site: its URLs and links in memory, and the rest read on demand."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from linksieve.core import urls
from linksieve.core.parse.indexability import Indexability
from linksieve.core.rules.file_types import DOCUMENT_TYPES, JSON
from linksieve.core.rules.verdicts import FOLDER, REQUESTED, SITEMAP, START, Step
from linksieve.core.settings.model import Settings
from linksieve.core.store import totals
from linksieve.core.store.audit import Answer, AuditQueries, Reference, SiteUrl
from linksieve.reports.audit.adjacency import Adjacency
from linksieve.reports.audit.chains import RedirectChain, follow
from linksieve.reports.graph.googlebot import Googlebot
from linksieve.reports.graph.history import why_unpublished
from linksieve.reports.graph.stored import StoredCrawl

Referrers = dict[str, str]  # the anchor text on each page

_ERROR_PAGE = re.compile(r"/[45]0[0-9x](?:\.html?|/)$")
_VIEW = re.compile(r"\?|/[^/]+(?::|%3A)")
_THROUGHOUT = 0.9  # of the pages


class Site:
    def __init__(self, crawl: StoredCrawl, overrides: Mapping[str, object]) -> None:
        self.meta, self.sieve, self.reader = crawl.meta, crawl.sieve, crawl.reader
        self.googlebot = Googlebot(crawl)
        self.settings = Settings.checked(overrides).over(self.meta.settings)
        self.queries = queries = AuditQueries(crawl.reader)
        self.crawled_at = self.googlebot.crawled_at
        self.pages = {page.id: page for page in queries.urls()}
        self.by_url = {page.url: page for page in self.pages.values()}
        self.nodes = [page for page in self.pages.values() if page.state != "skipped"]
        self.fetched = [page for page in self.nodes if page.state == "fetched"]
        self.node_of = queries.nodes_of_variants()
        self.parent_of_variant = queries.parents_of_variants()
        filters = self.sieve.filters
        self.normalized = queries.rewritten_urls() if filters and filters.rewrites else {}
        self.probes = queries.probes()
        self.failing = queries.failing_pages()
        self.unpublished = why_unpublished(crawl.reader)
        self.stale_pages = totals.stale_pages(crawl.reader)
        self._accepted = self.settings.accepted_statuses
        self._unreachable_origins = queries.unreachable_origins()
        self._redirects = queries.redirects()
        self.targets = Adjacency(self._read_targets(), max(self.pages, default=0) + 1)
        links = list(queries.frames_and_refreshes())
        self.frames = [link for link in links if link.kind != "refresh"]
        self.framed = {frame.url for frame in self.frames}
        moves = (link for link in reversed(links) if link.kind == "refresh")
        self.refreshes = {link.source: link.url for link in moves if link.url != link.source}
        self._read_seeds()

    # Pages

    def fact(self, name: str, pages: Iterable[SiteUrl]) -> Iterator[tuple[SiteUrl, Any]]:
        """Each of these fetched pages with its value of a page fact, by the column's name."""
        wanted = bytearray(len(self.targets))  # a set of a million ids takes 50 MB
        for page in pages:
            wanted[page.id] = True
        values = self.queries.facts(name)
        return ((self.pages[n], value) for n, value in values if n < len(wanted) and wanted[n])

    def json_fact(self, name: str, pages: Iterable[SiteUrl]) -> Iterator[tuple[SiteUrl, Any]]:
        """For a fact that is a list or a mapping, from the pages where it is not empty."""
        return ((page, json.loads(text)) for page, text in self.fact(name, pages) if text)

    def indexability(self, page: SiteUrl) -> Indexability | None:
        """As it will be once the site is live."""
        return self.googlebot.indexability(page, page.robots, page.canonical_url, self.closed_by)

    def is_noindex(self, page: SiteUrl) -> bool:
        return self.googlebot.indexability(page, page.robots, None, ["blocked"]) == "noindex"

    def is_blocked(self, page: SiteUrl) -> bool:
        return self.googlebot.disallows(page.url) is not None

    @cached_property
    def closed_by(self) -> list[Indexability]:
        """What keeps search engines from all of the site, as it does on staging."""
        pages = self.own_pages
        tests: dict[Indexability, Callable[[SiteUrl], bool]]
        tests = {"noindex": self.is_noindex, "blocked": self.is_blocked}
        least = max(1, _THROUGHOUT * len(pages))
        return [cause for cause, test in tests.items() if sum(map(test, pages)) >= least]

    @cached_property
    def own_pages(self) -> list[SiteUrl]:
        return [page for page in self.content if not is_view(page.url)]

    @cached_property
    def start_pages(self) -> list[SiteUrl]:
        """Where the start URLs lead."""
        ends = (self.by_url.get(self.final_url(self.pages[start].url)) for start in self.starts)
        return [page for page in ends if page and self.is_content(page)]

    def is_content(self, page: SiteUrl) -> bool:
        """It was fetched, and is a page for visitors to read."""
        is_other = page.url in self.refreshes or page.id in self._documents
        return page.state == "fetched" and not is_other and page.id not in self._spare_files

    @cached_property
    def _documents(self) -> set[int]:
        """Their links are checked, but they have no markup to find fault with."""
        may_have_any = self.settings.documents or self.settings.has_selectors
        types = self.queries.facts("content_type") if may_have_any else ()
        return {task for task, media_type in types if media_type in (*DOCUMENT_TYPES, JSON)}

    @cached_property
    def content(self) -> list[SiteUrl]:
        return [page for page in self.fetched if self.is_content(page)]

    @cached_property
    def distinct(self) -> list[SiteUrl]:
        """The content, without the pages whose canonical page was also fetched."""

        def is_copy(page: SiteUrl) -> bool:
            original = self.by_url.get(page.canonical_url or "")
            return bool(original and original.state == "fetched" and not original.canonical_url)

        return [page for page in self.content if not is_copy(page)]

    @cached_property
    def indexable(self) -> list[SiteUrl]:
        return [page for page in self.content if self.indexability(page) == "indexable"]

    @cached_property
    def copies(self) -> list[list[SiteUrl]]:
        return [pages for _, pages in groups(self.fact("content_hash", self.indexable))]

    @cached_property
    def originals(self) -> list[SiteUrl]:
        """The indexable pages, with only the first of each set of copies."""
        repeats = {page.id for pages in self.copies for page in pages[1:]}
        return [page for page in self.indexable if page.id not in repeats]

    # Links

    def follow(self, url: str) -> RedirectChain:
        return follow(url, self.answer_to, self.sieve.is_outside)

    def final_url(self, url: str) -> str:
        return self.follow(url).final_url

    def answer_to(self, url: str) -> Answer:
        answer = self._recorded_answer(url)
        is_accepted = answer.status in self._accepted and not answer.location
        return answer._replace(state="accepted") if is_accepted else answer

    def assets(self) -> Iterator[Reference]:
        """Those of pages, and those of the style sheets that pages use."""
        sheets: list[str] = []
        seen: set[str] = set()

        def noting_sheets(assets: Iterable[Reference]) -> Iterator[Reference]:
            for asset in assets:
                if asset.kind == "style" and asset.url not in seen:
                    seen.add(asset.url)
                    sheets.append(asset.url)
                yield asset

        yield from noting_sheets(self.queries.assets())
        for sheet in sheets:  # which grows by those that a sheet imports
            yield from noting_sheets(self.queries.assets_of_sheet(self.final_url(sheet)))

    def referrers(self, links: Iterable[Reference]) -> defaultdict[str, Referrers]:
        """For each target. Where a page links to it in several ways, it has all their texts."""
        found: defaultdict[str, Referrers] = defaultdict(dict)
        for link in links:
            found[link.url][link.source] = found[link.url].get(link.source) or link.text
        sources = (self.by_url.get(url) for referrers in found.values() for url in referrers)
        for page, texts in self.json_fact("link_texts", filter(None, sources)):
            for url, text in texts.items():
                if page.url in found.get(target := self.sieve.meant_by(url), ()):
                    found[target][page.url] = text
        return found

    @cached_property
    def faulty_links(self) -> list[tuple[str, RedirectChain, Referrers]]:
        """The start URLs, link targets and assets that do not lead straight to an answer."""
        named = {page.url for page in self.pages.values() if page.state != "fetched"}
        named.update(self.failing, (asset.url for asset in self.assets()))
        # Only --audit reports a single redirect, and finding its referrers can be slow.
        most_hops = 0 if self.settings.audit else 1
        chains = {
            url: chain
            for url, chain in zip(named, map(self.follow, named), strict=True)
            if chain.outcome not in ("fine", "unknown") or len(chain.hops) > most_hops
        }
        nodes = {self.by_url[url].id for url in chains if url in self.by_url}
        assets = (asset for asset in self.assets() if asset.url in chains)
        referrers = self.referrers(itertools.chain(self.queries.links_to(nodes), assets))
        linked = {*referrers, *(self.pages[node].url for node in nodes & self.starts)}
        return [(url, chains[url], referrers[url]) for url in linked]

    def canonicals(self) -> Iterator[tuple[str, str, RedirectChain]]:
        """Each page that names another URL as canonical, that URL, and where it leads."""
        for page in self.fetched:
            if target := page.canonical_url:
                chain = self.follow(target)
                if chain.outcome == "unknown" and not chain.hops:
                    chain = self.follow(self.sieve.meant_by(target))
                yield page.url, target, chain

    @cached_property
    def in_degree(self) -> Sequence[int]:
        """By id, how many other URLs link or redirect to each."""
        counts = [0] * len(self.targets)
        for source, targets in enumerate(self.targets):
            for target in targets:
                counts[target] += target != source
        return counts

    @cached_property
    def pagerank(self) -> Sequence[float]:
        """By id. It is over the nodes, with one link for each ordered pair of them."""
        from linksieve.reports.audit.pagerank import pagerank

        return pagerank([page.id for page in self.nodes], self.targets)

    def _read_targets(self) -> Iterator[tuple[int, set[int]]]:
        redirects = {source: {target} for source, target in self._redirects.items()}
        for source, targets in self.queries.targets():
            yield source, targets.union(redirects.pop(source, ()))
        yield from redirects.items()

    def _read_seeds(self) -> None:
        self.starts: set[int] = set()
        self.sitemaps_of: dict[int, Referrers] = {}
        self.listed_hreflang: dict[int, list[str]] = {}  # as JSON, from each sitemap
        self._files: list[SiteUrl] = []  # of a built folder, that no link had led to
        listed_in = cache(lambda *sitemaps: dict.fromkeys(sitemaps, ""))  # shared, to save memory
        for task, url, sitemap, hreflang in self.queries.seeds():
            page = self.pages.get(self.node_of.get(task, task))
            page = page or self.by_url.get(self.sieve.meant_by(url, SITEMAP if sitemap else START))
            if page is None:
                continue
            if hreflang:
                self.listed_hreflang.setdefault(page.id, []).append(hreflang)
            if sitemap is None:
                self.starts.add(page.id)
            elif sitemap == FOLDER:
                self._files.append(page)
            else:
                self.sitemaps_of[page.id] = listed_in(*self.sitemaps_of.get(page.id, ()), sitemap)

    @cached_property
    def _spare_files(self) -> set[int]:
        """A built folder's error pages, and files that were also read under their linked URL."""
        unlinked = {page.id for page in self._files if not self.in_degree[page.id]}
        if not unlinked:
            return set()
        spare = {node for node in unlinked if _ERROR_PAGE.search(self.pages[node].url)}
        for _, copies in groups(self.fact("content_hash", self.fetched)):
            if not unlinked.issuperset(nodes := {page.id for page in copies}):
                spare |= nodes & unlinked
        return spare

    def _recorded_answer(self, url: str) -> Answer:
        if url in self.failing:
            return self.failing[url]
        page = self.by_url.get(url)
        if page and page.state in REQUESTED:
            target = self._redirects.get(page.id)
            location = None if target is None else self.pages[target].url
            state = "unknown" if is_our_failure(page) else page.state
            return Answer(state, page.status, location, page.detail)
        # A probe is ignored if a rule now refuses its URL, as a new crawl would not make it.
        probe = self.probes.get(url)
        if probe and all(each.step != Step.URL_RULE for each in self.sieve.ruling(url).refusals):
            return probe
        if page and page.state == "queued" and urls.origin_of(url) in self._unreachable_origins:
            return Answer("failed", detail=self._unreachable_origins[urls.origin_of(url)])
        return Answer("unknown")


def is_view(url: str) -> bool:
    """Views with a query, and tools such as Special:Search, are kept from search on purpose."""
    return _VIEW.search(urls.target_of(url)) is not None


def is_our_failure(page: SiteUrl) -> bool:
    """The crawl gave up on the page, at a limit or for an error of its own. The link may work."""
    return page.state == "failed" and page.reason in ("limit", "error") and (page.status or 0) < 400


def shallowest_first(pages: Iterable[SiteUrl]) -> list[SiteUrl]:
    return sorted(pages, key=lambda page: (page.depth is None, page.depth, len(page.url), page.url))


def groups(values: Iterable[tuple[SiteUrl, str | None]]) -> Iterator[tuple[str, list[SiteUrl]]]:
    """Each value that several pages share, and those pages, the shallowest first."""
    first: dict[str, SiteUrl] = {}
    shared: dict[str, list[SiteUrl]] = {}
    for page, value in values:
        if value and first.setdefault(value, page) is not page:
            shared.setdefault(value, [first[value]]).append(page)
    return ((value, shallowest_first(pages)) for value, pages in shared.items())
