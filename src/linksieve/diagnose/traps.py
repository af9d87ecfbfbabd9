"""Where a crawl went: its URLs grouped by path and by parameter, and the traps among them."""

import datetime
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

# A random sample of this size gives any share of the crawl to about half a percentage point.
SAMPLE_SIZE = 20_000
_LEAST_SHARE = 0.02  # a smaller group is counted with its parent
_DEEPEST = 8

_NUMBER = re.compile(r"/\d+(?=/|$|\.[a-z]+$)")

_TRACKING = re.compile(
    r"utm_\w+|gclid|gclsrc|dclid|[gw]braid|fbclid|msclkid|yclid|twclid|ttclid|igshid|srsltid"
    r"|mc_[ce]id|_ga|_gl|_hsenc|_hsmi|mkt_tok|[pm]tm_campaign|pk_campaign"
)
_SESSION = re.compile(r"(?:php|j|asp)sess(?:ion)?id\w*|oscsid|zenid|cftoken", re.IGNORECASE)
# These may as well name a story or a conference talk, so their use has to bear them out.
_MAYBE_SESSION = re.compile(r"s|sid|sess(?:ion)?(?:[-_]?(?:id|key|token))?", re.IGNORECASE)
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d]{8,}|[A-Fa-f\d-]{16,}")
_SESSION_IN_PATH = re.compile(r"(?i);(?:jsessionid|phpsessid|sid)=")
_LEAST_TAGGED = 3

_PAGING = re.compile(r"p|pg|paged?|page[-_]?(?:no|num|number)|start|offset", re.IGNORECASE)
_FACET = re.compile(r"sort|order|filter|facet|colou?r|size|brand|price", re.IGNORECASE)
_LEAST_COMBINATIONS = 40
_MOST_FACET_VALUES = 50  # a parameter with more names things, and does not filter them

_DATE = re.compile(r"(?<![^/=_-])(\d{4})(?:[-/_]|%2F)(\d\d?)(?:(?:[-/_]|%2F)(\d\d?))?(?![^/&.])")
_DATE_PATTERN = r"\d{4}(?:[-/_]\d\d?){1,2}"
_COMPACT_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)?")
_DATE_PARAM = re.compile(r"date|day|month|week|^[mdy]m?$", re.IGNORECASE)
_YEAR_PARAM = re.compile(r"(?:\w+_)?(?:y|yr|year)", re.IGNORECASE)
_MONTH_PARAM = re.compile(r"(?:\w+_)?(?:m|mo|mon|month)", re.IGNORECASE)
_CALENDAR = re.compile(r"[ck]alend|(?<![a-z])cal(?![a-z])|booking|availability", re.IGNORECASE)
_LEAST_DATES = 30
_LEAST_DATES_AHEAD = 12
_CALENDAR_BUDGET = 24


class Group(NamedTuple):
    """A path pattern or a parameter's name, and how many URLs have it."""

    name: str
    urls: int


@dataclass(frozen=True, slots=True)
class Trap:
    """URLs that a site can make without end. `fix` is TOML for a config file."""

    kind: Literal["calendar", "facets", "session", "tracking"]
    count: int
    example: str
    description: str
    fix: str


@dataclass(frozen=True, slots=True)
class Survey:
    """Each list has its largest entry first. Every URL is counted in just one of `paths`."""

    total: int
    paths: list[Group]
    params: list[Group]
    traps: list[Trap]

    @property
    def estimated(self) -> bool:
        """Whether the counts, other than `total`, are scaled up from a sample."""
        return self.total > SAMPLE_SIZE


class _Url(NamedTuple):
    text: str
    origin: str
    path: str  # with "{n}" for each number
    params: list[tuple[str, str]]


def survey(urls: Iterable[str], *, today: datetime.date | None = None) -> Survey:
    """Read serialised URLs once, holding at most `SAMPLE_SIZE` of them."""
    sample, total = _sample(urls)
    parsed = list(map(_split, sample))
    queried = [url for url in parsed if url.params]
    names = Counter(name for url in queried for name in dict(url.params))
    sessions = [name for name in names if _is_session(name, queried)]
    tracking = [name for name in names if _TRACKING.fullmatch(name)]
    traps = [
        *_needless_params("session", sessions, queried),
        *_needless_params("tracking", tracking, queried),
        *_sessions_in_paths(sample),
        *_calendars(parsed, (today or datetime.date.today()).year),
        *_facets(queried, {*sessions, *tracking}),
    ]
    traps.sort(key=lambda trap: -trap.count)

    def scaled(count: int) -> int:
        return round(count * total / len(sample))

    return Survey(
        total,
        [Group(name, scaled(count)) for name, count in _path_groups(parsed)],
        [Group(name, scaled(count)) for name, count in names.most_common()],
        [replace(trap, count=scaled(trap.count)) for trap in traps],
    )


