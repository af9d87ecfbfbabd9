"""The results of link checks, and the URLs that call for one."""

from collections.abc import Iterable, Iterator, Mapping

from linksieve.core.rules.verdicts import Step
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Probe
from linksieve.core.store.writer import Writer

_COLUMNS = ", ".join(Probe._fields)
# The later steps, which are robots.txt, the address guard and a veto, apply to link checks too.
_UNREQUESTED = f"""
    SELECT DISTINCT url, kind FROM assets WHERE source IN (SELECT task FROM visited)
    UNION ALL SELECT url, 'link' FROM verdicts JOIN tasks ON id = task
    WHERE state = 'skipped' AND step < {Step.FETCH} AND node = task AND reason != 'action'
    AND id NOT IN (SELECT target FROM links WHERE instr(remark, '"refused": "action"'))
    UNION ALL SELECT DISTINCT canonical_url, 'link' FROM urls WHERE canonical_url != url
    UNION ALL SELECT json_extract(value, '$[1]'), 'link' FROM seeds, json_each(hreflang)
    UNION ALL SELECT location, 'link' FROM probes WHERE location IS NOT NULL AND NOT outdated
"""


def unrequested_urls(reader: Reader) -> Iterator[tuple[str, str]]:
    """Each with its kind of asset. A URL may come more than once."""
    return reader.rows(_UNREQUESTED)


def assets_of_sheets(reader: Reader) -> Iterator[tuple[str, str]]:
    """From the style sheets that are up to date, in the shape of `unrequested_urls`."""
    sql = "SELECT a.url, kind FROM sheet_assets a JOIN probes p ON p.url = sheet WHERE NOT outdated"
    return reader.rows(sql)


def all_pages_upgrade(reader: Reader) -> bool:
    """Whether every page has browsers use https for what it loads, as its style sheets then do."""
    sql = "SELECT 1 FROM pages WHERE state = 'fetched' AND upgrades_requests IS NULL"
    return not reader.value(sql)


def set_sheet_assets(writer: Writer, sheet: str, kinds: Mapping[str, str]) -> None:
    writer.run("DELETE FROM sheet_assets WHERE sheet = ?", sheet)
    rows = [(sheet, url, kind) for url, kind in kinds.items()]
    writer.db.executemany("INSERT INTO sheet_assets VALUES (?, ?, ?)", rows)


def stored_probes(reader: Reader) -> dict[str, Probe]:
    return {p.url: p for p in map(Probe._make, reader.rows(f"SELECT {_COLUMNS} FROM probes"))}


def add_probe(writer: Writer, probe: Probe) -> None:
    values = ", ".join("?" * len(probe))
    writer.run(f"INSERT OR REPLACE INTO probes ({_COLUMNS}) VALUES ({values})", *probe)


def outdate_probes(writer: Writer, state: str | None = None) -> None:
    writer.run("UPDATE probes SET outdated = 1 WHERE state = coalesce(?, state)", state)


def forget_all_probes(writer: Writer) -> None:
    writer.run("DELETE FROM probes")
    writer.run("DELETE FROM sheet_assets")


def forget_probes(writer: Writer, urls: Iterable[str]) -> None:
    writer.db.executemany("DELETE FROM probes WHERE url = ?", [(url,) for url in urls])
    sheets = "SELECT url FROM probes WHERE state = 'not_html'"
    writer.run(f"DELETE FROM sheet_assets WHERE sheet NOT IN ({sheets})")
