"""What a crawl came to on each host."""

from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.store.reader import Reader

_AUTHORITY = "substr(url, instr(url, '//') + 2, instr(substr(url, instr(url, '//') + 2), '/') - 1)"
_WITHOUT_PORT = "rtrim(authority, '0123456789')"
_HOSTS = f"""
    SELECT iif({_WITHOUT_PORT} LIKE '%:', rtrim({_WITHOUT_PORT}, ':'), authority) AS host,
           NOT sum(state = 'queued'), sum(state = 'fetched'), sum(state = 'redirect'),
           sum(state = 'not_html'), sum(state = 'failed'), sum(state = 'skipped'),
           sum(state = 'queued'), group_concat(DISTINCT iif(state = 'queued', reason, NULL))
    FROM (
        SELECT {_AUTHORITY} AS authority, state, level, coalesce(j.reason, h.reason) AS reason
        FROM verdicts j CROSS JOIN tasks ON id = task LEFT JOIN holds h USING (origin)
        WHERE node = task LIMIT -1
    ) GROUP BY host HAVING count(level) ORDER BY host"""


class Host(NamedTuple):
    """The counts are of its URLs."""

    host: str
    complete: bool  # none is queued
    fetched: int
    redirect: int
    not_html: int
    failed: int
    skipped: int
    queued: int
    reasons: str | None  # why they are


def hosts(reader: Reader) -> Iterator[Host]:
    """Those with a URL that the rules admit, by name."""
    return (Host(name, bool(done), *rest) for name, done, *rest in reader.rows(_HOSTS))
