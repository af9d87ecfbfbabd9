"""What a crawl came to, in counts and examples."""

import json
import random
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from linksieve.core.store.expressions import IS_CURRENT
from linksieve.core.store.reader import Reader
from linksieve.core.store.tasks import count_waiting

# What the table `totals` holds.
COUNTING = """
    SELECT state, coalesce(reason, '') AS reason, coalesce(detail, '') AS detail, count(*) AS urls
    FROM verdicts WHERE node = task GROUP BY 1, 2, 3"""


class Reason(NamedTuple):
    reason: str
    detail: str
    urls: int


class KnownUrl(NamedTuple):
    url: str
    refused_at: int | None  # a `Step`


class StoredVerdict(NamedTuple):
    state: str
    reason: str | None
    detail: str | None
    parent: int | None


def states(reader: Reader) -> Counter[str]:
    return Counter(dict(reader.rows(f"SELECT state, sum(urls) FROM {_totals(reader)} GROUP BY 1")))


def reasons(reader: Reader, state: str) -> list[Reason]:
    """The commonest first."""
    sql = f"SELECT reason, detail, urls FROM {_totals(reader)} WHERE state = ?"
    counts = Counter({(reason, detail): urls for reason, detail, urls in reader.rows(sql, state)})
    if state == "queued":
        waiting = counts["", ""]
        # max_pages keeps all the rest queued, which need not be counted.
        holds = "SELECT *, detail GLOB 'max_pages (*' AS is_last FROM holds ORDER BY is_last"
        for origin, reason, detail, is_last in reader.rows(holds):
            urls = waiting if is_last else count_waiting(reader, origin)
            counts[reason, detail] += urls
            waiting -= urls
    found = (Reason(why, detail, n) for (why, detail), n in counts.items() if why and n > 0)
    return sorted(found, key=lambda each: (-each.urls, each.detail))


def _totals(reader: Reader) -> str:
    return "totals" if reader.value("SELECT 1 FROM totals") else f"({COUNTING})"


def known_urls(reader: Reader) -> Iterator[KnownUrl]:
    sql = """SELECT url, CASE state WHEN 'skipped' THEN step END
             FROM verdicts JOIN tasks ON id = task WHERE node = task"""
    return map(KnownUrl._make, reader.rows(sql))


def sample_of_nodes(reader: Reader, step: int) -> list[str]:
    """The URL of one task in every `step`. Not the first, as links come in patterns."""
    last = reader.value("SELECT max(task) FROM verdicts") or 0
    chance = random.Random(0)
    ids = [first + chance.randrange(step) for first in range(1, last + 1, step)]
    sql = """SELECT url FROM json_each(?) CROSS JOIN verdicts ON task = value
             CROSS JOIN tasks t ON t.id = task WHERE node = task AND state != 'skipped'"""
    return [url for (url,) in reader.rows(sql, json.dumps(ids))]


def verdicts(reader: Reader) -> dict[int, StoredVerdict]:
    rows = reader.rows("""
        SELECT task, state, coalesce(j.reason, h.reason), coalesce(j.detail, h.detail), parent
        FROM verdicts j LEFT JOIN holds h USING (origin)""")
    return {task: StoredVerdict(*verdict) for task, *verdict in rows}


def has_start_in(reader: Reader, states: Collection[str]) -> bool:
    """Starts are the first tasks, so this ends early in a crawl that got anywhere."""
    sql = "SELECT 1 FROM verdicts WHERE depth = 0 AND state IN (SELECT value FROM json_each(?))"
    return bool(reader.value(sql, json.dumps(list(states))))


def first_dead_end(reader: Reader) -> tuple[str, str, str] | None:
    """Its URL, reason and detail. Starts come first, and where their redirects ended says most."""
    row = reader.row("""
        SELECT url, reason, detail FROM verdicts JOIN tasks ON id = task WHERE reason NOT NULL
        AND (depth = 0 OR task IN (SELECT task FROM seeds WHERE sitemap IS NULL)
             OR NOT EXISTS (SELECT 1 FROM verdicts WHERE state = 'fetched'))
        ORDER BY task LIMIT 1
    """)
    return row or None


def stale_pages(reader: Reader, *, but: str = "") -> int:
    """`but` is a failure that does not count."""
    sql = """SELECT count(*) FROM visits CROSS JOIN visited USING (task)
             WHERE stale NOT NULL AND stale != ?"""
    return int(reader.value(sql, but))


def has_page_with_content(reader: Reader) -> bool:
    return bool(reader.value("SELECT 1 FROM visits WHERE state = 'fetched' AND NOT script_shell"))


def a_script_shell(reader: Reader) -> str | None:
    sql = """SELECT url FROM visits CROSS JOIN visited USING (task) CROSS JOIN tasks ON id = task
             WHERE script_shell"""
    return reader.value(sql) or None


def a_url_to_explain(reader: Reader) -> str | None:
    """A page of the site that is missing, sooner than a file or another site's page."""
    sql = """SELECT url FROM urls WHERE state IN ('skipped', 'failed') AND id < 100000
             ORDER BY reason = 'scope', reason = 'extension', url LIKE '%?%', state = 'skipped', id
             LIMIT 1"""
    return reader.value(sql) or None


def has_items(reader: Reader) -> bool:
    return bool(reader.value(f"SELECT 1 FROM items i WHERE {IS_CURRENT}"))


def has_page(reader: Reader, *, counts_files: bool) -> bool:
    """With `counts_files`, any other answer or an item will do, as for a spider."""
    found = states(reader)
    return bool(found["fetched"] or (counts_files and (found["not_html"] or has_items(reader))))
