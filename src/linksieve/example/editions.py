"""The example site as it is at first, a day later, and after it has moved to other URLs."""

import re
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).with_name("site")
_NEW_PATHS = {
    r"/plants/\w+/([\w-]+)\.html": r"/shop/\1",
    r"/plants/": "/shop/",
    r"/guides/shade\.html": "/advice/low-light",
    r"/guides/(\w+)\.html": r"/advice/\1",
    r"/guides/": "/advice/",
}


class Edition(StrEnum):
    FIRST = "first"
    EDITED = "edited"
    MOVED = "moved"


class Site(NamedTuple):
    files: dict[str, str]  # by their paths in URLs
    redirects: dict[str, str]


def site_of(edition: Edition) -> Site:
    site = Site(_files(), {"/sale": "/spring-sale", "/spring-sale": "/offers.html"})
    if edition is Edition.EDITED:
        royal = "/plants/ferns/royal.html"
        site.files[royal] = site.files[royal].replace("£12.50", "£14.00")
        del site.files["/plants/herbs/sorrel.html"]
    if edition is Edition.MOVED:
        files = {_moved(path): _moved(text) for path, text in site.files.items()}
        return Site(files, site.redirects | {"/plants/": "/shop/", "/guides/": "/"})
    return site


def _files() -> dict[str, str]:
    return {
        f"/{file.relative_to(_FOLDER).as_posix()}".removesuffix("index.html"): file.read_text(
            "utf-8"
        )
        for file in _FOLDER.rglob("*.*")
    }


def _moved(text: str) -> str:
    for old, new in _NEW_PATHS.items():
        text = re.sub(old, new, text)
    return text