def _sample(urls: Iterable[str]) -> tuple[list[str], int]:
    """A reservoir sample, the same at each run. Every n-th URL could keep step with a site."""
    chance = random.Random(0).random
    sample: list[str] = []
    total = 0
    for total, url in enumerate(urls, 1):
        if total <= SAMPLE_SIZE:
            sample.append(url)
        elif (place := chance() * total) < SAMPLE_SIZE:
            sample[int(place)] = url
    return sample, total


def _split(url: str) -> _Url:
    address, _, query = url.partition("?")
    root = address.index("/", 8)
    params = [pair.partition("=")[::2] for pair in query.split("&") if pair] if query else []
    return _Url(url, address[:root], _NUMBER.sub("/{n}", address[root:].partition(";")[0]), params)


def _path_groups(urls: list[_Url]) -> list[tuple[str, int]]:
    """From the deepest paths upwards, each that is too rare joins the `*` of its parent."""
    least = max(2, len(urls) * _LEAST_SHARE)
    levels: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for address, count in Counter(url.origin + url.path for url in urls).items():
        *folders, rest = address.split("/", _DEEPEST + 2)
        levels[len(folders)]["/".join((*folders, "*")) if "/" in rest else address] += count
    groups: Counter[str] = Counter()
    for level in range(_DEEPEST + 2, 2, -1):
        rest_of: Counter[str] = Counter()
        for address, count in levels[level].items():
            if count >= least and not address.endswith("/*"):
                groups[address] = count
            else:
                rest_of[address.rpartition("/")[0]] += count
        for folder, count in rest_of.items():
            if count >= least or level == 3:
                groups[f"{folder}/*"] = count
            else:
                levels[level - 1][f"{folder.rpartition('/')[0]}/*"] += count
    origins = {url.origin for url in urls}
    common = origins.pop() if len(origins) == 1 else ""
    return [(name.removeprefix(common), count) for name, count in groups.most_common()]


def _is_session(name: str, urls: list[_Url]) -> bool:
    if _SESSION.fullmatch(name):
        return True
    if not _MAYBE_SESSION.fullmatch(name):
        return False
    # A session's token rides on the links to every kind of page. A story's id belongs to one.
    uses = [(url, value) for url in urls for key, value in url.params if key == name]
    if not all(_TOKEN.fullmatch(value) for _, value in uses):
        return False
    pages = {
        (url.text.partition("?")[0], *(p for p in url.params if p[0] != name)) for url, _ in uses
    }
    tokens = {value for _, value in uses}
    return len({page[0] for page in pages}) >= _LEAST_TAGGED or len(pages) >= 10 * len(tokens)


def _needless_params(
    kind: Literal["session", "tracking"], names: list[str], urls: list[_Url]
) -> Iterator[Trap]:
    needless = set(names)
    tagged = [url.text for url in urls if any(name in needless for name, _ in url.params)]
    if len(tagged) >= _LEAST_TAGGED:
        dropped = sorted({"utm_*" if name.startswith("utm_") else name for name in names})
        what = "a session id" if kind == "session" else "tracking parameters"
        description = f"the same pages under other URLs, through {what} ({', '.join(dropped)})"
        yield Trap(
            kind, len(tagged), tagged[0], description, f"drop_params = {json.dumps(dropped)}"
        )


def _sessions_in_paths(urls: list[str]) -> Iterator[Trap]:
    tagged = [url for url in urls if ";" in url and _SESSION_IN_PATH.search(url)]
    if len(tagged) >= _LEAST_TAGGED:
        description = "the same pages under other URLs, through a session id in the path"
        fix = _rule(_SESSION_IN_PATH.pattern, "should_scan = false")
        yield Trap("session", len(tagged), tagged[0], description, fix)


def _calendars(urls: list[_Url], this_year: int) -> Iterator[Trap]:
    """Pages that differ only in a date. An archive has these too, but it ends at the present."""
    series: defaultdict[tuple[str, str], list[tuple[tuple[int, ...], str]]] = defaultdict(list)
    for url in urls:
        if (url.params or "{n}" in url.path or _DATE.search(url.text)) and (dated := _dated(url)):
            place, pattern, date = dated
            if 1 <= date[1] <= 12:
                series[place, pattern].append((date, url.text))
    for (place, pattern), members in series.items():
        dates = {date for date, _ in members}
        if len(dates) < _LEAST_DATES:
            continue
        ahead = {date for date in dates if date[0] > this_year + 1}
        # Item numbers with page numbers can pass for dates, but do not fill a year's months.
        runs_on = len(ahead) >= _LEAST_DATES_AHEAD and len({date[1] for date in dates}) == 12
        if runs_on or _CALENDAR.search(place.split("/", 3)[3]):
            description = f"a calendar at {place}, from {min(dates)[0]} to {max(dates)[0]}"
            fix = _rule(pattern, f"max_pages = {_CALENDAR_BUDGET}")
            yield Trap("calendar", len(members), max(members)[1], description, fix)


