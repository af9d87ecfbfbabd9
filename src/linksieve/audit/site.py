"""What the checks know of a site: its URLs and links in memory, and the rest read on demand."""

import itertools
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from linksieve import urls
from linksieve.audit.chains import RedirectChain, follow
from linksieve.graph.stored import StoredCrawl
from linksieve.parse import directives
from linksieve.rules.verdicts import REQUESTED, SITEMAP, START, Step
from linksieve.store.audit import Answer, AuditQueries, SiteUrl

Referrers = dict[str, str]  # the anchor text on each page


class Site:
    def __init__(self, crawl: StoredCrawl) -> None:
        self.meta, self.settings, self.sieve = crawl.meta, crawl.settings, crawl.sieve
        self.queries = queries = AuditQueries(crawl.reader)
        self.crawled_at = queries.crawled_at()
        self.pages = {page.id: page for page in queries.urls()}
        self.by_url = {page.url: page for page in self.pages.values()}
        self.nodes = [page for page in self.pages.values() if page.state != "skipped"]
        self.fetched = [page for page in self.nodes if page.state == "fetched"]
        self.node_of = queries.nodes_of_variants()
        self.probes = queries.probes()
        self._unreachable_origins = queries.unreachable_origins()
        self._redirects = queries.redirects()
        # Each URL's distinct targets, at four bytes a link.
        self.targets: dict[int, Sequence[int]] = {s: array("I", t) for s, t in queries.targets()}
        for source, target in self._redirects.items():
            self.targets[source] = array("I", {target, *self.targets.get(source, ())})
        links = list(queries.links_of_kind(("refresh", "frame", "iframe")))
        self.frames = [link for link in links if link.kind != "refresh"]
        self._meta_redirects = {
            link.source
            for link in links
            if link.kind == "refresh" and link.url != self.pages[link.source].url
        }
        self.content = [page for page in self.fetched if self.is_content(page)]
        self.starts: set[int] = set()
        self.sitemaps_of: defaultdict[int, Referrers] = defaultdict(dict)
        for task, url, sitemap in queries.seeds():
            page = self.pages.get(self.node_of.get(task, task))
            page = page or self.by_url.get(self.rewritten(url, SITEMAP if sitemap else START))
            if page and sitemap:
                self.sitemaps_of[page.id][sitemap] = ""
            elif page:
                self.starts.add(page.id)

    def fact(self, name: str, pages: Iterable[SiteUrl]) -> Iterator[tuple[SiteUrl, Any]]:
        """Each of these fetched pages with its value of a page fact, by the column's name."""
        wanted = {page.id for page in pages}
        return ((self.pages[n], value) for n, value in self.queries.fact(name) if n in wanted)

    def is_content(self, page: SiteUrl) -> bool:
        """It was fetched, and does more than redirect by a meta refresh."""
        return page.state == "fetched" and page.id not in self._meta_redirects

    @cached_property
    def indexable(self) -> list[SiteUrl]:
        def is_canonical(page: SiteUrl) -> bool:
            canonical = page.canonical_url or page.url
            return canonical == page.url or self.rewritten(canonical) == page.url

        return [page for page in self.content if not is_noindex(page) and is_canonical(page)]

    @cached_property
    def copies(self) -> list[list[SiteUrl]]:
        return [pages for _, pages in groups(self.fact("content_hash", self.indexable))]

    @cached_property
    def originals(self) -> list[SiteUrl]:
        """The indexable pages, with one standing for each set of copies."""
        repeats = {page.id for pages in self.copies for page in pages[1:]}
        return [page for page in self.indexable if page.id not in repeats]

    def follow(self, url: str) -> RedirectChain:
        return follow(url, self._answer)

    @cached_property
    def faulty_links(self) -> list[tuple[str, RedirectChain, Referrers]]:
        """The start URLs, link targets and assets that fail, or redirect more than once."""
        named = {page.url for page in self.pages.values() if page.state != "fetched"}
        named.update(asset.url for asset in self.queries.assets())
        chains = {url: c for url in named if (c := self.follow(url)).fails or len(c.hops) > 1}
        nodes = {self.by_url[url].id for url in chains if url in self.by_url}
        referrers: dict[str, Referrers] = {self.pages[node].url: {} for node in nodes & self.starts}
        for link in itertools.chain(self.queries.links_to(nodes), self.queries.assets()):
            if link.url in chains:
                texts, source = referrers.setdefault(link.url, {}), self.pages[link.source].url
                texts[source] = texts.get(source) or link.text
        return [(url, chains[url], texts) for url, texts in referrers.items()]

    def sitemap_entries(self) -> Iterator[tuple[str, RedirectChain, Referrers]]:
        for node, sitemaps in self.sitemaps_of.items():
            yield self.pages[node].url, self.follow(self.pages[node].url), sitemaps

    def canonicals(self) -> Iterator[tuple[str, str, RedirectChain]]:
        """Each page that names another URL as canonical, that URL, and where it leads."""
        for page in self.fetched:
            if (target := page.canonical_url) and target != page.url:
                chain = self.follow(target)
                if chain.outcome == "unknown" and not chain.hops:
                    chain = self.follow(self.rewritten(target))
                yield page.url, target, chain

    def rewritten(self, url: str, kind: str = "a") -> str:
        """The URL that the crawl would take a link to this one for."""
        meant = self.sieve.rewrite(url, kind) if self.sieve.rewrites else url
        return urls.identity(meant) if isinstance(meant, str) else url

    @cached_property
    def in_degree(self) -> Mapping[int, int]:
        """How many other URLs link or redirect to each."""
        counts = Counter(itertools.chain.from_iterable(self.targets.values()))
        counts.subtract(source for source, targets in self.targets.items() if source in targets)
        return counts

    @cached_property
    def pagerank(self) -> Mapping[int, float]:
        """Over the nodes, and one link for each ordered pair of them."""
        import rustworkx

        network: rustworkx.PyDiGraph[None, None] = rustworkx.PyDiGraph()
        places = network.add_nodes_from([None] * len(self.nodes))
        place_of = {page.id: place for page, place in zip(self.nodes, places, strict=True)}
        for source, targets in self.targets.items():
            if (origin := place_of.get(source)) is not None:
                pairs = [(origin, place_of[target]) for target in targets if target in place_of]
                network.extend_from_edge_list(pairs)
        # The library multiplies the tolerance by the number of nodes.
        ranks = rustworkx.pagerank(network, tol=1e-9 / (len(places) or 1), max_iter=1000)
        return {node: ranks[place] for node, place in place_of.items()}

    def _answer(self, url: str) -> Answer:
        page = self.by_url.get(url)
        if page and page.state in REQUESTED:
            target = self._redirects.get(page.id)
            location = None if target is None else self.pages[target].url
            state = "unknown" if is_our_failure(page) else page.state
            return Answer(state, page.status, location, page.detail)
        # A rule added since the probe silences it, as it would in a new crawl.
        if url in self.probes and all(
            r.step != Step.URL_RULE for r in self.sieve.ruling(url).refusals
        ):
            return self.probes[url]
        if page and page.state == "queued" and urls.origin_of(url) in self._unreachable_origins:
            return Answer("failed", detail=self._unreachable_origins[urls.origin_of(url)])
        return Answer("unknown")


def is_noindex(page: SiteUrl) -> bool:
    return directives.says(page.robots, "noindex", directives.SEARCH_ENGINES)


def is_our_failure(page: SiteUrl) -> bool:
    """The crawl gave up on the page, at a limit or for an error of its own. The link may work."""
    return page.state == "failed" and page.reason in ("limit", "error") and (page.status or 0) < 400


def groups(values: Iterable[tuple[SiteUrl, str | None]]) -> Iterator[tuple[str, list[SiteUrl]]]:
    """Each value that several pages share, and those pages, the shallowest first."""
    first: dict[str, SiteUrl] = {}
    shared: dict[str, list[SiteUrl]] = {}
    for page, value in values:
        if value and first.setdefault(value, page) is not page:
            shared.setdefault(value, [first[value]]).append(page)
    for value, pages in shared.items():
        yield value, sorted(pages, key=lambda p: (p.depth is None, p.depth, len(p.url), p.url))
