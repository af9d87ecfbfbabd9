"""What a crawl came to, in counts and examples."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from linksieve.store.reader import Reader


class Reason(NamedTuple):
    reason: str
    detail: str
    urls: int


class DeadEnd(NamedTuple):
    url: str
    reason: str
    detail: str


class KnownUrl(NamedTuple):
    url: str
    refused_at: int | None  # a `Step`


class StoredVerdict(NamedTuple):
    state: str
    reason: str | None
    detail: str | None
    parent: int | None


def states(reader: Reader) -> Counter[str]:
    sql = "SELECT state, count(*) FROM verdicts WHERE node = task GROUP BY 1"
    return Counter(dict(reader.rows(sql)))


def reasons(reader: Reader, state: str) -> Iterator[Reason]:
    """The commonest first."""
    sql = """SELECT reason, detail, count(*) FROM verdicts WHERE state = ? AND node = task
             AND reason NOT NULL GROUP BY 1, 2 ORDER BY 3 DESC, 2"""
    return map(Reason._make, reader.rows(sql, state))


def known_urls(reader: Reader) -> Iterator[KnownUrl]:
    sql = """SELECT url, CASE state WHEN 'skipped' THEN step END
             FROM verdicts JOIN tasks ON id = task WHERE node = task"""
    return map(KnownUrl._make, reader.rows(sql))


def verdicts(reader: Reader) -> dict[int, StoredVerdict]:
    rows = reader.rows("SELECT task, state, reason, detail, parent FROM verdicts")
    return {task: StoredVerdict(*verdict) for task, *verdict in rows}


def start_states(reader: Reader) -> Collection[str]:
    return [
        state for (state,) in reader.rows("SELECT DISTINCT state FROM verdicts WHERE depth = 0")
    ]


def first_dead_end(reader: Reader) -> DeadEnd | None:
    """Starts are the first tasks, and where their redirects ended says most."""
    row = reader.row("""
        SELECT url, reason, detail FROM verdicts JOIN tasks ON id = task WHERE reason NOT NULL
        AND (depth = 0 OR task IN (SELECT task FROM seeds WHERE sitemap IS NULL)
             OR NOT EXISTS (SELECT 1 FROM verdicts WHERE state = 'fetched'))
        ORDER BY task LIMIT 1
    """)
    return DeadEnd._make(row) if row else None


def stale_pages(reader: Reader) -> int:
    sql = "SELECT count(*) FROM visits CROSS JOIN visited USING (task) WHERE stale NOT NULL"
    return int(reader.value(sql))


def changes(reader: Reader) -> dict[str, int]:
    sql = """SELECT change, count(*) FROM visits CROSS JOIN visited USING (task)
             WHERE change NOT NULL AND node = task GROUP BY 1"""
    return dict(reader.rows(sql))


def unlinked_pages(reader: Reader) -> int:
    sql = """SELECT count(*) FROM visits v WHERE outdated AND state != 'skipped'
             AND NOT EXISTS (SELECT 1 FROM verdicts j WHERE j.task = v.task)"""
    return int(reader.value(sql))


def links_by_rule(reader: Reader) -> dict[int, int]:
    """How many links each link rule took. It costs a scan of every link."""
    sql = """SELECT json_extract(remark, '$.rule') AS rule, count(*) FROM url_links
             WHERE remark NOT NULL AND rule NOT NULL GROUP BY 1"""
    return dict(reader.rows(sql))


def items_by_rule(reader: Reader) -> dict[int, int]:
    sql = """SELECT json_extract(claim, '$.rule'), count(*)
             FROM items JOIN visited USING (task) JOIN verdicts USING (task) GROUP BY 1"""
    return dict(reader.rows(sql))


def rule_that_outranked(reader: Reader, rule: int) -> int | None:
    sql = """SELECT json_extract(remark, '$.rule') FROM links, json_each(remark, '$.outranked')
             WHERE remark NOT NULL AND value = ?"""
    found: int | None = reader.value(sql, rule)
    return found


def has_page_with_content(reader: Reader) -> bool:
    return bool(reader.value("SELECT 1 FROM visits WHERE state = 'fetched' AND NOT script_shell"))


def a_script_shell(reader: Reader) -> str | None:
    sql = """SELECT url FROM visits JOIN visited USING (task) JOIN tasks ON id = task
             WHERE script_shell"""
    found: str | None = reader.value(sql)
    return found


def a_url_to_explain(reader: Reader) -> str | None:
    sql = """SELECT url FROM urls WHERE state IN ('skipped', 'failed')
             ORDER BY reason = 'scope' LIMIT 1"""
    found: str | None = reader.value(sql)
    return found
