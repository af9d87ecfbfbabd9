"""What learning rules reads of a crawl: the admitted URLs, and how each one answered."""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, Self

from linksieve.core.parse.facts import PageFacts
from linksieve.core.store.reader import Reader

_CHOSEN = "(SELECT value FROM json_each(?))"
# One row a page is several times as fast as one a link, and few pages have link verdicts.
_LINKS = """
    CASE WHEN EXISTS (SELECT 1 FROM link_verdicts WHERE source = v.task) THEN (
        SELECT json_group_array(coalesce(r.target, l.target))
        FROM links l LEFT JOIN link_verdicts r USING (source, position)
        WHERE l.source = v.task AND position < {most} AND r.refusal IS NULL
    ) ELSE (
        SELECT json_group_array(target) FROM links WHERE source = v.task AND position < {most}
    ) END"""


class AdmittedUrl(NamedTuple):
    task: int
    url: str
    is_seed: bool


class PageAnswer(NamedTuple):
    """The facts that decide what a page is worth."""

    state: str
    reason: str | None
    status: int | None
    robots: str | None
    canonical_url: str | None
    title: str | None
    text_hash: str | None
    text_blocks: bytes | None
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


def admitted_urls(reader: Reader, tasks: Collection[int] | None = None) -> Iterator[AdmittedUrl]:
    sql = """SELECT task, url, level = 0 FROM verdicts CROSS JOIN tasks ON id = task
             WHERE level NOT NULL AND (state != 'skipped' OR reason = 'learned')"""
    return map(AdmittedUrl._make, _of_tasks(reader, sql, tasks))


def stored_answers(
    reader: Reader, tasks: Collection[int] | None, most_links: int, *, counts_items: bool
) -> Iterator[StoredAnswer]:
    """In the order in which their URLs were found. A file of format 1 has no hash of the text."""
    has_items = "EXISTS (SELECT 1 FROM items WHERE task = v.task)" if counts_items else "0"
    sql = f"""SELECT task, {_LINKS.format(most=most_links)}, v.state, v.reason, status, robots,
                     canonical_url, title, coalesce(text_hash, content_hash), text_blocks,
                     script_shell, {has_items}
              FROM visits v CROSS JOIN verdicts j USING (task)
              WHERE v.state = j.state AND v.state != 'skipped'"""
    for row in _of_tasks(reader, sql, tasks):
        yield StoredAnswer(row[0], PageAnswer._make(row[2:]), json.loads(row[1]))


def latest_tasks(reader: Reader, most: int) -> list[int]:
    """Of the requested URLs, those that were found last."""
    sql = "SELECT task FROM visits ORDER BY task DESC LIMIT ?"
    return [task for (task,) in reader.rows(sql, most)]


def with_ancestors(reader: Reader, tasks: Collection[int], generations: int, most: int) -> set[int]:
    """It takes no further generation once it has `most` tasks."""
    sql = f"SELECT parent FROM verdicts WHERE task IN {_CHOSEN} AND parent NOT NULL"
    found, last = set(tasks), set(tasks)
    for _ in range(generations):
        last = {parent for (parent,) in reader.rows(sql, json.dumps(list(last)))} - found
        if len(found := found | last) >= most:
            break
    return found


def learned_refusals(reader: Reader) -> Iterator[tuple[str, str]]:
    """Each URL, and the rule that refused it."""
    sql = """SELECT url, detail FROM verdicts CROSS JOIN tasks ON id = task
             WHERE state = 'skipped' AND reason = 'learned'"""
    return reader.rows(sql)


def _of_tasks(reader: Reader, sql: str, tasks: Collection[int] | None) -> Iterator[Any]:
    if tasks is None:
        return reader.rows(f"{sql} ORDER BY task")
    return reader.rows(f"{sql} AND task IN {_CHOSEN} ORDER BY task", json.dumps(list(tasks)))
