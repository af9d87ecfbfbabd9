"""The nodes, items and problems of a crawl, as a Graph gives them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from linksieve.core.rules.verdicts import REQUESTED, State
from linksieve.core.store.expressions import IS_VISITED
from linksieve.core.store.reader import Reader

_FACTS = (
    *("title", "description", "h1", "canonical_url", "language", "robots"),
    *("size", "elapsed", "content_hash", "stale", "stale_since"),
)
_COLUMNS = f"""id, url, state, depth, status, content_type, reason, detail, user_data, metadata,
               {", ".join(_FACTS)}"""
_NODES = f"SELECT {_COLUMNS} FROM pages"


@dataclass(frozen=True)
class StoredNode:
    """A URL, and what became of it."""

    url: str
    state: State
    depth: int | None
    scanned: bool  # it was requested, whatever the answer
    response_status: int | None
    content_type: str | None
    title: str | None
    metadata: dict[str, Any] = field(hash=False, repr=False)
    user_data: dict[str, Any] = field(hash=False, repr=False)
    reason: str | None
    detail: str | None
    _source: tuple[Reader, int] = field(compare=False, repr=False)

    @property
    def html(self) -> str | None:
        """The page's HTML, if the crawl had `keep_html`."""
        reader, task = self._source
        return reader.html_of(task) if self.state == "fetched" else None


class Problem(NamedTuple):
    """Something that went wrong without failing the page: user code raised, or a limit was met."""

    url: str
    source: str
    message: str


class AuditedNode(NamedTuple):
    node: StoredNode
    canonical_url: str | None  # as the page has these two, whatever a plugin put in the metadata
    robots: str | None
    word_count: int | None
    in_links: int  # how many other URLs link or redirect to it
    headers: dict[str, str]


def audited_nodes(reader: Reader) -> Iterator[AuditedNode]:
    sql = f"""SELECT canonical_url, robots, word_count, coalesce(sources, 0), headers, {_COLUMNS}
              FROM pages LEFT JOIN (
                  SELECT target, count(DISTINCT source) AS sources FROM url_links
                  WHERE kind != 'canonical' AND source != target GROUP BY target
              ) ON target = id WHERE state != 'skipped'"""
    for canonical_url, robots, words, in_links, headers, *row in reader.rows(sql):
        kept = json.loads(headers) if headers else {}
        yield AuditedNode(_node(reader, row), canonical_url, robots, words, in_links, kept)


def nodes(reader: Reader, *, skipped: bool = False) -> Iterator[StoredNode]:
    rows = reader.rows(f"{_NODES} WHERE (state = 'skipped') = ?", skipped)
    return (_node(reader, row) for row in rows)


def node(reader: Reader, url: str) -> StoredNode | None:
    row = reader.row(f"{_NODES} WHERE url = ? AND state != 'skipped'", url)
    return _node(reader, row) if row else None


def node_urls(reader: Reader) -> Iterator[str]:
    return (url for (url,) in reader.rows("SELECT url FROM urls WHERE state != 'skipped'"))


def problems(reader: Reader) -> Iterator[Problem]:
    sql = f"""SELECT url, source, message FROM problems i WHERE task IS NULL OR {IS_VISITED}
              OR (SELECT state FROM verdicts j WHERE j.task = i.task) = 'queued'"""
    return map(Problem._make, reader.rows(sql))


def _node(reader: Reader, row: Sequence[Any]) -> StoredNode:
    task, url, state, depth, status, content_type, reason, detail, user_data, added = row[:10]
    facts = {name: v for name, v in zip(_FACTS, row[10:], strict=True) if v is not None}
    return StoredNode(
        *(url, state, depth, state in REQUESTED, status, content_type, facts.get("title")),
        facts | json.loads(added) if added else facts,
        json.loads(user_data) if user_data else {},
        *(reason, detail, (reader, task)),
    )
