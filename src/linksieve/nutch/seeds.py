"""Seed lists: a URL on each line, with optional `key=value` metadata after tabs."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from linksieve.core.errors import InputError, warn
from linksieve.core.text import read_lines
from linksieve.nutch import java

_FLOAT = re.compile(r"[+-]?(?:NaN|Infinity|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?[fFdD]?)")
_NUMBERS = ("nutch.score", "nutch.fetchInterval", "nutch.fetchInterval.fixed")


class SeedLine(NamedTuple):
    url: str  # as typed: not yet normalized or filtered
    metadata: dict[str, str]
    where: str


def read_seeds(path: str | os.PathLike[str]) -> list[SeedLine]:
    """The seeds of one file, or of the files directly inside a folder, in the order of names."""
    return list(seeds_in(Path(path)))


def seeds_in(path: Path) -> Iterator[SeedLine]:
    files = [path]
    if path.is_dir():
        # Hidden files are checksums and the like, which Hadoop does not read either.
        files = sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
        if not files:
            raise InputError(f"there is no seed file in {path}")
    return (seed for file in files for seed in parse_seeds(read_lines(file), file.name))


def parse_seeds(lines: Iterable[str], name: str) -> Iterator[SeedLine]:
    for number, line in enumerate(lines, 1):
        url, _, rest = line.partition("\t")
        url, where = java.trim(url), f"{name}, line {number}"
        if url and not url.startswith("#"):
            if "\ufffd" in url:
                raise InputError(f"{where}: not UTF-8 text; save the file as UTF-8")
            yield SeedLine(url, _metadata(rest, where), where)
        elif not url and "://" in rest and not rest.lstrip().startswith("#"):
            warn(f"{where}: skipped, because a tab comes before the URL")


def _metadata(text: str, where: str) -> dict[str, str]:
    metadata = {}
    for piece in java.trim(text).split("\t"):
        key, equals, value = piece.partition("=")
        if not equals:
            continue
        if key in _NUMBERS and not _is_number(key, value):
            warn(f"{where}: {key} is ignored, because '{value}' is not a number of its kind")
        elif not (key == "nutch.fetchInterval.fixed" and value.startswith("-")):
            metadata[key] = value
    return metadata


def _is_number(key: str, value: str) -> bool:
    if key == "nutch.score":
        return bool(_FLOAT.fullmatch(java.trim(value)))
    return java.integer(value) is not None
