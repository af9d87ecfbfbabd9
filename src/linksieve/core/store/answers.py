"""What learning rules reads of a crawl: the admitted URLs, and how each one answered."""

import json
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Self

from linksieve.core.parse.facts import PageFacts
from linksieve.core.store.reader import Reader

_CHOSEN = "(SELECT value FROM json_each(?))"
_ADMITTED = """SELECT task, url, parent, level FROM verdicts CROSS JOIN tasks ON id = task
               WHERE level NOT NULL AND (state != 'skipped' OR reason = 'learned')"""
# One row a page is several times as fast as one a link, and few pages have link verdicts.
_LINKS = """
    CASE WHEN EXISTS (SELECT 1 FROM link_verdicts WHERE source = v.task) THEN (
        SELECT json_group_array(coalesce(r.target, l.target))
        FROM links l LEFT JOIN link_verdicts r USING (source, position)
        WHERE l.source = v.task AND position < ? AND r.refusal IS NULL
    ) ELSE (
        SELECT json_group_array(target) FROM links WHERE source = v.task AND position < ?
    ) END"""

Sample = Mapping[int, int]  # some tasks, each with the most links to read of it


class AdmittedUrl(NamedTuple):
    id: int
    url: str
    parent: int | None
    level: int


class PageAnswer(NamedTuple):
    """The facts that decide what a page is worth."""

    state: str
    reason: str | None
    status: int | None
    robots: str | None
    canonical_url: str | None
    language: str | None
    text_hash: str | None
    text_blocks: bytes | None
    image_hashes: bytes | None
    script_shell: bool
    has_items: bool  # a spider's; extracted fields say no more than the page's text does

    @classmethod
    def of(cls, facts: PageFacts, *, has_spider: bool) -> Self:
        stored = (getattr(facts, name) for name in cls._fields[:-1])
        return cls._make([*stored, has_spider and bool(facts.items)])


class StoredAnswer(NamedTuple):
    task: int
    answer: PageAnswer
    links: list[int]  # the tasks that its followed links lead to


def admitted_url(reader: Reader, task: int) -> AdmittedUrl | None:
    row = reader.row(f"{_ADMITTED} AND task = ?", task)
    return AdmittedUrl._make(row) if row else None


def stored_answers(
    reader: Reader, sample: Sample | None, *, counts_items: bool
) -> Iterator[StoredAnswer]:
    """In the order in which they came. A file of format 1 has no hash of the text."""
    has_items = "EXISTS (SELECT 1 FROM items WHERE task = v.task)" if counts_items else "0"
    one = f"""SELECT {_LINKS}, state, reason, status, robots, canonical_url,
                     language, coalesce(text_hash, content_hash), text_blocks, image_hashes,
                     script_shell, {has_items}
              FROM visits v WHERE task = ?"""
    chosen = () if sample is None else (json.dumps(list(sample)),)
    in_order = f"""SELECT task FROM visits v CROSS JOIN verdicts j USING (task)
                   WHERE v.state = j.state AND v.state != 'skipped'
                   {f"AND task IN {_CHOSEN}" * len(chosen)} ORDER BY fetched_at, task"""
    for (task,) in reader.rows(in_order, *chosen):
        most_links = sample[task] if sample else sys.maxsize
        links, *facts = reader.row(one, most_links, most_links, task)
        yield StoredAnswer(task, PageAnswer._make(facts), json.loads(links))


def link_labels(reader: Reader, source: int) -> Iterator[tuple[int, str, str]]:
    """The target, text and `rel` of each link on a page."""
    sql = """SELECT coalesce(r.target, l.target), anchor_text, rel
             FROM links l LEFT JOIN link_verdicts r USING (source, position) WHERE source = ?"""
    return reader.rows(sql, source)


def count_links(reader: Reader, tasks: Collection[int]) -> int:
    sql = f"SELECT count(*) FROM links WHERE source IN {_CHOSEN}"
    count: int = reader.value(sql, json.dumps(list(tasks)))
    return count


def first_tasks(reader: Reader, most: int) -> list[int]:
    """Of the requested URLs, those that were found first."""
    return [task for (task,) in reader.rows("SELECT task FROM visits ORDER BY task LIMIT ?", most)]


def latest_tasks(reader: Reader, most: int) -> list[int]:
    """Of the requested URLs, those that were found last."""
    sql = "SELECT task FROM visits ORDER BY task DESC LIMIT ?"
    return [task for (task,) in reader.rows(sql, most)]


def ancestors(reader: Reader, tasks: Collection[int], generations: int, most: int) -> set[int]:
    """It takes no further generation once it has `most` tasks."""
    sql = f"SELECT parent FROM verdicts WHERE task IN {_CHOSEN} AND parent NOT NULL"
    found, last = set[int](), set(tasks)
    for _ in range(generations):
        last = {parent for (parent,) in reader.rows(sql, json.dumps(list(last)))} - found
        if len((found := found | last).difference(tasks)) >= most:
            break
    return found


def first_steps(reader: Reader, tasks: Collection[int], most: int) -> list[int]:
    """Of the way from a start URL to the deepest of these."""
    sql = f"""WITH RECURSIVE way (task, level) AS (
                  SELECT task, max(level) FROM verdicts WHERE task IN {_CHOSEN}
                  UNION SELECT p.task, p.level FROM way CROSS JOIN verdicts j USING (task)
                        CROSS JOIN verdicts p ON p.task = j.parent
              ) SELECT task FROM way WHERE task NOT NULL ORDER BY level LIMIT ?"""
    return [task for (task,) in reader.rows(sql, json.dumps(list(tasks)), most)]


def kept_back(reader: Reader, state: str) -> Iterator[AdmittedUrl]:
    """By learning: those that are `skipped`, or those that are `queued` and wait."""
    sql = f"{_ADMITTED} AND state = '{state}' AND reason = 'learned'"
    return map(AdmittedUrl._make, reader.rows(sql))
