"""What the audit knows of a site, read from the crawl file in a few scans."""

import itertools
import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from linksieve import urls
from linksieve.graph.stored import StoredCrawl
from linksieve.parse import directives
from linksieve.rules.verdicts import REDIRECT, SITEMAP, START

_LINKS = f"SELECT source, target, anchor_text FROM url_links WHERE kind != '{REDIRECT}'"
# A redirect counts only if that is how its URL ended: a cookie check redirects, and then answers.
_REDIRECTS = f"""
    SELECT l.source, t.node FROM verdicts s
    CROSS JOIN links l ON l.source = s.task
    LEFT JOIN link_verdicts r ON r.source = l.source AND r.position = l.position
    CROSS JOIN verdicts t ON t.task = coalesce(r.target, l.target)
    WHERE s.node = s.task AND s.state = 'redirect' AND l.kind = '{REDIRECT}'
"""
_RARE_LINKS = (
    "SELECT source, target, kind FROM url_links WHERE kind IN ('refresh', 'frame', 'iframe')"
)

Referrers = dict[str, str]  # the anchor text on each page


class Page(NamedTuple):
    """A row of the view `urls`: any URL that the crawl met."""

    id: int
    url: str
    state: str
    reason: str | None
    detail: str | None
    depth: int | None
    parent: int | None
    status: int | None
    title: str | None
    description: str | None
    canonical_url: str | None
    robots: str | None
    content_hash: str | None
    script_shell: int | None

    @property
    def is_noindex(self) -> bool:
        return directives.says(self.robots, "noindex", directives.SEARCH_ENGINES)


class Site:
    def __init__(self, crawl: StoredCrawl) -> None:
        self.crawl = crawl
        rows = crawl.reader.rows
        found = map(Page._make, rows(f"SELECT {', '.join(Page._fields)} FROM urls"))
        self.pages = {page.id: page for page in found}
        self.by_url = {page.url: page for page in self.pages.values()}
        self.nodes = [page for page in self.pages.values() if page.state != "skipped"]
        self.fetched = [page for page in self.nodes if page.state == "fetched"]
        # The node of each task that is not one itself.
        self.node_of = dict(rows("SELECT task, node FROM verdicts WHERE task != node"))
        self.redirects: dict[int, int] = dict(rows(_REDIRECTS))
        # Pages that only send the visitor on, by a meta refresh.
        self.stubs: set[int] = set()
        self.frames: list[tuple[str, str, str]] = []  # in the shape of `assets`
        for source, target, kind in rows(_RARE_LINKS):
            if kind != "refresh":
                self.frames.append((self.pages[target].url, self.pages[source].url, kind))
            elif source != target:
                self.stubs.add(source)
        self.targets = self._read_targets()
        self.crawled_at: float | None = crawl.reader.value("SELECT max(fetched_at) FROM visits")
        self.starts: set[int] = set()
        self.sitemaps_of: defaultdict[int, Referrers] = defaultdict(dict)
        for task, sitemap in rows("SELECT task, sitemap FROM seeds"):
            if page := self._seeded(task, SITEMAP if sitemap else START):
                if sitemap:
                    self.sitemaps_of[page.id][sitemap] = ""
                else:
                    self.starts.add(page.id)

    def links_to(self, wanted: Collection[int]) -> Iterator[tuple[str, str, str]]:
        """Target, source and anchor text. One scan serves all, as targets have no index."""
        sql = f"{_LINKS} AND target IN (SELECT value FROM json_each(?))"
        rows = self.crawl.reader.rows(sql, json.dumps(list(wanted))) if wanted else ()
        for source, target, text in rows:
            yield self.pages[target].url, self.pages[source].url, text

    def assets(self) -> Iterator[tuple[str, str, str]]:
        """The URL of each image, script and style, the page that uses it, and its kind."""
        sql = "SELECT url, node, kind FROM visited CROSS JOIN assets ON source = task"
        return ((url, self.pages[node].url, k) for url, node, k in self.crawl.reader.rows(sql))

    def rewritten(self, url: str, kind: str = "a") -> str:
        """The URL that the crawl would take a link to this one for."""
        sieve = self.crawl.sieve
        meant = sieve.rewrite(url, kind) if sieve.rewrites else url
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

    def _read_targets(self) -> dict[int, Sequence[int]]:
        """Each URL's distinct targets, at four bytes a link."""
        sql = f"SELECT source, json_group_array(target) FROM ({_LINKS}) GROUP BY source"
        targets: dict[int, Sequence[int]] = {
            source: array("I", set(json.loads(listed)))
            for source, listed in self.crawl.reader.rows(sql)
        }
        for source, target in self.redirects.items():
            targets[source] = array("I", {target, *targets.get(source, ())})
        return targets

    def _seeded(self, task: int, kind: str) -> Page | None:
        if page := self.pages.get(self.node_of.get(task, task)):
            return page
        url = self.crawl.reader.value("SELECT url FROM tasks WHERE id = ?", task)
        return self.by_url.get(self.rewritten(url, kind))
