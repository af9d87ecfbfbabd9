"""Whether a URL has a name of its own, or is made out of URLs that were found before it."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote

from linksieve.core.store.hashes import Hashes
from linksieve.extensions.learn.parts import Param, UrlParts, numbers_of, parts_of, series_of

_WORD = re.compile(r"[^\W_]+")
_LIST_SEPARATOR = re.compile(r"[,| ]")
_COMPACT_DATE = re.compile(r"(\d{4})(?:0[1-9]|1[0-2])(?:[0-3]\d)?")
_YEARS = range(1990, 2101)
_WEEKS = 53
_MANY_PATHS = 4
_YEAR, _QUARTER_HOUR = 365 * 86400, 900


class Derivation(IntEnum):
    """How a URL came about. This does not say that its page is useless, only that it may be."""

    OWN = 1  # `/tea/assam`, and also `/fr/tea/assam` where `/fr/` lists it
    TOOL = 2  # `/edit/assam`, on the page `/tea/assam`
    VALUE = 3  # `/tea?page=7` or `/tea?visit=3fa94c1`: a known page with a new value
    VIEW = 4  # `/tea?sort=price`, where `sort=price` is known
    COMBINATION = 5  # `/tea?color=green&size=small` or `/tea/green/small`
    REVISION = 6  # `/file/3fa94c1/README`, where `/file/main/README` is known
    ADDRESS = 7  # `/login?next=/tea/assam`
    DATE = 8  # `/events/2031/05`
    PAST_THE_END = 9  # the next page of a list that has run out
    NESTED = 10  # `/docs/a/b/a/`, where relative links meet a server that ignores the end of a path


MAY_BE_REAL = (Derivation.OWN, Derivation.TOOL)  # a site has only so many of these


class Names:
    """The parts of all the URLs found so far. A new part belongs to the first URL that has it."""

    def __init__(self) -> None:
        self._hashes = Hashes()

    def derivation(self, url: str, parent_url: str | None) -> Derivation:
        """Call once for each URL, in the order of finding."""
        parts, parent = parts_of(url), parts_of(parent_url or url)
        is_date = self._is_in_calendar(url)
        is_new_path = self._add("path", parts.address)
        of_path = self._of_path(parts, parent) if is_new_path else None
        of_query = self._of_query(parts, parent) if parts.params else None
        if not parts.params:
            self._add("URL", parts.address)
        if parent_url is None:
            return Derivation.OWN
        derivation = of_path or of_query or Derivation.OWN
        if is_date and derivation is not Derivation.ADDRESS and _moves_in_time(url, parent_url):
            return Derivation.DATE
        return derivation

    def has_segments_of(self, url: str) -> bool:
        return all(hash(segment) in self._hashes for segment in parts_of(url).segments)

    def _is_in_calendar(self, url: str) -> bool:
        """The first URL of a series decides, since a run of ids passes through the years too."""
        if "#" not in (series := series_of(url)):
            return False
        if not self._add("series", series):
            return self._has("calendar", series)
        if _has_date(numbers_of(url)):
            self._add("calendar", series)
        return False

    def _of_path(self, parts: UrlParts, parent: UrlParts) -> Derivation:
        own, parents, tokens = parts.segments, parent.segments, parts.path_tokens
        self._hashes.update(map(hash, own))
        if derivation := self._of_tokens(parts, tokens):
            return derivation
        if len(own) > len(parents) and self._accumulates(parts.origin, own, parents):
            return Derivation.COMBINATION
        if not parents or parents[-1] not in (*own, *map(_stem, own[-1:])):
            return Derivation.OWN
        if any(each.isdecimal() or each in tokens for each in set(own).difference(parents)):
            return Derivation.OWN
        is_new_tool = self._add("tool", parts.origin, form_of_path(parts, parent))
        return Derivation.OWN if is_new_tool else Derivation.TOOL

    def _of_tokens(self, parts: UrlParts, tokens: list[str]) -> Derivation | None:
        """A hash that ends a path names its page. Elsewhere it may be a revision or a session."""
        ends = ("ends", parts.origin, *parts.segments[:1], *parts.segments[-1:])
        if not tokens:
            self._add(*ends)
            return None
        has_new_token = bool(self._hashes.update(hash(("token", token)) for token in tokens))
        is_new_form = self._add("path", parts.origin + parts.path_without_tokens)
        if self._has(*ends):
            return Derivation.REVISION
        is_named = has_new_token and parts.segments[-1] in tokens
        return None if is_new_form or is_named else Derivation.VALUE

    def _accumulates(self, origin: str, own: list[str], parents: list[str]) -> bool:
        """Whether it adds a filter to the parent's path, and the parent's parent offered it too."""
        added = sorted((Counter(own) - Counter(parents)).elements())
        if len(own) - len(added) < len(parents):
            return False
        self._add("offer", origin, *sorted(parents), "+", *added)
        shorter = (
            parents[:at] + parents[at + len(added) :]
            for at in range(1, len(parents) - len(added) + 1)
        )
        return any(self._has("offer", origin, *sorted(each), "+", *added) for each in shorter)

    def _of_query(self, parts: UrlParts, parent: UrlParts) -> Derivation:
        params, address = parts.params, parts.address
        if any(_is_address_of(parent, param) for param in params):
            return Derivation.ADDRESS
        if len(params) == 1:
            self._add("alone", address, params[0].name)
        new = [param for param in params if self._is_new(param, parts, parent)]
        if self._is_respelled(parts):
            return Derivation.COMBINATION
        if not new:
            is_mixed = sum(self._has("alone", address, name) for name, _ in params) > 1
            is_longer = is_mixed or any(_extends(param, parent) for param in params)
            is_combination = is_longer and address == parent.address
            return Derivation.COMBINATION if is_combination else Derivation.VIEW
        is_id = [not (self._is_on_many_paths(param, parts) or param.is_token) for param in new]
        is_view = len(new) < len(params) or self._has("URL", address) or not any(is_id)
        return Derivation.VALUE if is_view else Derivation.OWN

    def _is_respelled(self, parts: UrlParts) -> bool:
        """Whether it is a known query, in another order or with a form's unset fields."""
        has_unset = any(value == "=" for _, value in parts.params)
        unset = [name for name, value in parts.params if has_unset and value in ("=", "=0")]
        return not self._add("query", parts.without(unset))

    def _is_on_many_paths(self, param: Param, parts: UrlParts) -> bool:
        """As a session's id is. It is counted by adding one name after another."""
        counts = [("paths", parts.origin, param.name, str(count)) for count in range(_MANY_PATHS)]
        if self._add("on path", parts.address, param.name):
            for count in counts:
                if self._add(*count):
                    break
        return self._has(*counts[-1])

    def _is_new(self, param: Param, parts: UrlParts, parent: UrlParts) -> bool:
        if param.is_token:
            return self._add("token", param.text)
        is_on_parent = parts.address == parent.address
        # A filter means the same on each list of a site, where `id` differs from script to script.
        values = _values(param) if is_on_parent and _extends(param, parent) else [param.text]
        # A page is not known for having been seen at some revision, or in some session.
        here = parts.address + "#" * any(each.is_token for each in parts.params)
        is_new_here = [self._add(here, param.name, value) for value in values]
        is_new_on_site = [self._add(parts.origin, param.name, value) for value in values]
        if not any(is_new_on_site if is_on_parent else is_new_here):
            return False
        return not is_subject_of(parent, param)

    def _add(self, *name: str) -> bool:
        return self._hashes.add(hash(name))

    def _has(self, *name: str) -> bool:
        return hash(name) in self._hashes


