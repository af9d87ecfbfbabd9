"""robots.txt to RFC 9309, with the line that decided."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from linksieve.core import urls

MAX_SIZE = 512 * 1024  # section 2.5 asks for at least 500 KiB
_MOST_UNINDEXED = 500  # rules; trying so few one by one costs less than fetching a page
_KEY_LENGTH = 6

_PARTIAL_MARK = re.compile(rb"\xef(?:\xbb\xbf?)?")
_RECORD = re.compile(
    rb"[ \t]*(user agent|[a-z-]+)(?:[ \t]*:|[ \t]+(?=\S+[ \t]*$))[ \t]*(.*)", re.DOTALL | re.I
)
# Those that Google's parser and crawler-commons obey.
_MISSPELLINGS = {
    **dict.fromkeys(("dissallow", "dissalow", "disalow", "diasllow", "disallaw"), "disallow"),
    **dict.fromkeys(("useragent", "user agent", "useg-agent", "ser-agent"), "user-agent"),
    "site-map": "sitemap",
}
_WILDCARDS = re.compile(r"\*+")
_END_OF_TOKEN = re.compile(r"[^A-Za-z0-9_-]")
_COMPATIBLE = re.compile(r"compatible; *([A-Za-z0-9_-]+)")
# Everything else is escaped before comparing, so that either spelling matches the other.
_PLAIN = "/?&=%:@;,+!()[]"
_NEEDS_ESCAPING = re.compile(r"[^A-Za-z0-9/?&=:@;,+!()._~-]")
_MEANINGLESS_IN_QUERY = {"%3A": ":", "%2F": "/", "%40": "@", "%3F": "?"}


class _Rule(NamedTuple):
    length: int
    allows: bool
    pieces: tuple[str, ...]  # the literal text between wildcards
    anchored: bool
    is_about_query: bool
    source: str

    def matches(self, target: str) -> bool:
        """Taking each piece at its first place is never wrong, so nothing is tried twice."""
        first, *rest = self.pieces
        position = len(first)
        last = rest.pop() if self.anchored and rest else None
        for piece in rest:
            if (found := target.find(piece, position)) < 0:
                return False
            position = found + len(piece)
        if last is not None:
            return target.endswith(last, position)
        return not self.anchored or position == len(target)

    def index_keys(self) -> Iterator[str]:
        """Short texts that are part of every URL that it matches."""
        for piece in self.pieces:
            for start in range(0, len(piece) or 1, _KEY_LENGTH):
                yield piece[: start + _KEY_LENGTH][-_KEY_LENGTH:]  # the last may overlap


class _Index:
    """Files each rule under its rarest key, so that a URL is tried only on rules that may match.

    At worst the rules have no rare text, as in `/*a*b*c`, and a URL is tried on most of them.
    """

    def __init__(self, rules: Sequence[_Rule]) -> None:
        counts = Counter(key for rule in rules for key in rule.index_keys())
        self._ranks: dict[str, list[int]] = {}
        for rank, rule in enumerate(rules):
            rarest = min(rule.index_keys(), key=lambda key: (counts[key], -len(key)))
            self._ranks.setdefault(rarest, []).append(rank)
        self._lengths = set(map(len, self._ranks))

    def ranks(self, targets: Iterable[str]) -> list[int]:
        keys = {t[i : i + n] for t in targets for n in self._lengths for i in range(len(t))}
        return sorted(rank for key in self._ranks.keys() & keys for rank in self._ranks[key])


class Robots:
    """The rules of one robots.txt for one crawler."""

    __slots__ = ("_index", "_rules", "crawl_delay", "sitemaps")  # a crawl has one for each origin

    def __init__(self, content: bytes, user_agent: str) -> None:
        sitemaps = []
        token = product_token(user_agent)
        groups: dict[str, dict[tuple[str, bytes], int]] = {}  # the first line of each rule
        delays: dict[str, float] = {}
        agents: set[str] = set()
        # Only a rule ends a group (2.2.4), but a delay is for the agents of the lines just above.
        delayed: set[str] = set()
        in_rules = in_agents = False
        for number, key, value in _records(content):
            if key == "user-agent":
                if in_rules:
                    agents, in_rules = set(), False
                if not in_agents:
                    delayed, in_agents = set(), True
                name = value.decode("latin-1").lower()
                name = "*" if name.split()[:1] == ["*"] else _leading_token(name)
                if name and name in (token, "*"):
                    agents.add(name)
                    delayed.add(name)
                    groups.setdefault(name, {})
            elif key == "sitemap":
                sitemaps.append(value.decode(errors="replace"))
            elif key in ("allow", "disallow"):
                in_rules = True
                for agent in agents:
                    groups[agent].setdefault((key, value), number)
            elif key == "crawl-delay":
                for agent in delayed:
                    delays[agent] = max(delays.get(agent, 0.0), _seconds(value))
            in_agents &= key in ("user-agent", "sitemap")

        ours = token if token in groups else "*"
        self.sitemaps, self.crawl_delay = tuple(sitemaps), delays.get(ours, 0.0)
        rules = [_rule(*rule, number) for rule, number in groups.get(ours, {}).items() if rule[1]]
        # The longest rule wins, and Allow wins a tie.
        self._rules = tuple(sorted(rules, key=lambda rule: (-rule.length, not rule.allows)))
        self._index = _Index(self._rules) if len(rules) > _MOST_UNINDEXED else None

    def refuses(self, url: str) -> str | None:
        """The line that disallows the URL, if one does."""
        if not self._rules or (target := urls.target_of(url).partition("#")[0]) == "/robots.txt":
            return None
        for_paths, for_queries = _spellings(target)
        rules: Iterable[_Rule] = self._rules
        if self._index:
            rules = (self._rules[rank] for rank in self._index.ranks(for_queries))
        for rule in rules:
            for spelling in for_queries if rule.is_about_query else for_paths:
                if spelling.startswith(rule.pieces[0]) and rule.matches(spelling):
                    return None if rule.allows else rule.source
        return None


@lru_cache(maxsize=32)
def parse_robots(content: bytes, user_agent: str) -> Robots:
    """Many hosts have the same file, or none, and then share its rules."""
    return Robots(content, user_agent)


def product_token(user_agent: str) -> str:
    """The crawler's name, also in the form `Mozilla/5.0 (compatible; Name/1.0)`."""
    named = _COMPATIBLE.search(user_agent)
    return (named[1] if named else _leading_token(user_agent)).lower()