def _dated(url: _Url) -> tuple[str, str, tuple[int, ...]] | None:
    """If a date is what picks the page: where that is, a pattern for it, and the date."""
    address = url.text.partition("?")[0]
    found = _DATE.search(address, len(url.origin))
    if found and re.fullmatch(r"/?|(?:/index)?\.\w+", address[found.end() :]):
        before = url.origin + _NUMBER.sub("/{n}", address[len(url.origin) : found.start()])
        # Without a leading zero, "/2040/5" is more often a thread and a page.
        if len(found[2]) == 2 or found[3] or _CALENDAR.search(before):
            pattern = rf"^{_pattern_for(before)}{_DATE_PATTERN}(?:/|(?:/index)?\.\w+)?(?:\?|$)"
            return f"{before}{{date}}", pattern, _numbers(found.groups())
    for name, value in url.params:
        parts: Iterable[str | None] | None = None
        if len(value) == 4 and value.isdecimal() and _YEAR_PARAM.fullmatch(name):
            months = (v for key, v in url.params if _MONTH_PARAM.fullmatch(key))
            month = next(months, "")
            parts = (value, month) if len(month) <= 2 and month.isdecimal() else None
        elif len(value) > 5:
            found = _DATE.fullmatch(value)
            found = found or (_COMPACT_DATE.fullmatch(value) if _DATE_PARAM.search(name) else None)
            parts = found and found.groups()
        if parts:
            place = url.origin + url.path
            pattern = rf"^{_pattern_for(place)}\?(?:.*&)?{_escaped(name)}=\d{{4}}"
            return f"{place}?{name}=", pattern, _numbers(parts)
    return None


def _facets(urls: list[_Url], needless: set[str]) -> Iterator[Trap]:
    """Listings whose URLs are combinations of a few filters, each with a few values."""
    for place, members in _listings(urls, needless).items():
        if len(members) < _LEAST_COMBINATIONS:
            continue
        filters = _filters(members, needless)
        chosen = [(url, tuple(p for p in url.params if p[0] in filters)) for url in members]
        combined = [(url, choice) for url, choice in chosen if len(choice) > 1]
        choices = {choice for _, choice in combined}
        # Filters are optional and multiply. A book, a chapter and a verse always come together.
        optional = len({tuple(name for name, _ in choice) for choice in choices}) > 3
        if (
            len(choices) >= max(_LEAST_COMBINATIONS, 2 * sum(filters.values()))
            and any(len(choice) > 2 for choice in choices)
            and (optional or any(map(_FACET.search, filters)))
        ):
            paths = {url.origin + url.path for url, _ in combined}
            where = paths.pop() if len(paths) == 1 else place
            one = f"(?:{'|'.join(map(_escaped, sorted(filters)))})(?![^=&])"
            pattern = rf"^{_pattern_for(where)}\?(?:.*&)?{one}.*&{one}"
            description = f"filters in combination at {where} ({', '.join(sorted(filters))})"
            example = max(combined, key=lambda pair: len(pair[1]))[0].text
            fix = _rule(pattern, "should_scan = false")
            yield Trap("facets", len(combined), example, description, fix)


def _listings(urls: list[_Url], needless: set[str]) -> dict[str, list[_Url]]:
    """URLs by path. Sibling paths that take the same parameter, as categories do, count as one."""
    by_path: defaultdict[str, list[_Url]] = defaultdict(list)
    for url in urls:
        by_path[url.origin + url.path].append(url)
    uses = {
        path: {
            (path.rstrip("/").rpartition("/")[0], name) for url in members for name, _ in url.params
        }
        for path, members in by_path.items()
    }
    siblings = Counter(use for path_uses in uses.values() for use in path_uses)
    shared = {use for use, count in siblings.items() if count > 2 and _may_filter(use[1], needless)}
    listings: defaultdict[str, list[_Url]] = defaultdict(list)
    for path, members in by_path.items():
        common = uses[path] & shared
        listings[f"{common.pop()[0]}/{{name}}" if common else path] += members
    return listings


def _filters(urls: list[_Url], needless: set[str]) -> dict[str, int]:
    """The parameters that could be filters, with how many values each has."""
    values = Counter(name for name, _ in {param for url in urls for param in url.params})
    uses = Counter(name for url in urls for name, _ in url.params)
    return {
        name: count
        for name, count in values.items()
        if count <= _MOST_FACET_VALUES
        and not (count == 1 and uses[name] == len(urls))  # a constant, such as a route
        and _may_filter(name, needless)
    }


def _may_filter(name: str, needless: set[str]) -> bool:
    other_uses = (_PAGING, _YEAR_PARAM, _MONTH_PARAM)
    return name not in needless and not any(use.fullmatch(name) for use in other_uses)


def _numbers(parts: Iterable[str | None]) -> tuple[int, ...]:
    return tuple(int(part) for part in parts if part)


def _pattern_for(shape: str) -> str:
    # A serialised path has no braces of its own: they are escaped.
    return _escaped(shape).replace(r"\{n\}", r"\d+").replace(r"\{name\}", "[^/?]+/?")


def _escaped(text: str) -> str:
    """Like `re.escape` with less clutter, and fit for a TOML literal string."""
    return re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", text).replace("'", r"\x27")


def _rule(pattern: str, setting: str) -> str:
    return f"[[url_rules]]\npattern = '{pattern}'\n{setting}"
