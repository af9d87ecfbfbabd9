"""Items that an extension makes from a page, and can make again."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from linksieve.core.store.reader import Reader
from linksieve.core.store.writer import Writer


def of_page(reader: Reader, task: int) -> list[dict[str, Any]]:
    sql = "SELECT item FROM items WHERE task = ? ORDER BY id"
    return [json.loads(item) for (item,) in reader.rows(sql, task)]


def marked_by(reader: Reader, extension: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each item after the value that the extension keeps for its page, under the task as key."""
    sql = """SELECT value, item FROM extension_state
             CROSS JOIN visited v ON v.task = CAST(key AS INTEGER)
             CROSS JOIN items i ON i.task = v.task WHERE extension = ?"""
    return ((mark, json.loads(item)) for mark, item in reader.rows(sql, extension))


def replace(writer: Writer, task: int, items: Iterable[str], problem_source: str) -> None:
    """A page's items, which are JSON. The problems met in making the old ones go with them."""
    writer.before_replacing(task, ["items"])
    writer.run("DELETE FROM items WHERE task = ?", task)
    writer.run("DELETE FROM problems WHERE task = ? AND source = ?", task, problem_source)
    sql = "INSERT INTO items (task, item) VALUES (?, ?)"
    writer.db.executemany(sql, ((task, item) for item in items))
