"""Resolving a page's links, remembering the answers, since a site repeats most of them."""

import re
from functools import lru_cache

from linksieve import urls

# A path that the URL parser would leave as it is: no dot segment, nothing to escape.
_PLAIN_PATH = re.compile(r"(?:/[A-Za-z0-9_~-][A-Za-z0-9_.~-]*)+/?")
# What surely does not depend on the base's own file name or query, as "" and "?page=2" do.
_SAME_IN_FOLDER = re.compile(r"https?://|[\w./-][^:]*$")
_REMEMBERED_PER_FOLDER = 2000


class Resolver:
    def __init__(self, base: str, encoding: str) -> None:
        self._base = base
        self._encoding = encoding
        self._origin = urls.origin_of(base) if urls.resolve(base) == base else None
        self._known = _folder_memory(base.partition("?")[0].rpartition("/")[0], encoding)

    def resolve(self, href: str) -> str | None:
        if url := self._known.get(href):
            return url
        if self._origin and _PLAIN_PATH.fullmatch(href):
            return self._origin + href
        url = urls.resolve(href, self._base, self._encoding)
        if url and self._origin and len(url) < 500 and _SAME_IN_FOLDER.match(href):
            if len(self._known) >= _REMEMBERED_PER_FOLDER:
                self._known.clear()
            self._known[href] = url
        return url


@lru_cache(maxsize=64)
def _folder_memory(folder: str, encoding: str) -> dict[str, str]:
    return {}
