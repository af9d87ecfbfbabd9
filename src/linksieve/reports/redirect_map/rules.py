"""The rules of a redirect map, whatever its syntax, and which URLs they match."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

# Links have these both escaped and bare. In a query, `&`, `+` and `=` mean something else if bare.
OPTIONAL_IN_QUERY = frozenset("!$'()*,:;@[\\]^`{|}~")
OPTIONAL_IN_PATH = OPTIONAL_IN_QUERY | set("&+=")
ANY_DEPTH = 0
MOST_SEGMENTS = 8  # nginx and Apache have nine backreferences, and the query may need one
SLOTS = [chr(number + 1) for number in range(MOST_SEGMENTS)]  # no URL has these characters

_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
_SUFFIX = re.compile(r"(?:/|(?:/index)?\.[A-Za-z]{1,8})$")
_ONE_PARAMETER = re.compile(r"([^?]*\?[^&=]+=)([^&?]*)")


class Pattern(NamedTuple):
    """Fixed text around some variable path segments, or before the value of a query's parameter."""

    prefix: str
    segments: int  # with ANY_DEPTH there is one value, which may have slashes
    suffix: str


class Rule(NamedTuple):
    """A rule whose `old` has no query matches any query, and passes it on."""

    old: str | Pattern
    new: str | None  # with a slot for each value that it takes from a pattern; None for no redirect

    @property
    def has_query(self) -> bool:
        return "?" in (self.old if isinstance(self.old, str) else self.old.prefix)


class Inexpressible(Exception):
    """A syntax cannot express a rule. The message says why."""


class Dialect(NamedTuple):
    header: str
    write: Callable[[Rule], str]  # raises Inexpressible
    is_static_host: bool = False  # where a final slash does not count, and files shadow rules
    most_patterns: int = sys.maxsize
    most_exact_rules: int = sys.maxsize

    def can_write(self, rule: Rule) -> bool:
        try:
            self.write(rule)
        except Inexpressible:
            return False
        return True

    def key(self, url: str) -> str:
        """The same for all URLs that a rule cannot tell apart."""
        url = normalized(url)
        return url.removesuffix("/") if self.is_static_host else url


def normalized(url: str) -> str:
    """Without optional escapes or an empty query, and with the other escapes in upper case."""
    path, _, query = url.partition("?")
    path = _unescaped(path, OPTIONAL_IN_PATH)
    return f"{path}?{_unescaped(query, OPTIONAL_IN_QUERY)}" if query else path


def _unescaped(text: str, optional: frozenset[str]) -> str:
    def even(escape: re.Match[str]) -> str:
        char = chr(int(escape[0][1:], 16))
        return char if char in optional else escape[0].upper()

    return _ESCAPE.sub(even, text) if "%" in text else text


def path_of(url: str) -> str:
    return url.partition("?")[0]


def patterns_of(url: str) -> Iterator[tuple[Pattern, list[str]]]:
    """Every pattern that may match a URL, with the values that it would take from it.

    A pattern for paths begins with a fixed folder. One at the root would also catch the files
    that no crawl finds, such as those that prove a site's ownership to a search engine.
    """
    if "?" in url and (query := _ONE_PARAMETER.fullmatch(url)):
        yield Pattern(query[1], ANY_DEPTH, ""), [query[2]]
    path = path_of(url)
    suffixes = {""}
    if ending := _SUFFIX.search(path):
        suffixes |= {ending[0], ending[0].removeprefix("/index")}
    for suffix in sorted(suffixes):
        names, prefix = path.removesuffix(suffix).split("/"), "/"
        for fixed in range(2, min(len(names), MOST_SEGMENTS)):
            prefix += f"{names[fixed - 1]}/"
            values = names[fixed:]
            yield Pattern(prefix, ANY_DEPTH, suffix), ["/".join(values)]
            if len(values) <= MOST_SEGMENTS and all(values):
                yield Pattern(prefix, len(values), suffix), values