def form_of_path(parts: UrlParts, parent: UrlParts) -> str:
    """With a star for each run of segments that the parent has too, and for numbers and tokens."""
    inherited = set(parent.segments)
    segments = (
        "*" + segment.removeprefix(stem) * (segment not in inherited)
        if not inherited.isdisjoint((segment, stem := _stem(segment))) or segment.isdecimal()
        else segment
        for segment in parts.path_without_tokens.split("/")
    )
    return re.sub(r"(?:/\*)+", "/*", "/".join(segments)).rstrip("/")


def is_subject_of(page: UrlParts, param: Param) -> bool:
    """Whether the value names the page, as `title=Talk:Assam` does `/wiki/Assam`."""
    return not _subjects(page).isdisjoint((_words(param.text), _words(param.text.split(":")[-1])))


@lru_cache(maxsize=64)
def _subjects(page: UrlParts) -> set[tuple[str, ...]]:
    segments = [unquote(segment) for segment in page.segments]
    tails = ("/".join(segments[at:]) for at in range(len(segments)))
    query = " ".join(f"{param.name} {param.text}" for param in page.params[1:])
    texts = (*tails, *(param.text for param in page.params if not param.is_number), query)
    return set(map(_words, texts)) - {()}


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.lower()))


def _stem(segment: str) -> str:
    return segment.rpartition(".")[0] or segment


def _values(param: Param) -> list[str]:
    return list(filter(None, _LIST_SEPARATOR.split(param.text)))


def _extends(param: Param, parent: UrlParts) -> bool:
    """As `tags=green,small` does `tags=green`."""
    before = (set(_values(each)) for each in parent.params if each.name == param.name)
    return any(values and values < set(_values(param)) for values in before)


def _is_address_of(page: UrlParts, param: Param) -> bool:
    if "/" not in param.value and "%2F" not in param.value and "%3F" not in param.value:
        return False
    path, mark, _ = param.text.removeprefix(page.origin).partition("?")
    is_relative = mark and page.path.endswith("/" + path.removeprefix("./"))
    return bool(is_relative) or unquote(path) == unquote(page.path)


def _moves_in_time(url: str, parent_url: str) -> bool:
    """From one date to another, or to another unit of time, and not by adding a filter."""
    if series_of(url) == series_of(parent_url):
        return True
    parts, parent = parts_of(url), parts_of(parent_url)
    changed = [param for param in parts.params if param not in parent.params]
    is_moved = parts.path != parent.path or len(changed) > 1
    text = " ".join((parts.path, *(param.text for param in changed if len(param.value) < 30)))
    return is_moved and _has_date(numbers_of(parent_url)) and _has_date(re.findall(r"\d+", text))


def _has_date(numbers: list[str]) -> bool:
    return any(_dates_among(numbers, time.time()))


def _dates_among(numbers: list[str], now: float) -> Iterator[bool]:
    """A year with a month or a week, or else some way of writing about the present."""
    this_year = time.gmtime(now).tm_year
    has_small = any(len(number) < 3 and 0 < int(number) <= _WEEKS for number in numbers)
    for number in numbers:
        if len(number) == 4:
            yield abs(int(number) - this_year) <= 1 or (has_small and int(number) in _YEARS)
        elif date := _COMPACT_DATE.fullmatch(number):
            yield abs(int(date[1]) - this_year) <= 1
        elif len(number) == 10:
            yield abs(int(number) - now) < _YEAR and not int(number) % _QUARTER_HOUR
