"""Writing a sitemap, or an index and its parts: https://www.sitemaps.org/protocol.html"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from linksieve.core.errors import InputError
from linksieve.core.parse.sitemaps import MAX_SIZE
from linksieve.core.text import counted
from linksieve.reports.export.formats import write_text, xml_text

_MOST_URLS = 50_000  # in one file
_DOCUMENT = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</{root}>\n'
)


class Sitemap(NamedTuple):
    root: str  # the URL of the folder where it will be published
    lastmods: dict[str, str | None]  # for each page's URL


def write_sitemap(sitemap: Sitemap, out: Path | None) -> None:
    """Write to `out`, or to standard output for None."""
    parts = list(_split(_entry("url", *page) for page in sitemap.lastmods.items()))
    if len(parts) == 1:
        _write("urlset", parts[0], out)
        return
    if out is None or (out.exists() and not out.is_file()):
        raise InputError(
            f"{counted(len(sitemap.lastmods), 'page')} need {len(parts)} sitemaps and an index; "
            "name a file for the index with -o"
        )
    files = [out.with_stem(f"{out.stem}-{number + 1}") for number in range(len(parts))]
    for file, entries in zip(files, parts, strict=True):
        _write("urlset", entries, file)
    names = (quote(file.name, errors="surrogateescape") for file in files)
    _write("sitemapindex", [_entry("sitemap", sitemap.root + name) for name in names], out)


def _entry(name: str, url: str, lastmod: str | None = None) -> str:
    location = xml_text(url).replace("'", "&apos;")
    date = f"<lastmod>{lastmod}</lastmod>" if lastmod else ""
    return f"<{name}><loc>{location}</loc>{date}</{name}>\n"


def _split(entries: Iterable[str]) -> Iterator[list[str]]:
    """Entries are ASCII, so their length is their size."""
    part: list[str] = []
    size = len(_DOCUMENT)
    for entry in entries:
        if len(part) == _MOST_URLS or size + len(entry) > MAX_SIZE:
            yield part
            part, size = [], len(_DOCUMENT)
        part.append(entry)
        size += len(entry)
    yield part


def _write(root: str, entries: list[str], out: Path | None) -> None:
    write_text(_DOCUMENT.format(root=root, entries="".join(entries)), out)
