"""A list of URLs as users have it: a plain list, a table, or a Nutch seed folder."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.settings.url_table import head_of, is_path, layout_of, urls_in_table
from linksieve.core.text import lines_of, read_lines
from linksieve.nutch.seeds import parse_seeds, seeds_in


class Listed(NamedTuple):
    url: str  # as it was typed, but for the site that a path is given
    where: str
    metadata: Mapping[str, str] = {}  # of a Nutch seed
    cells: Iterable[tuple[str, str]] = ()  # of a table's row, each after its heading


def read_url_list(path: Path, column: str | None, site: str | None) -> Iterator[Listed]:
    """`site` is a URL of the site that bare paths belong to. The path - is standard input."""
    listed = None
    for listed in _entries(path, column, has_site=site is not None):
        if "\ufffd" in listed.url:
            raise InputError(f"{listed.where}: not UTF-8 text; save the file as UTF-8")
        if not is_path(listed.url):
            yield listed
        elif site:
            yield listed._replace(url=urls.origin_of(urls.typed_url(site)) + listed.url)
        else:
            advice = "give a start URL too, to say on which site"
            raise InputError(f"{listed.where}: '{listed.url:.80}' is a path; {advice}")
    if listed is None:
        raise InputError(f"{path} contains no URL")


def _entries(path: Path, column: str | None, *, has_site: bool) -> Iterator[Listed]:
    if path.is_dir():
        return (Listed(seed.url, seed.where, seed.metadata) for seed in seeds_in(path))
    is_piped = str(path) == "-"
    name = "standard input" if is_piped else path.name
    lines = lines_of(cast("BufferedReader", sys.stdin.buffer)) if is_piped else read_lines(path)
    head = head_of(lines)
    lines = chain(head, lines)
    if layout := layout_of("".join(head), name, column, takes_paths=has_site):
        rows = urls_in_table(lines, layout, name)
        return (Listed(url, where, {}, layout.headed(cells)) for url, where, cells in rows)
    return (Listed(seed.url, seed.where, seed.metadata) for seed in parse_seeds(lines, name))
