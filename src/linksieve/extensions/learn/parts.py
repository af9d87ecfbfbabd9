"""A URL, taken apart."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from linksieve.core.urls import origin_of, target_of

# The rest of a path or a query is one part, since the work grows with the square of their number.
_MOST_PARTS = 32
_SEPARATOR = re.compile("[&;]")
_NUMBER = re.compile(r"(?<!%)(?<!%[0-9A-F])\d+")  # and not the digits of an escape
# A hash or a random string, and not a number or a word with one.
_TOKEN = re.compile(r"(?=[A-Za-z-]*\d)(?=[\d-]*[A-Za-z])(?:[\da-fA-F-]{7,}|[A-Za-z\d]{16,})")
_PATH_TOKEN = re.compile(rf"(?<=[/;=(])(?=[^/;=()]{{7}})(?:{_TOKEN.pattern}|(?<==)\d+)(?![^/;=()])")
_NUMERIC = re.compile(r"-?\d+")
# As in `Talk:Tea`, which is to a wiki what a folder is to other sites.
_NAMESPACE = re.compile(r"=?(?:\w|%[89A-F].){1,40}(?::|%3A)")


class Param(NamedTuple):
    name: str
    value: str  # with its "=", if it has one

    @property
    def text(self) -> str:
        return unquote_plus(self.value[1:])

    @property
    def is_token(self) -> bool:
        return _TOKEN.fullmatch(self.value, 1) is not None

    @property
    def is_number(self) -> bool:
        return _NUMERIC.fullmatch(self.value, 1) is not None

    @property
    def is_word(self) -> bool:
        return not any(map(str.isdigit, self.text))


class UrlParts(NamedTuple):
    origin: str
    path: str
    params: tuple[Param, ...]

    @property
    def address(self) -> str:
        return self.origin + self.path

    @property
    def segments(self) -> list[str]:
        return list(filter(None, self.path.split("/", _MOST_PARTS)))

    @property
    def path_tokens(self) -> list[str]:
        return _PATH_TOKEN.findall(self.path)

    @property
    def path_without_tokens(self) -> str:
        return _PATH_TOKEN.sub("*", self.path)

    @property
    def without_tokens(self) -> str:
        tokens = [param.name for param in self.params if param.is_token]
        return self._replace(path=self.path_without_tokens).without(tokens)

    def set_after(self, page: "UrlParts") -> set[Param]:
        """The parameters that a link from that page adds or changes."""
        return set(self.params).difference(page.params)

    def without(self, names: Collection[str]) -> str:
        """The URL less these parameters, with the rest in order."""
        query = "&".join(sorted(name + value for name, value in self.params if name not in names))
        return f"{self.address}{query and '?'}{query}"


@lru_cache(maxsize=4096)
def parts_of(url: str) -> UrlParts:
    path, _, query = target_of(url).partition("?")
    fields = filter(None, _SEPARATOR.split(query, _MOST_PARTS))
    return UrlParts(origin_of(url), path, tuple(map(_param, fields)))


@lru_cache(maxsize=4096)
def series_of(url: str) -> str:
    """What the URLs have in common that differ in their numbers alone."""
    return origin_of(url) + without_numbers(target_of(url))


def without_numbers(text: str) -> str:
    return _NUMBER.sub("#", text)  # no URL of a crawl has that mark


def numbers_of(url: str) -> list[str]:
    return _NUMBER.findall(target_of(url))


def namespace_of(text: str) -> str:
    found = (":" in text or "%3A" in text) and _NAMESPACE.match(text)
    return found[0] if found else ""


@lru_cache(maxsize=4096)
def _param(field: str) -> Param:
    name, mark, value = field.partition("=")
    return Param(name, mark + value)
