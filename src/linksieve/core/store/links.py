"""The links of a crawl as its rules now have them, by URL."""

from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.store.reader import Reader

# A URL's several tasks may each have links, so sources are sorted to keep a node's together.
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
_TASKS_OF_URL = "(SELECT id FROM tasks WHERE url = ?)"
_SCANS_BEFORE_INDEXING = 20


class LinkRow(NamedTuple):
    source: str
    target: str
    kind: str
    anchor_text: str
    rel: str
    source_depth: int | None
    target_depth: int | None


def links(
    reader: Reader, source: str | None = None, *, followed: bool = False
) -> Iterator[LinkRow]:
    """One for each source, target and kind; or if `followed`, for each ordered pair of nodes."""
    sources = f"v.task IN {_TASKS_OF_URL}" if source else 1
    sql = _LINKS.format(sources=sources, links=_FOLLOWED_TO_A_NODE if followed else 1)
    return _distinct(reader, sql, *[source] * bool(source), by_kind=not followed)


class Referrers:
    """The file has no index of targets, which would slow every crawl to save one quick scan.

    A caller who keeps asking gets a private one, for as long as the file does not change.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._scans = 0
        self._indexed_version: int | None = None

    def of(self, url: str) -> Iterator[LinkRow]:
        sources = f"""v.task IN (
            SELECT source FROM {self._table()} WHERE target IN {_TASKS_OF_URL}
            UNION SELECT source FROM link_verdicts WHERE target IN {_TASKS_OF_URL})"""
        wanted = f"coalesce(r.target, l.target) IN {_TASKS_OF_URL}"
        sql = _LINKS.format(sources=sources, links=wanted)
        return _distinct(self._reader, sql, url, url, url, by_kind=True)

    def _table(self) -> str:
        version = self._reader.version()
        table = f"temp.targets_{version}"
        if self._indexed_version == version:
            return table
        self._scans += 1
        if self._scans % _SCANS_BEFORE_INDEXING:
            return "links"
        columns = "target INTEGER, source INTEGER, PRIMARY KEY (target, source)"
        self._reader.row(f"CREATE TABLE {table} ({columns}) WITHOUT ROWID")
        rows = "SELECT target, source FROM links ORDER BY 1, 2"
        self._reader.row(f"INSERT OR IGNORE INTO {table} {rows}")
        self._indexed_version = version
        return table


def _distinct(reader: Reader, sql: str, *parameters: object, by_kind: bool) -> Iterator[LinkRow]:
    """Rewriting can make two links of a page one."""
    source, seen = None, set[object]()
    for link in map(LinkRow._make, reader.rows(sql, *parameters)):
        if link.source != source:
            source, seen = link.source, set()
        key = (link.target, link.kind) if by_kind else link.target
        if key not in seen:
            seen.add(key)
            yield link


def kind_and_text(reader: Reader, source: int | None, target: int) -> tuple[str, str]:
    """Of the first link from one task to another. Both are empty if there is none."""
    sql = """
        SELECT kind, anchor_text FROM links l LEFT JOIN link_verdicts r USING (source, position)
        WHERE source = ? AND coalesce(r.target, l.target) = ? ORDER BY position"""
    return reader.row(sql, source, target) or ("", "")
