"""What the audit reads from a crawl file, each in one scan."""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from linksieve.store.reader import Reader

_LINKS = "SELECT source, target, kind, anchor_text FROM url_links WHERE kind != 'redirect'"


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
    canonical_url: str | None
    robots: str | None
    script_shell: int | None


class Answer(NamedTuple):
    """What came of one request, without following its redirect."""

    state: str
    status: int | None = None
    location: str | None = None
    detail: str | None = None


class Reference(NamedTuple):
    """A link or an asset. `kind` is the fragment, for a link to one."""

    source: int
    url: str
    kind: str
    text: str = ""


class AuditQueries:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._rows = reader.rows

    def urls(self) -> Iterator[SiteUrl]:
        return map(SiteUrl._make, self._rows(f"SELECT {', '.join(SiteUrl._fields)} FROM urls"))

    def fact(self, name: str) -> Iterator[tuple[int, Any]]:
        """One column of `visits`, by task."""
        return self._rows(f"SELECT task, {name} FROM visits")

    def crawled_at(self) -> float | None:
        return self._reader.value("SELECT max(fetched_at) FROM visits") or None

    def nodes_of_variants(self) -> dict[int, int]:
        return dict(self._rows("SELECT task, node FROM verdicts WHERE task != node"))

    def seeds(self) -> Iterator[tuple[int, str, str | None]]:
        """The task, its URL, and the sitemap that lists it unless it is a start URL."""
        return self._rows("SELECT task, url, sitemap FROM seeds JOIN tasks t ON t.id = task")

    def redirects(self) -> dict[int, int]:
        """Only where that is how the URL ended: a cookie check redirects, and then answers."""
        sql = """SELECT l.source, t.node FROM verdicts s CROSS JOIN links l ON l.source = s.task
            LEFT JOIN link_verdicts r ON r.source = l.source AND r.position = l.position
            CROSS JOIN verdicts t ON t.task = coalesce(r.target, l.target)
            WHERE s.node = s.task AND s.state = 'redirect' AND l.kind = 'redirect'"""
        return dict(self._rows(sql))

    def targets(self) -> Iterator[tuple[int, set[int]]]:
        sql = f"SELECT source, json_group_array(target) FROM ({_LINKS}) GROUP BY source"
        return ((source, set(json.loads(listed))) for source, listed in self._rows(sql))

    def links_of_kind(self, kinds: Collection[str]) -> Iterator[Reference]:
        return self._links_where("kind", kinds)

    def links_to(self, targets: Collection[int]) -> Iterator[Reference]:
        return self._links_where("target", targets)

    def assets(self) -> Iterator[Reference]:
        sql = "SELECT node, url, kind, '' FROM visited CROSS JOIN assets ON source = task"
        return map(Reference._make, self._rows(sql))

    def fragment_links(self) -> Iterator[Reference]:
        sql = """SELECT node, url, fragment, anchor_text
                 FROM visited CROSS JOIN fragment_links ON source = task ORDER BY url, fragment"""
        return map(Reference._make, self._rows(sql))

    def anchor_names(self, task: int) -> frozenset[str] | None:
        names = self._reader.value("SELECT names FROM anchors WHERE task = ?", task)
        return None if names is None else frozenset(json.loads(names))

    def probes(self) -> dict[str, Answer]:
        sql = f"SELECT url, {', '.join(Answer._fields)} FROM probes"
        return {url: Answer(*rest) for url, *rest in self._rows(sql)}

    def unreachable_origins(self) -> dict[str, str]:
        sql = "SELECT origin, detail FROM origins WHERE NOT answered AND reason != 'address'"
        return dict(self._rows(sql))

    def problems(self, source: str) -> dict[str, str]:
        """A message for each URL that had one from this source."""
        sql = """SELECT url, message FROM problems WHERE source = ?
                 AND (task IS NULL OR task IN (SELECT task FROM visited))"""
        return dict(self._rows(sql, source))

    def _links_where(self, column: str, values: Collection[object]) -> Iterator[Reference]:
        sql = f"""SELECT source, url, kind, anchor_text FROM ({_LINKS}) CROSS JOIN tasks
                  WHERE id = target AND {column} IN (SELECT value FROM json_each(?))"""
        return map(Reference._make, self._rows(sql, json.dumps(list(values))) if values else ())