def _leading_token(text: str) -> str:
    return _END_OF_TOKEN.split(text, maxsplit=1)[0]


def _records(content: bytes) -> Iterator[tuple[int, str, bytes]]:
    if content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        content = content.decode("utf-16", "replace").encode()
    if mark := _PARTIAL_MARK.match(content):
        content = content[mark.end() :]
    for number, line in enumerate(content.splitlines(), 1):
        if record := _RECORD.match(line.partition(b"#")[0].strip()):
            key = record[1].decode().lower()
            yield number, _MISSPELLINGS.get(key, key), record[2]


def _rule(key: str, path: bytes, number: int) -> _Rule:
    anchored = path.endswith(b"$")
    pattern = _normalized(path.removesuffix(b"$"), also_plain="*")
    source = f"robots.txt line {number}: {key.capitalize()}: {path.decode(errors='replace')}"
    length, is_about_query = len(pattern) + anchored, any(mark in pattern for mark in "?&=")
    pieces = tuple(_WILDCARDS.split(pattern))
    return _Rule(length, key == "allow", pieces, anchored, is_about_query, source)


def _spellings(target: str) -> tuple[set[str], set[str]]:
    """For rules about paths, and for rules about queries.

    A query's reserved characters match escaped or not, and a wildcard may reach into one. But a
    slash in a rule about paths, such as `/*/*/`, does not match a query's `%2F`.
    """
    if "?" not in target and not _NEEDS_ESCAPING.search(target):
        return {target}, {target}
    path, mark, query = (plain := _normalized(target.encode())).partition("?")
    for escape, char in _MEANINGLESS_IN_QUERY.items():
        query = query.replace(char, escape)
    written = urls.identity(quote_from_bytes(target.encode(), _PLAIN))
    every = {plain, path + mark + query, written}
    return {each for each in every if each.count("/") <= written.count("/")}, every


def _normalized(target: bytes, also_plain: str = "") -> str:
    path, mark, query = urls.identity(quote_from_bytes(target, _PLAIN + also_plain)).partition("?")
    for escape, char in _MEANINGLESS_IN_QUERY.items():
        query = query.replace(escape, char)
    return path + mark + query


def _seconds(value: bytes) -> float:
    try:
        seconds = float(value)
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0.0
