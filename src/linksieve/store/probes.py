"""The results of link checks, and the URLs that call for one."""

from collections.abc import Iterable, Iterator

from linksieve.rules.verdicts import Step
from linksieve.store.reader import Reader
from linksieve.store.records import Probe
from linksieve.store.writer import Writer

_COLUMNS = ", ".join(Probe._fields)
# Later steps than these are robots.txt, the address guard and a veto, which all hold.
_UNREQUESTED = f"""
    SELECT url FROM verdicts JOIN tasks ON id = task
    WHERE state = 'skipped' AND step < {Step.TURN} AND node = task AND reason != 'action'
    UNION SELECT url FROM assets WHERE source IN (SELECT task FROM visited)
    UNION SELECT canonical_url FROM urls WHERE canonical_url != url
    UNION SELECT location FROM probes WHERE location IS NOT NULL AND NOT outdated
"""


def unrequested_urls(reader: Reader) -> Iterator[str]:
    return (url for (url,) in reader.rows(_UNREQUESTED))


def stored_probes(reader: Reader) -> dict[str, Probe]:
    return {p.url: p for p in map(Probe._make, reader.rows(f"SELECT {_COLUMNS} FROM probes"))}


def add_probe(writer: Writer, probe: Probe) -> None:
    writer.run(f"INSERT OR REPLACE INTO probes ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", *probe)


def outdate_probes(writer: Writer, state: str | None = None) -> None:
    writer.run("UPDATE probes SET outdated = 1 WHERE state = coalesce(?, state)", state)


def forget_probes(writer: Writer, urls: Iterable[str]) -> None:
    writer.db.executemany("DELETE FROM probes WHERE url = ?", [(url,) for url in urls])
