"""Reading a `_redirects` file, and finding its rule for a URL.

It has the syntax of both Netlify and Cloudflare Pages. Where they differ, it follows Netlify.
"""

import heapq
import re
from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import parse_qsl, quote

from linksieve.core import urls

_URL_START = ("/", "http://", "https://")
_STATUS = re.compile(r"([2-5][0-9][0-9])(!?)")
_PLACEHOLDER = re.compile(r":[A-Za-z]\w*", re.ASCII)
_WILDCARD = re.compile(rf"(/\*$|\*|{_PLACEHOLDER.pattern})", re.ASCII)
_CONDITIONS = {"country", "language", "role", "cookie"}  # a crawler meets none of them
_SIGNATURES = {"sign", "signed"}  # of requests that are proxied


class Outcome(NamedTuple):
    status: int
    url: str | None  # None if the values made the destination invalid
    is_forced: bool  # so it applies even where there is a file


class _Rule(NamedTuple):
    line: int
    regex: re.Pattern[str] | None  # None for an exact path
    names: list[str]  # of the regex's groups
    parameters: dict[str, str]  # each one's value, or a placeholder
    destination: str
    status: int
    is_forced: bool

    def values_in(self, path: str, query: str) -> dict[str, str] | None:
        """By placeholder. None if the rule does not match."""
        values: dict[str, str] = {}
        if self.regex:
            if not (match := self.regex.fullmatch(path)):
                return None
            values.update(zip(self.names, match.groups(""), strict=True))
        given = _parameters(query) if self.parameters else {}
        if given.keys() != self.parameters.keys():
            return None
        for name, wanted in self.parameters.items():
            if _PLACEHOLDER.fullmatch(wanted):
                values[wanted] = quote(given[name], errors="surrogateescape")
            elif wanted != given[name]:
                return None
        return values


class Redirects:
    def __init__(self, text: str, origin: str) -> None:
        self.faults: list[str] = []  # one for each line that cannot be read
        self._origin = origin
        self._exact: defaultdict[str, list[_Rule]] = defaultdict(list)
        self._patterns: list[_Rule] = []
        for number, line in enumerate(text.split("\n"), 1):
            if words := list(takewhile(lambda word: word[0] != "#", line.split())):
                try:
                    self._add(number, *words)
                except ValueError as error:
                    self.faults.append(f"line {number}: {error}")

    def outcome(self, url: str) -> Outcome | None:
        """That of the first rule that matches."""
        path, _, query = urls.target_of(url).partition("?")
        exact = self._exact.get(path.removesuffix("/"), ())
        for rule in heapq.merge(exact, self._patterns, key=lambda rule: rule.line):
            if (values := rule.values_in(path, query)) is not None:
                destination = self._filled(
                    rule.destination, values, "" if rule.parameters else query
                )
                return Outcome(rule.status, destination, rule.is_forced)
        return None

    def _filled(self, destination: str, values: dict[str, str], query: str) -> str | None:
        """The visitor's query is passed on, unless the destination has its own."""
        filled = _PLACEHOLDER.sub(lambda name: values.get(name[0], name[0]), destination)
        address, mark, fragment = filled.partition("#")
        if query and "?" not in address:
            address += f"?{query}"
        is_path = destination.startswith("/") and not destination.startswith("//")
        return urls.join(
            (self._origin if is_path else "") + address + mark + fragment, self._origin
        )

    def _add(self, line: int, source: str, *rest: str) -> None:
        """A line is `source [name=value ...] destination [status[!]] [condition=value ...]`."""
        if "\ufffd" in source + "".join(rest):
            raise ValueError("it is not UTF-8 text")
        pairs = list(takewhile(lambda word: "=" in word and not word.startswith(_URL_START), rest))
        words = list(rest[len(pairs) :])
        if words and words[0].startswith(_URL_START):
            destination = words.pop(0)
        elif words and words[0] in ("200", "200!"):
            destination = source.replace("*", ":splat")
        else:
            raise ValueError("it has no destination that begins with /, http:// or https://")
        status = _STATUS.fullmatch(words.pop(0)) if words and _STATUS.fullmatch(words[0]) else None
        options = {word.partition("=")[0].lower(): word for word in words}
        for name, word in options.items():
            if "=" not in word or name not in _CONDITIONS | _SIGNATURES:
                raise ValueError(f"'{word}' is neither a status nor a condition")
        if "?" in source:
            raise ValueError("a query goes after the path, as in '/store id=:id /items/:id'")
        if source.count("*") > 1:
            raise ValueError("its path has more than one *")
        if (url := urls.resolve(source, f"{self._origin}/")) is None:
            raise ValueError(f"'{source}' is not a path or a URL")
        if options.keys() & _CONDITIONS or urls.origin_of(url) != self._origin:
            return
        path = urls.target_of(url).removesuffix("/")
        regex, names = _compile(path)
        code, is_forced = (int(status[1]), bool(status[2])) if status else (301, False)
        rule = _Rule(line, regex, names, _parameters("&".join(pairs)), destination, code, is_forced)
        (self._patterns if regex else self._exact[path]).append(rule)


def _parameters(query: str) -> dict[str, str]:
    return dict(parse_qsl(query, keep_blank_values=True, errors="surrogateescape"))


def _compile(path: str) -> tuple[re.Pattern[str] | None, list[str]]:
    """A final slash makes no difference, so `/news/*` also matches `/news`."""
    parts = _WILDCARD.split(path)
    if not (wildcards := parts[1::2]):
        return None, []
    groups = {"/*": "(?:/(.*))?", "*": "(.*)"}
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (groups.get(wildcard, "([^/]+)") for wildcard in wildcards)
    names = [":splat" if wildcard in groups else wildcard for wildcard in wildcards]
    return re.compile("".join(parts) + "/?"), names
