"""Stored pages as Markdown: a folder of files, or rows for a search index."""

import base64
import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from linksieve import urls
from linksieve.errors import InputError
from linksieve.export.content import to_markdown

# In bytes. With the tag, a name stays near 200, which leaves room in Windows' 260 for the folder.
_LONGEST_PART = 60
_LONGEST_FOLDERS = 120
_TAG_LENGTH = 20  # 100 bits of SHA-256: too many to collide, even on purpose
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")
# What JSON leaves bare, and YAML refuses or reads as a line break.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class StoredPage(NamedTuple):
    url: str
    title: str | None
    content_hash: str
    html: str


def rows(pages: Iterable[StoredPage]) -> Iterator[dict[str, str | None]]:
    for page in pages:
        yield {**_facts(page), "markdown": _markdown(page)}


def write_folder(pages: Iterable[StoredPage], folder: Path) -> int:
    """Write a file for each page, replacing that of an earlier export, and say how many."""
    written = 0
    try:
        folder.mkdir(parents=True, exist_ok=True)
        root = folder.resolve()
        for page in pages:
            fields = "".join(f"{key}: {_yaml(value)}\n" for key, value in _facts(page).items())
            _write(root, file_name(page.url), f"---\n{fields}---\n\n{_markdown(page)}")
            written += 1
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    return written


def file_name(url: str) -> PurePosixPath:
    """Where a page goes within the folder. No two URLs share a file, on any file system.

    A name that spells its URL exactly stands as it is. Any other gets `~` and a hash of the URL.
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
    spelled = [site[0], *folders[1:], "" if stem == "index" else stem]
    if spelled != [host, *parents, leaf] or mark:
        digest = hashlib.sha256(url.encode()).digest()
        stem += "~" + base64.b32encode(digest).decode().lower()[:_TAG_LENGTH]
    return PurePosixPath(*folders, f"{stem}.md")


def _part(text: str) -> str:
    """A name that every file system takes, and that none reads as another."""
    text = unicodedata.normalize("NFKC", unquote(text)).casefold()
    # Marks stay, since many scripts cannot be read without them.
    kept = (c if c in "._-" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    name = "-".join("".join(kept).split()).lstrip(".-")
    name = _DEVICE.sub(r"\1_", name, count=1) if _DEVICE.match(name) else name
    name = name.encode()[:_LONGEST_PART].decode(errors="ignore").rstrip(".")
    return f"{name}_" if not name or _DEVICE.fullmatch(name) else name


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


def _facts(page: StoredPage) -> dict[str, str | None]:
    title = page.title and _SURROGATE.sub("\ufffd", page.title)
    return {"url": page.url, "title": title, "hash": page.content_hash}


def _markdown(page: StoredPage) -> str:
    return to_markdown(_SURROGATE.sub("\ufffd", page.html), page.url)


def _yaml(value: str | None) -> str:
    quoted = json.dumps(value, ensure_ascii=False)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
