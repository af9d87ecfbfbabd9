"""Some of a crawl's kept pages, found in a time that does not grow with the crawl."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from linksieve.core.store.reader import Reader

_SPREAD = 2000  # pages, from all over the crawl
_NEARBY = 200  # on each side of a URL in alphabetical order, and from the crawl's start


class KeptUrl(NamedTuple):
    task: int
    url: str
    depth: int | None
    language: str | None
    canonical_url: str | None
    h1: str | None
    script_shell: bool


_KEPT = f"""SELECT id, {", ".join(KeptUrl._fields[1:])} FROM pages
            WHERE state = 'fetched' AND EXISTS (SELECT 1 FROM bodies WHERE task = id)"""


def at(reader: Reader, url: str) -> KeptUrl | None:
    row = reader.row(f"{_KEPT} AND url = ?", url)
    return KeptUrl._make(row) if row else None


def around(reader: Reader, urls: Iterable[str] = ()) -> list[KeptUrl]:
    """All pages of a small crawl. Of a large one, also those whose URLs resemble these."""
    tasks = [task for (task,) in reader.rows("SELECT task FROM bodies LIMIT ?", _SPREAD + 1)]
    if len(tasks) > _SPREAD:
        last = reader.value("SELECT max(task) FROM bodies")
        sql = "SELECT (SELECT min(task) FROM bodies WHERE task >= value) FROM json_each(?)"
        starts = json.dumps([last * step // _SPREAD for step in range(_SPREAD)])
        tasks = [*tasks[:_NEARBY], *(task for (task,) in reader.rows(sql, starts))]
        nearby = """SELECT id FROM tasks WHERE url {} ?
                    AND EXISTS (SELECT 1 FROM bodies WHERE task = id) ORDER BY url {} LIMIT ?"""
        for url in urls:
            for sql in (nearby.format(">", "ASC"), nearby.format("<", "DESC")):
                tasks += (task for (task,) in reader.rows(sql, url, _NEARBY))
    sql = f"{_KEPT} AND id IN (SELECT value FROM json_each(?))"
    return list(map(KeptUrl._make, reader.rows(sql, json.dumps(tasks))))
