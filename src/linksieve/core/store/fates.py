"""What a crawl file holds about one URL."""

from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.parse.records import PageProblem
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Probe

_TASKS = "task IN (SELECT id FROM tasks WHERE url = ?)"


class Fate(NamedTuple):
    id: int
    state: str
    reason: str | None
    detail: str | None
    depth: int | None
    status: int | None
    stale: str | None
    stale_since: float


def fate_of(reader: Reader, url: str) -> Fate | None:
    row = reader.row(f"SELECT {', '.join(Fate._fields)} FROM pages WHERE url = ?", url)
    return Fate._make(row) if row else None


def path_to(reader: Reader, url: str) -> list[str]:
    """The URLs along a shortest way from a start URL."""
    path: list[str] = []
    task = reader.value("SELECT id FROM urls WHERE url = ?", url)
    sql = "SELECT url, parent FROM verdicts JOIN tasks ON id = task WHERE id = ? AND depth NOT NULL"
    seen = set()  # during an update, old and new parents may form a circle
    while task not in seen and (row := reader.row(sql, task)):
        seen.add(task)
        url, task = row
        path.append(url)
    return list(dict.fromkeys(path))[::-1]


def problems_of(reader: Reader, url: str) -> Iterator[PageProblem]:
    rows = reader.rows(f"SELECT source, message FROM problems WHERE {_TASKS}", url)
    return map(PageProblem._make, rows)


def sitemaps_of(reader: Reader, url: str) -> list[str | None]:
    """Those that list the URL, and None if it is a start URL."""
    rows = reader.rows(f"SELECT DISTINCT sitemap FROM seeds WHERE {_TASKS}", url)
    return [sitemap for (sitemap,) in rows]


def link_rules_of(reader: Reader, url: str) -> list[int]:
    sql = f"SELECT DISTINCT json_extract(claim, '$.rule') AS rule FROM verdicts WHERE {_TASKS}"
    return [rule for (rule,) in reader.rows(f"{sql} AND rule NOT NULL", url)]


def was_requested(reader: Reader, url: str) -> bool:
    return bool(reader.value(f"SELECT 1 FROM visits WHERE {_TASKS} AND state != 'skipped'", url))


def robots_of(reader: Reader, origin: str) -> bytes:
    return reader.value("SELECT robots FROM origins WHERE origin = ?", origin) or b""


def robots_files(reader: Reader) -> dict[str, bytes]:
    return dict(reader.rows("SELECT origin, robots FROM origins WHERE robots NOT NULL"))


def uses_as_asset(reader: Reader, url: str) -> list[tuple[str, str]]:
    """Each page and style sheet that loads the URL, and as what."""
    sql = """SELECT t.url, kind FROM assets a CROSS JOIN visited ON task = source
             CROSS JOIN tasks t ON t.id = node WHERE a.url = ?
             UNION SELECT sheet, kind FROM sheet_assets WHERE url = ?"""
    return list(reader.rows(sql, url, url))


def probe_of(reader: Reader, url: str) -> Probe | None:
    row = reader.row(f"SELECT {', '.join(Probe._fields)} FROM probes WHERE url = ?", url)
    return Probe._make(row) if row else None


def urls_with(reader: Reader, text: str) -> Iterator[str]:
    """The known URLs that hold the text, in any case."""
    sql = """SELECT url FROM tasks WHERE instr(lower(url), ?)
             AND EXISTS (SELECT 1 FROM verdicts WHERE task = id AND node = id)"""
    return (url for (url,) in reader.rows(sql, text))
