"""The known URLs and the queue, for the frontier. No query here costs more as a crawl grows."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from linksieve.core.rules.verdicts import State, Step, Verdict
from linksieve.core.store.reader import Reader

_TASKS = """
    SELECT t.id, t.url, t.variant, t.spelling, v.state, v.reason, v.detail, v.outdated,
           j.node, j.step, j.state, j.reason, j.detail,
           j.depth, j.level, j.hops, j.priority, j.place, j.parent, j.claim
    FROM json_each(?) wanted {joins}
    LEFT JOIN visits v ON v.task = t.id LEFT JOIN verdicts j ON j.task = t.id
"""
_WITH_URLS = _TASKS.format(joins="CROSS JOIN tasks t ON t.url = wanted.value")
_WITH_IDS = _TASKS.format(
    joins="CROSS JOIN tasks one ON one.id = wanted.value CROSS JOIN tasks t ON t.url = one.url"
)
_WAITING = "FROM verdicts WHERE state = 'queued' AND reason IS NULL"


class TaskRow(NamedTuple):
    id: int
    url: str
    variant: str
    request_url: str | None
    visit_state: State | None
    visit_reason: str | None
    visit_detail: str | None
    is_outdated: bool
    node: int
    step: int
    state: State | None
    reason: str | None
    detail: str | None
    depth: int | None
    level: int | None
    hops: int
    priority: int
    place: int | None
    parent: int | None
    claim: str | None

    @property
    def outcome(self) -> Verdict | None:
        state = self.visit_state
        return Verdict(Step.FETCH, state, self.visit_reason, self.visit_detail) if state else None

    @property
    def verdict(self) -> Verdict | None:
        return Verdict(self.step, self.state, self.reason, self.detail) if self.state else None


class Waiting(NamedTuple):
    place: int
    task: int


def last_id(reader: Reader) -> int:
    return reader.value("SELECT max(id) FROM tasks") or 0


def with_urls(reader: Reader, urls: Sequence[str]) -> Iterator[TaskRow]:
    return map(TaskRow._make, reader.db.execute(_WITH_URLS, [json.dumps(urls)]).fetchall())


def with_ids(reader: Reader, ids: Sequence[int]) -> Iterator[TaskRow]:
    """These tasks, and the others for their URLs."""
    return map(TaskRow._make, reader.db.execute(_WITH_IDS, [json.dumps(ids)]).fetchall())


def claims(reader: Reader) -> dict[int, str]:
    sql = "SELECT task, claim FROM visits CROSS JOIN verdicts USING (task) WHERE claim NOT NULL"
    return dict(reader.rows(sql))


def visited_ids(reader: Reader) -> list[int]:
    return [task for (task,) in reader.rows("SELECT task FROM visited")]


def requested_urls(reader: Reader) -> Iterator[str]:
    sql = """SELECT url FROM visited v CROSS JOIN verdicts j USING (task)
             CROSS JOIN tasks ON id = task WHERE v.node = task AND state != 'skipped'"""
    return (url for (url,) in reader.rows(sql))


def further_states(reader: Reader) -> Counter[str]:
    """Of the tasks that do not stand for their URL."""
    rows = reader.rows("SELECT state, count(*) FROM verdicts WHERE node != task GROUP BY 1")
    return Counter(dict(rows))


def further_holds(reader: Reader) -> set[str | None]:
    sql = """SELECT reason FROM verdicts INDEXED BY further_tasks
             WHERE node != task AND state = 'queued'"""
    return {reason for (reason,) in reader.rows(sql) if reason}


def waiting_origins(reader: Reader, after: str = "") -> Iterator[str]:
    origin = after
    while origin := reader.value(f"SELECT min(origin) {_WAITING} AND origin > ?", origin):
        yield origin


def held_origins(reader: Reader) -> list[str]:
    """Those with a task that is queued for a reason of its own."""
    sql = "SELECT DISTINCT origin FROM verdicts WHERE state = 'queued' AND reason NOT NULL"
    return [origin for (origin,) in reader.rows(sql)]


def waiting(reader: Reader, origin: str, first: Waiting, most: int) -> list[Waiting]:
    """In the order of the queue. SQLite seeks by the task only where the place is exact."""
    sql = f"SELECT place, task {_WAITING} AND origin = ? AND {{}} ORDER BY place, task LIMIT ?"
    found: list[Waiting] = []
    for condition, values in (("place = ? AND task >= ?", first), ("place > ?", first[:1])):
        rows = reader.rows(sql.format(condition), origin, *values, most - len(found))
        found += map(Waiting._make, rows)
    return found


def too_deep(reader: Reader, origin: str) -> list[int]:
    sql = "SELECT task FROM verdicts WHERE state = 'queued' AND reason = 'max-depth' AND origin = ?"
    return [task for (task,) in reader.rows(sql, origin)]


def count_waiting(reader: Reader, origin: str) -> int:
    return int(reader.value(f"SELECT count(*) {_WAITING} AND origin = ?", origin))
