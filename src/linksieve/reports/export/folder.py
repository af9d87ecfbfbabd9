"""Writing Markdown as a folder of files, each with its page's facts as front matter."""

import base64
import hashlib
import itertools
import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache
from operator import itemgetter
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.system import DEVICE_NAME, without_length_limit
from linksieve.core.text import counted
from linksieve.reports.export.drafts import draft_of, remove_abandoned_drafts
from linksieve.reports.graph.tables import Row, Table

# In bytes. With the tag, a name stays near 200, which leaves room in Windows' 260 for the folder.
_LONGEST_PART = 60
_LONGEST_FOLDERS = 120
_TAG_LENGTH = 20  # 100 bits of SHA-256: too many to collide, even on purpose
_HEAD = re.compile(r'---\nurl: ("https?://(?:[^\0-\x1f"\\]|\\["\\])+")\n')
# What JSON leaves bare, and YAML refuses or reads as a line break.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write(table: Table, folder: Path | None) -> None:
    """Write a file for each page. Replace or remove those of an earlier export, and no other."""
    if folder is None:
        raise InputError("md cannot be printed; say where it goes with -o")
    in_the_way: list[Path] = []
    prepare = cache(_prepare_folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        root = without_length_limit(folder)
        for url, chunks in itertools.groupby(table.rows(), itemgetter("url")):
            name = file_name(url)
            prepare(root, name.parent)
            others = _write_page(root / name, url, chunks)
            in_the_way += [folder / name.parent / other.name for other in others]
        _remove_gone(root, table.is_gone)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    if in_the_way:
        more = f" and {counted(len(in_the_way) - 1, 'other file')}" if in_the_way[1:] else ""
        raise InputError(
            f"{in_the_way[0]}{more} did not come from an export, and will not be replaced by a "
            "page. The other pages were written; move what is in the way, or export elsewhere"
        )


def file_name(url: str) -> PurePosixPath:
    """Where a page goes within the folder. No two URLs share a file, on any file system.

    A name that spells its URL exactly is used as it is. Any other gets `~` and a hash of the URL.
    Only files end in `.md`, so none can be in the way of a folder.
    """
    path, mark, query = urls.target_of(url).partition("?")
    host = urls.host_of(url)
    *parents, leaf = path.split("/")[1:]
    site = [_part(host), str(urls.port_of(url) or ""), "http" if url.startswith("http:") else ""]
    folders = ["+".join(filter(None, site))]
    for parent in parents:
        name = _part(parent)
        folders.append(name + "_" if name.endswith(".md") else name)
        if len("/".join(folders).encode()) > _LONGEST_FOLDERS:
            folders.pop()
            break
    stem = _part((leaf or "index") + mark + query)
    shown = [site[0], *folders[1:], "" if stem == "index" else stem]
    if shown != [host, *parents, leaf] or mark:
        digest = hashlib.sha256(url.encode()).digest()
        stem += "~" + base64.b32encode(digest).decode().lower()[:_TAG_LENGTH]
    return PurePosixPath(*folders, f"{stem}.md")


def _part(text: str) -> str:
    """A name that is valid on every file system, and that none confuses with another name."""
    text = unicodedata.normalize("NFKC", unquote(text)).casefold()
    # Marks stay, since many scripts cannot be read without them.
    kept = (c if c in "._-" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    name = "-".join("".join(kept).split()).lstrip(".-")
    name = DEVICE_NAME.sub(r"\1_", name, count=1) if DEVICE_NAME.match(name) else name
    name = name.encode()[:_LONGEST_PART].decode(errors="ignore").rstrip(".")
    return f"{name}_" if not name or DEVICE_NAME.fullmatch(name) else name


def _prepare_folder(root: Path, folder: PurePosixPath) -> None:
    place = root
    for part in folder.parts:
        place /= part
        if place.is_symlink() or place.resolve() != place:  # the second finds a Windows junction
            raise InputError(f"{place} is a link to somewhere else; remove it, or export elsewhere")
        place.mkdir(exist_ok=True)
    remove_abandoned_drafts(place)


def _write_page(path: Path, url: str, chunks: Iterable[Row]) -> list[Path]:
    """Write all of a page's chunks or none. Returns any unrelated files that are in the way."""
    texts = {_chunk_path(path, row.get("chunk", 0)): _text(row) for row in chunks}
    if others := [file for file in texts if os.path.lexists(file) and _url_in(file) != url]:
        return others
    with ExitStack() as drafts:
        for file, text in texts.items():
            drafts.enter_context(draft_of(file)).write_text(text, encoding="utf-8", newline="\n")
    # An earlier export may have split the page into more.
    later = (_chunk_path(path, number) for number in itertools.count(len(texts)))
    for file in itertools.takewhile(os.path.lexists, later):
        if _url_in(file) == url:
            file.unlink()
    return []


def _chunk_path(page: Path, number: int) -> Path:
    return page.with_stem(f"{page.stem}~{number}") if number else page


def _remove_gone(root: Path, is_gone: Callable[[str], bool]) -> None:
    """A copy that the user gave another name or place stays."""
    for folder, _, names in os.walk(root, topdown=False):
        for file in (Path(folder, name) for name in names if name.endswith(".md")):
            if (url := _url_in(file)) and is_gone(url):
                page = root / file_name(url)
                is_chunk = re.fullmatch(rf"{re.escape(page.stem)}~[0-9]+", file.stem)
                if file == page or (is_chunk and file.parent == page.parent):
                    file.unlink()
                    _remove_if_empty(file.parent, root)


def _remove_if_empty(folder: Path, root: Path) -> None:
    while folder != root and not any(folder.iterdir()):
        folder.rmdir()
        folder = folder.parent


def _url_in(file: Path) -> str | None:
    """The page of which this file is an export, going by its front matter."""
    if file.is_symlink() or not file.is_file():
        return None
    with file.open(encoding="utf-8", errors="replace") as lines:
        found = _HEAD.fullmatch(lines.readline(4) + lines.readline())
        fields = itertools.takewhile(lambda line: line != "---\n", lines)
        is_export = found and any(line.startswith("hash: ") for line in fields)
        return json.loads(found[1]) if found and is_export else None


def _text(row: Row) -> str:
    fields = "".join(f"{key}: {_yaml(row[key])}\n" for key in row if key != "markdown")
    return f"---\n{fields}---\n\n{row['markdown']}"


def _yaml(value: object) -> str:
    quoted = json.dumps(value, ensure_ascii=False)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
