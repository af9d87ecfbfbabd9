"""The groups that a URL belongs to. A group is named by the regular expression that selects it."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

# A URL's groups grow with its path, and with the square of its parameters.
_DEEPEST = 6
_MOST_COMBINED = 6
# How many path segments below a folder, or how many parameters, make a combination.
_MANY_SEGMENTS = (2, 3, 4)
_MANY_PARAMS = (2, 3)

ANY_QUERY = "/.*[?&;]"  # follows the origin in the groups of one parameter
IN_PATH = "/"  # stands for a token in the path, where a parameter's name is expected

_SEPARATOR = re.compile("[&;]")
_NUMBER = re.compile(r"(?<!%)(?<!%[0-9A-F])\d+")  # and not the digits of an escape
# A table with no gaps, since `translate` is several times slower on a character that it lacks.
_ESCAPES = [f"\\{char}" if char in r"[]\.^$*+?{}()|" else char for char in map(chr, range(128))]
# As in `Talk:Tea`, which is to a wiki what a folder is to other sites.
_NAMESPACE = re.compile(r"[^:]+?(?::|%3A)")
# A hash, a time stamp or a random string, and not a word with a number.
_OPAQUE = re.compile(r"(?=[A-Za-z-]*\d)(?:[\da-fA-F-]{8,}|[A-Za-z\d]{16,})")
_PATH_TOKEN = re.compile(rf"(?<=[/;=(])(?=[^/;=()]{{8}}){_OPAQUE.pattern}(?![^/;=()])")


Name = tuple[str, str]  # a part of a URL, after what it takes its meaning from


class Param(NamedTuple):
    name: str
    value: str  # with its "=", if it has one

    @property
    def is_opaque(self) -> bool:
        return _OPAQUE.fullmatch(self.value, 1) is not None


class UrlParts(NamedTuple):
    origin: str
    path: str
    params: tuple[Param, ...]

    @classmethod
    def of(cls, url: str) -> "UrlParts":
        address, _, query = url.partition("?")
        root = address.index("/", 8)
        params = tuple(map(_param, filter(None, _SEPARATOR.split(query)))) if query else ()
        return cls(address[:root], address[root:], params)

    @property
    def is_file(self) -> bool:
        """Whether it reads as a file on the server's disk, of which there are only so many."""
        return not self.params and "." in self.path.rpartition("/")[2]

    def without(self, names: Collection[str]) -> str:
        """The URL less these parameters, with the rest in order."""
        path = _PATH_TOKEN.sub("", self.path) if IN_PATH in names else self.path
        if not self.params:
            return self.origin + path
        query = "&".join(sorted(name + value for name, value in self.params if name not in names))
        return f"{self.origin}{path}{query and '?'}{query}"

    def tokens(self) -> set[str]:
        """The names of the parameters whose value is opaque."""
        tokens = {param.name for param in self.params if param.is_opaque}
        return tokens | {IN_PATH} if _PATH_TOKEN.search(self.path) else tokens

    def names(self) -> set[Name]:
        """What the URL is made of. A bare number needs its context, and a hash needs none."""
        return {
            (before if segment.isdecimal() else "/", segment)
            for before, segment in pairwise(self.path.split("/"))
            if segment
        }.union(("", param.value) if param.is_opaque else param for param in self.params)

    def kind(self) -> str:
        """What URLs have in common that one template of the site is likely to serve."""
        first, *rest = self.path[1:].split("/")
        if not (rest or self.params) or any(map(str.isdigit, first)):
            first = "*"
        query = "&".join(sorted({name for name, _ in self.params}))
        return f"{self.origin}/{first}{'/*' * len(rest)}{_namespace(self.path)}?{query}"

    def groups(self) -> list[str]:
        site, path = _site(self.origin), escape(self.path)
        folder, _, last = path.removesuffix("/").rpartition("/")
        groups = [*_folder_groups(site, folder), *_segment_groups(site, folder, last)]
        if self.params:
            groups += _query_groups(site, path, self.params)
        return groups


def series_of(url: str) -> str:
    """The group of URLs that differ from this one in their numbers alone."""
    root = url.index("/", 8)
    return _site(url[:root]) + _NUMBER.sub(r"\\d+", escape(url[root:])) + "$"


def numbers_of(url: str) -> list[str]:
    return _NUMBER.findall(url, url.index("/", 8))


def escape(text: str) -> str:
    """Like `re.escape`, with less clutter."""
    return text.translate(_ESCAPES)


@lru_cache(maxsize=1024)
def _site(origin: str) -> str:
    return "^" + escape(origin)


@lru_cache(maxsize=1024)
def _folder_groups(site: str, path: str) -> tuple[str, ...]:
    """The groups that all the pages of a folder are in."""
    segments = path.split("/")[1:]
    groups: list[str] = []
    folder = ""
    for depth, segment in enumerate(segments[:_DEEPEST]):
        groups += _segment_groups(site, folder, segment)
        folder += "/" + segment
        groups.append(f"{site}{folder}/[^?]")
        groups += (
            f"{site}{folder}/([^/?]*/){{{count - 1}}}[^?]"
            for count in _MANY_SEGMENTS
            if len(segments) - depth >= count
        )
    return tuple(groups)


def _segment_groups(site: str, folder: str, segment: str) -> Iterator[str]:
    if folder and not segment.isdecimal():
        yield f"{site}/[^?]*/{segment}(/|\\?|$)"
    if namespace := _namespace(segment):
        yield f"{site}{folder}/{namespace}"
    if ";" in segment:
        yield f"{site}/[^?]*;{segment.partition(';')[2].partition('=')[0]}"


def _query_groups(site: str, path: str, params: tuple[Param, ...]) -> Iterator[str]:
    # Sibling listings, such as a shop's categories, take the same filters.
    siblings = path[: path.removesuffix("/").rfind("/") + 1] + "[^/?]*/?"
    yield f"{site}{path}\\?"
    for count in _MANY_PARAMS[: len(params) - 1]:
        for where in (path, siblings) if path != "/" else (path,):
            yield f"{site}{where}\\?([^&;]*[&;]){{{count - 1}}}."

    anywhere = site + ANY_QUERY
    for name, value in params:
        yield f"{anywhere}{escape(name + value)}([&;]|$)"
        if value:
            yield f"{anywhere}{escape(name)}="
        if namespace := _namespace(value):
            yield anywhere + escape(name + namespace)
    valued = [param for param in params if param.value][:_MOST_COMBINED]
    for first, second in combinations(valued, 2):
        then = f"(.*[&;])?{escape(second.name)}="
        yield f"{anywhere}{escape(first.name)}=[^&;]*[&;]{then}"
        yield f"{anywhere}{escape(first.name + first.value)}[&;]{then}"


@lru_cache(maxsize=4096)
def _param(field: str) -> Param:
    name, mark, value = field.partition("=")
    return Param(name, mark + value)


def _namespace(text: str) -> str:
    found = (":" in text or "%3A" in text) and _NAMESPACE.match(text)
    return found[0] if found else ""
