"""A crawl file with the rules that it was crawled under: what every tool that reads one needs."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from linksieve import urls
from linksieve.nutch_conf import stored_nutch
from linksieve.rules.edges import EdgeJudge
from linksieve.rules.sieve import Sieve
from linksieve.settings.model import Settings
from linksieve.settings.sieve import sieve_of_crawl
from linksieve.store.reader import Reader
from linksieve.store.records import Meta

# A URL's several tasks may each have links, so sources are sorted to keep a node's together.
# Columns: source URL, target URL, kind, anchor text, rel, source depth, target depth.
_LINKS = """
    SELECT s.url, u.url, l.kind, l.anchor_text, l.rel, s.depth, n.depth
    FROM (
        SELECT v.task, url, j.depth FROM visited v
        CROSS JOIN tasks ON id = v.task CROSS JOIN verdicts j ON j.task = v.node
        WHERE {sources} ORDER BY v.node, v.task LIMIT -1
    ) s
    CROSS JOIN links l ON l.source = s.task
    LEFT JOIN link_verdicts r ON r.source = l.source AND r.position = l.position
    CROSS JOIN verdicts t ON t.task = coalesce(r.target, l.target)
    CROSS JOIN verdicts n ON n.task = t.node
    CROSS JOIN tasks u ON u.id = t.task
    WHERE {links}
"""
_FOLLOWED_TO_A_NODE = "r.refusal IS NULL AND n.state != 'skipped'"
_TASKS_OF_URL = "(SELECT id FROM tasks WHERE url = ?1)"


class StoredCrawl:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._meta_version, self._meta = reader.version(), reader.meta()
        self._referrer_queries = 0
        self._indexed_version: int | None = None

    @property
    def meta(self) -> Meta:
        """As it is now: a crawl may have written to the file since it was opened."""
        if (version := self.reader.version()) not in (None, self._meta_version):
            self._meta, self._meta_version = self.reader.meta(), version
            for name in ("settings", "sieve", "edge_judge", "links_by_spider_rule"):
                vars(self).pop(name, None)
        return self._meta

    @cached_property
    def settings(self) -> Settings:
        return Settings.checked(self.meta.settings, f"{self.reader.path} has unusable settings")

    @cached_property
    def sieve(self) -> Sieve:
        meta = self.meta
        sieve = sieve_of_crawl(self.settings, meta, stored_nutch(meta.nutch))
        sieve.widen_scope(*meta.joined_origins)
        return sieve

    @cached_property
    def edge_judge(self) -> EdgeJudge:
        return EdgeJudge(self.settings.url_rules, self.settings.edge_rules)

    @cached_property
    def links_by_spider_rule(self) -> dict[int, int]:
        """How many links each rule took. It costs a scan of every link."""
        sql = """SELECT json_extract(remark, '$.rule'), count(*) FROM url_links
                 WHERE remark LIKE '%"rule": %' GROUP BY 1"""
        return dict(self.reader.rows(sql)) if self.meta.spider_rules else {}

    def identify(self, typed: str) -> str | None:
        """The identity of a URL as it was typed. A bare path is on the first start URL's site."""
        base = self.meta.start_urls[0] if typed.startswith("/") else None
        url = urls.resolve(typed if base else urls.complete(typed), base)
        return url and urls.identity(url)

    def counts(self) -> Counter[str]:
        """The number of URLs in each state."""
        sql = "SELECT state, count(*) FROM verdicts WHERE node = task GROUP BY 1"
        return Counter(dict(self.reader.rows(sql)))

    def stale_pages(self) -> int:
        sql = "SELECT count(*) FROM visits JOIN visited USING (task) WHERE stale NOT NULL"
        return int(self.reader.value(sql))

    def url_row(self, url: str, columns: str) -> Any:
        return self.reader.row(f"SELECT {columns} FROM pages WHERE url = ?", url)

    def links(self) -> Iterator[Any]:
        """One row of `_LINKS` for each source, target and kind."""
        return _distinct(self.reader.rows(_LINKS.format(sources=1, links=1)), by_kind=True)

    def followed_links(self) -> Iterator[Any]:
        """What the edge rules are asked about: one row for each ordered pair of nodes."""
        sql = _LINKS.format(sources=1, links=_FOLLOWED_TO_A_NODE)
        return _distinct(self.reader.rows(sql), by_kind=False)

    def edges(self) -> Iterator[Any]:
        return self._kept(self.followed_links())

    def edges_from(self, url: str) -> Iterator[Any]:
        sql = _LINKS.format(sources=f"v.task IN {_TASKS_OF_URL}", links=_FOLLOWED_TO_A_NODE)
        return self._kept(_distinct(self.reader.rows(sql, url), by_kind=False))

    def links_from(self, url: str) -> Iterator[Any]:
        sql = _LINKS.format(sources=f"v.task IN {_TASKS_OF_URL}", links=1)
        return _distinct(self.reader.rows(sql, url), by_kind=True)

    def links_to(self, url: str) -> Iterator[Any]:
        sources = f"""v.task IN (
            SELECT source FROM {self._links_by_target()} WHERE target IN {_TASKS_OF_URL}
            UNION SELECT source FROM link_verdicts WHERE target IN {_TASKS_OF_URL})"""
        links = f"coalesce(r.target, l.target) IN {_TASKS_OF_URL}"
        sql = _LINKS.format(sources=sources, links=links)
        return _distinct(self.reader.rows(sql, url), by_kind=True)

    def _kept(self, rows: Iterator[Any]) -> Iterator[Any]:
        judge = self.edge_judge
        if judge.keeps_all:
            return rows
        return (row for row in rows if judge.judge(row[0], row[1], row[5], row[6]).admits)

    def _links_by_target(self) -> str:
        """The file has no index of targets, which would slow every crawl to save one quick scan.

        A caller who keeps asking gets a private one, for as long as the file does not change.
        """
        self._referrer_queries += 1
        version = self.reader.value("PRAGMA data_version")
        table = f"temp.targets_{version}"
        if self._indexed_version == version:
            return table
        if self._referrer_queries % 20:
            return "links"
        columns = "target, source"
        self.reader.row(f"CREATE TABLE {table} ({columns}, PRIMARY KEY ({columns})) WITHOUT ROWID")
        self.reader.row(f"INSERT OR IGNORE INTO {table} SELECT {columns} FROM links ORDER BY 1, 2")
        self._indexed_version = version
        return table


def _distinct(rows: Iterator[Any], *, by_kind: bool) -> Iterator[Any]:
    """Rewriting can make two links of a page one."""
    source, seen = None, set[object]()
    for row in rows:
        if row[0] != source:
            source, seen = row[0], set()
        key = row[1:3] if by_kind else row[1]
        if key not in seen:
            seen.add(key)
            yield row
