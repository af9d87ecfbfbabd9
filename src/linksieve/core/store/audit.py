"""What the audit reads from a crawl file, each in one scan."""

import json
import sys
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from linksieve.core.store.expressions import FAILING_PAGES
from linksieve.core.store.reader import Reader

# A canonical URL is crawled in an audit, but no visitor follows it.
_IS_LINK = "kind NOT IN ('redirect', 'canonical')"


class SiteUrl(NamedTuple):
    """Any URL that the crawl met, with the columns that the audit keeps in memory."""

    id: int
    url: str
    state: str
    reason: str | None
    detail: str | None
    depth: int | None
    parent: int | None
    status: int | None
    title: str | None
    canonical_url: str | None  # if it is another URL
    robots: str | None
    script_shell: int | None


class Answer(NamedTuple):
    """What came of one request, without following its redirect."""

    state: str
    status: int | None = None
    location: str | None = None
    detail: str | None = None
    size: int | None = None
    wall: str | None = None


class Reference(NamedTuple):
    """A link or an asset, from the URL `source`."""

    source: str
    url: str
    kind: str
    text: str = ""


class FragmentReference(NamedTuple):
    source: str
    url: str
    fragment: str
    text: str


class AuditQueries:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._rows = reader.rows

    def urls(self) -> Iterator[SiteUrl]:
        columns = ", ".join(SiteUrl._fields).replace("canonical_url", "nullif(canonical_url, url)")
        for row in self._rows(f"SELECT {columns} FROM urls"):
            # Most of these texts are the same on every page.
            node, url, state, reason, detail, *rest, robots, script_shell = row
            repeated = state, reason, detail, robots
            state, reason, detail, robots = (text and sys.intern(text) for text in repeated)
            yield SiteUrl._make((node, url, state, reason, detail, *rest, robots, script_shell))

    def facts(self, *columns: str) -> Iterator[Any]:
        """Each task, with these columns of `visits`."""
        return self._rows(f"SELECT task, {', '.join(columns)} FROM visits")

    def crawled_at(self) -> float | None:
        sql = "SELECT max(coalesce(confirmed_at, fetched_at)) FROM visits"
        return self._reader.value(sql) or None

    def nodes_of_variants(self) -> dict[int, int]:
        return dict(self._rows("SELECT task, node FROM verdicts WHERE task != node"))

    def heading_and_signature(self, page: SiteUrl) -> tuple[str | None, bytes | None]:
        sql = "SELECT h1, text_signature FROM visits WHERE task = ?"
        return self._reader.row(sql, page.id) or (None, None)

    def seeds(self) -> Iterator[tuple[int, str, str | None, str | None]]:
        """The task, its URL, and unless it is a start URL, its sitemap and its hreflang there."""
        sql = "SELECT task, url, sitemap, hreflang FROM seeds JOIN tasks t ON t.id = task"
        return self._rows(sql)

    def redirects_with_fragments(self) -> set[str]:
        sql = """SELECT url FROM urls u WHERE state = 'redirect'
                 AND EXISTS (SELECT 1 FROM fragment_links WHERE source = u.id)"""
        return {url for (url,) in self._rows(sql)}

    def unanswered_pages(self) -> Iterator[tuple[str, str]]:
        """Those that may have failed in an outage, each with its failure."""
        return self._rows("""
            SELECT url, coalesce(stale, detail) FROM visits CROSS JOIN visited USING (task)
            CROSS JOIN tasks ON id = task
            WHERE ask_again OR (stale NOT NULL AND failing IS NULL)""")

    def parents_of_variants(self) -> dict[int, int | None]:
        """For those that a path from a start URL leads to."""
        sql = "SELECT task, parent FROM verdicts WHERE task != node AND depth NOT NULL"
        return dict(self._rows(sql))

    def rewritten_urls(self) -> dict[str, int]:
        """Each URL as a link spelled it, and the node that the rules took it for."""
        sql = """SELECT url, node FROM link_verdicts r CROSS JOIN links l USING (source, position)
                 CROSS JOIN tasks ON id = l.target CROSS JOIN verdicts ON task = r.target
                 WHERE r.target != l.target"""
        return dict(self._rows(sql))

    def redirects(self) -> dict[int, int]:
        """Only where that is how the URL ended: a cookie check redirects, and then answers."""
        sql = """SELECT l.source, t.node FROM verdicts s CROSS JOIN links l ON l.source = s.task
            LEFT JOIN link_verdicts r ON r.source = l.source AND r.position = l.position
            CROSS JOIN verdicts t ON t.task = coalesce(r.target, l.target)
            WHERE s.node = s.task AND s.state = 'redirect' AND l.kind = 'redirect'"""
        return dict(self._rows(sql))

    def targets(self) -> Iterator[tuple[int, set[int]]]:
        sql = "SELECT source, json_group_array(target) FROM url_links"
        sql += f" WHERE {_IS_LINK} GROUP BY source"
        return ((source, set(json.loads(listed))) for source, listed in self._rows(sql))

    def frames_and_refreshes(self) -> Iterator[Reference]:
        """The refreshes are those that redirect. Any other has a `rel` that says why not."""
        return self._links("kind IN ('frame', 'iframe') OR (kind = 'refresh' AND rel = '')")

    def nofollow_links(self) -> Iterator[Reference]:
        return self._links("instr(rel, 'nofollow')")

    def links_to(self, targets: Collection[int]) -> Iterator[Reference]:
        """One scan serves all, since targets have no index."""
        if not targets:
            return iter(())
        condition = f"{_IS_LINK} AND target IN (SELECT value FROM json_each(?))"
        return self._links(condition, json.dumps(list(targets)))

    def assets(self) -> Iterator[Reference]:
        sql = """SELECT t.url, a.url, kind, '' FROM visited
                 CROSS JOIN assets a ON source = task CROSS JOIN tasks t ON t.id = node"""
        return map(Reference._make, self._rows(sql))

    def assets_of_sheet(self, url: str) -> Iterator[Reference]:
        sql = "SELECT sheet, url, kind, '' FROM sheet_assets WHERE sheet = ?"
        return map(Reference._make, self._rows(sql, url))

    def fragment_links(self) -> Iterator[FragmentReference]:
        sql = """SELECT t.url, f.url, fragment, anchor_text FROM visited
                 CROSS JOIN fragment_links f ON source = task CROSS JOIN tasks t ON t.id = node
                 ORDER BY f.url, fragment"""
        return map(FragmentReference._make, self._rows(sql))

    def anchor_names(self, task: int) -> frozenset[str] | None:
        names = self._reader.value("SELECT names FROM anchors WHERE task = ?", task)
        return None if names is None else frozenset(json.loads(names))

    def probes(self) -> dict[str, Answer]:
        sql = f"SELECT url, {', '.join(Answer._fields)} FROM probes"
        return {url: Answer(*rest) for url, *rest in self._rows(sql)}

    def failing_pages(self) -> dict[str, Answer]:
        """The failure of each page whose last good copy is kept, though its host is up."""
        rows = self._rows(FAILING_PAGES)
        return {url: Answer("failed", status, detail=why) for url, status, why in rows}

    def unreachable_origins(self) -> dict[str, str]:
        sql = "SELECT origin, detail FROM origins WHERE NOT answered AND reason != 'address'"
        return dict(self._rows(sql))

    def problems(self, source: str) -> dict[str, str]:
        """A message for each URL that had one from this source."""
        sql = """SELECT url, message FROM problems WHERE source = ?
                 AND (task IS NULL OR task IN (SELECT task FROM visited))"""
        return dict(self._rows(sql, source))

    def _links(self, condition: str, *parameters: object) -> Iterator[Reference]:
        sql = f"""SELECT s.url, t.url, kind, anchor_text FROM url_links
                  CROSS JOIN tasks s ON s.id = source CROSS JOIN tasks t ON t.id = target
                  WHERE {condition}"""
        return map(Reference._make, self._rows(sql, *parameters))
