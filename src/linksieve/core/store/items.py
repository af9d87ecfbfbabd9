"""A crawl's items. Those that an extension makes from a page, it can make again."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, cast

from linksieve.core.json_values import read_json
from linksieve.core.store.expressions import IS_CURRENT
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import MetaKey
from linksieve.core.store.writer import Writer

RULE = "_rule"  # the key under which an item names its rule
# By that name, the field for each of whose values readers get one item.
KEYS: MetaKey[dict[str, str]] = MetaKey("item_keys", {})

# The item from the shortest URL stays, so the order of requests does not matter.
_REPEATS = f"""
    SELECT id FROM (
        SELECT o.id, row_number() OVER (
            PARTITION BY k.key, f.value ORDER BY stale NOT NULL, length(url), url, o.id
        ) AS place
        FROM meta CROSS JOIN json_each(meta.value) k CROSS JOIN items o
        CROSS JOIN visited USING (task) CROSS JOIN visits USING (task)
        CROSS JOIN tasks t ON t.id = o.task CROSS JOIN json_each(iif(json_valid(item), item, 0)) f
        WHERE meta.key = '{KEYS.name}' AND f.key = k.value AND f.value NOT IN ('', '[]')
        AND k.key = iif(json_valid(item), coalesce(json_extract(item, '$.{RULE}'), ''), NULL)
    ) WHERE place > 1"""
_IS_SHOWN = f"{IS_CURRENT} AND i.id NOT IN ({_REPEATS})"


class Response(NamedTuple):
    task: int
    url: str
    is_page: bool
    media_type: str | None


def load(item: str) -> dict[str, Any]:
    """User code and earlier releases may have stored values that no export could write."""
    return cast("dict[str, Any]", read_json(item))


def shown(reader: Reader) -> Iterator[dict[str, Any]]:
    sql = f"SELECT item FROM items i WHERE {_IS_SHOWN} ORDER BY id"
    return (load(item) for (item,) in reader.rows(sql))


def count_repeats(reader: Reader) -> int:
    return int(reader.value(f"SELECT count(*) FROM ({_REPEATS})"))


def by_url(reader: Reader) -> Iterator[tuple[str, str]]:
    """Each item's JSON after its page's URL, in that order. The URL is empty if it has none."""
    sql = f"""SELECT coalesce(url, ''), item FROM items i LEFT JOIN tasks t ON t.id = task
              WHERE {_IS_SHOWN} ORDER BY 1, i.id"""
    return reader.rows(sql)


def by_page(
    reader: Reader, *, with_repeats: bool = False
) -> Iterator[tuple[int, str, list[dict[str, Any]]]]:
    """The task, URL and items of each page that has any."""
    sql = f"""SELECT task, url, item FROM items i CROSS JOIN tasks t ON t.id = task
              WHERE {IS_CURRENT if with_repeats else _IS_SHOWN} ORDER BY task, i.id"""
    for (task, url), rows in groupby(reader.rows(sql), itemgetter(0, 1)):
        yield task, url, [load(item) for _, _, item in rows]


def of_page(reader: Reader, task: int) -> list[dict[str, Any]]:
    sql = "SELECT item FROM items WHERE task = ? ORDER BY id"
    return [load(item) for (item,) in reader.rows(sql, task)]


def responses(reader: Reader) -> Iterator[Response]:
    sql = """SELECT id, url, state = 'fetched', content_type FROM visits JOIN tasks ON id = task
             WHERE state IN ('fetched', 'not_html')"""
    return map(Response._make, reader.rows(sql))


def language_of(reader: Reader, task: int) -> str | None:
    """By its Content-Language header."""
    headers = reader.value("SELECT headers FROM visits WHERE task = ?", task)
    return json.loads(headers).get("content-language") if headers else None


def is_left_as_it_was(draft: Reader, task: int) -> bool:
    """Whether the page is still in the graph, and the update has no answer for it."""
    sql = "SELECT 1 FROM visited JOIN visits USING (task) WHERE task = ? AND change IS NULL"
    return bool(draft.value(sql, task))


def replace(writer: Writer, task: int, items: Iterable[str], problem_source: str) -> None:
    """A page's items, which are JSON. The problems met in making the old ones go with them."""
    writer.before_replacing(task, ["items"])
    writer.run("DELETE FROM items WHERE task = ?", task)
    writer.run("DELETE FROM problems WHERE task = ? AND source = ?", task, problem_source)
    sql = "INSERT INTO items (task, item) VALUES (?, ?)"
    writer.db.executemany(sql, ((task, item) for item in items))
