"""Writing Markdown as a folder of files, each with its page's facts as front matter."""

import base64
import hashlib
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from linksieve import urls
from linksieve.errors import InputError
from linksieve.graph.tables import Row
from linksieve.system import DEVICE_NAME, without_length_limit

# In bytes. With the tag, a name stays near 200, which leaves room in Windows' 260 for the folder.
_LONGEST_PART = 60
_LONGEST_FOLDERS = 120
_TAG_LENGTH = 20  # 100 bits of SHA-256: too many to collide, even on purpose
# What JSON leaves bare, and YAML refuses or reads as a line break.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write(rows: Iterable[Row], folder: Path | None) -> None:
    """Write a file for each page, replacing that of an earlier export."""
    if folder is None:
        raise InputError("md cannot be printed; say where it goes with -o")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        root = without_length_limit(folder)
        for page in rows:
            fields = "".join(f"{key}: {_yaml(page[key])}\n" for key in page if key != "markdown")
            name, chunk = file_name(page["url"]), page.get("chunk", 0)
            _write(root, _chunk_name(name, chunk), f"---\n{fields}---\n\n{page['markdown']}")
            if not chunk:
                _remove_later_chunks(root, name)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None


def file_name(url: str) -> PurePosixPath:
    """Where a page goes within the folder. No two URLs share a file, on any file system.

    A name that gives its URL exactly stands as it is. Any other gets `~` and a hash of the URL.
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


def _chunk_name(page: PurePosixPath, number: int) -> PurePosixPath:
    return page.with_stem(f"{page.stem}~{number}") if number else page


def _remove_later_chunks(root: Path, page: PurePosixPath) -> None:
    """An earlier export may have split the page into more."""
    for number in itertools.count(1):
        if not (path := root / _chunk_name(page, number)).is_file():
            return
        path.unlink()


def _part(text: str) -> str:
    """A name that every file system takes, and that none reads as another."""
    text = unicodedata.normalize("NFKC", unquote(text)).casefold()
    # Marks stay, since many scripts cannot be read without them.
    kept = (c if c in "._-" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    name = "-".join("".join(kept).split()).lstrip(".-")
    name = DEVICE_NAME.sub(r"\1_", name, count=1) if DEVICE_NAME.match(name) else name
    name = name.encode()[:_LONGEST_PART].decode(errors="ignore").rstrip(".")
    return f"{name}_" if not name or DEVICE_NAME.fullmatch(name) else name


def _write(root: Path, name: PurePosixPath, text: str) -> None:
    place = root
    for part in name.parent.parts:
        place /= part
        if place.is_symlink() or place.resolve() != place:  # the second finds a Windows junction
            raise InputError(f"{place} is a link to somewhere else; remove it, or export elsewhere")
        place.mkdir(exist_ok=True)
    # Writing over a link, soft or hard, would change the file that it leads to.
    (place / name.name).unlink(missing_ok=True)
    with (place / name.name).open("x", encoding="utf-8", newline="\n") as file:
        file.write(text)


def _yaml(value: object) -> str:
    quoted = json.dumps(value, ensure_ascii=False)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
