"""Resolving a page's links, remembering the answers, since a site repeats most of them."""

import re
from collections.abc import Callable
from functools import lru_cache

from linksieve.core import urls

Resolve = Callable[[str], str | None]

# Segments that the URL parser would leave as they are: no dots alone, nothing to escape.
_SEGMENT = r"[A-Za-z0-9_~-][A-Za-z0-9_.~-]*"
_PLAIN_PATH = re.compile(rf"(/|(?:\.\./)*)({_SEGMENT}(?:/{_SEGMENT})*/?)")
# What surely does not depend on the base's own file name or query, as "" and "?page=2" do.
_SAME_IN_FOLDER = re.compile(r"[\w./-][^:]*$")
_ABSOLUTE = ("https://", "http://")
_LONGEST_REMEMBERED = 500
_REMEMBERED_PER_FOLDER = 2000


class Resolver:
    def __init__(self, base: str, encoding: str) -> None:
        self._base = base
        self._encoding = encoding
        folder = base.partition("?")[0].rpartition("/")[0]
        self._known, self._above = _folder_memory(folder, encoding)

    def resolve(self, href: str) -> str | None:
        if url := self._known.get(href):
            return url
        if len(href) > _LONGEST_REMEMBERED or not self._above:
            return urls.resolve(href, self._base, self._encoding)
        if plain := _PLAIN_PATH.fullmatch(href):
            climb, path = plain.groups()
            if climb == "/":
                return self._above[-1] + path
            url = self._above[min(len(climb) // 3, len(self._above) - 1)] + path
        elif href.startswith(_ABSOLUTE):
            return _absolute(href, self._encoding)
        else:
            url = urls.resolve(href, self._base, self._encoding)
        if url and (plain or _SAME_IN_FOLDER.match(href)) and len(url) <= _LONGEST_REMEMBERED:
            if len(self._known) >= _REMEMBERED_PER_FOLDER:
                self._known.clear()
            self._known[href] = url
        return url


@lru_cache(maxsize=8192)
def _absolute(href: str, encoding: str) -> str | None:
    return urls.resolve(href, None, encoding)


@lru_cache(maxsize=64)
def _folder_memory(folder: str, encoding: str) -> tuple[dict[str, str], list[str]]:
    """What has been resolved in a folder, and the folders from it up to the root.

    There are none of the latter for a base that is not an ordinary http(s) URL.
    """
    if len(folder) > _LONGEST_REMEMBERED or urls.resolve(f"{folder}/") != f"{folder}/":
        return {}, []
    parts = folder.split("/")
    return {}, ["/".join(parts[:end]) + "/" for end in range(len(parts), 2, -1)]
