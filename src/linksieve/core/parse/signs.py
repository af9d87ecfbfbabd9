"""Signs of noise in a block of text: wording that tends to change though nobody edits the page.

A sign is only what one page can tell. `extensions/comparison/evidence.py` weighs it with the rest.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntFlag
from functools import cache, lru_cache
from typing import Any, NamedTuple

LONG = 160  # bytes; a heading, a timer or a list of chosen filters is shorter
HALF_DAY = 12 * 3600  # a clock may show 12 hours
_CLOCK_SLACK = 90  # seconds by which a page's clock may be off, or show only the minute
_QUARTER_HOUR = 900  # time zones are whole quarters of an hour apart
_MASK = "\0"


class Sign(IntFlag):
    NONE = 0
    CERTAIN = 1  # noise by itself, such as "9 minutes ago"
    LIKELY = 2  # noise if the place or the site agrees, such as "28ms"
    STAMP = 4  # today's date, or a time to the second
    CLOCK = 8  # the time at which the page was fetched, in some time zone
    FIGURE = 16  # a price or a stock level, which is never noise
    AGE = 32  # nothing but a length of time, such as "3 hours"


class Signs(NamedTuple):
    """What was found in one block."""

    kinds: Sign
    steady: str  # the block without what is certainly noise
    masked: str  # and without what may be
    seconds: int = 0  # of the half day that its clock shows, or of its age
    step: int = 0  # the seconds to which its age is rounded


class Moment(NamedTuple):
    """An element that paraphrases an exact time."""

    shown: str
    exact: str


class _Pattern(NamedTuple):
    """Both expressions match in any letter case.

    Every page's short blocks are searched for the `trigger`, by RE2.
    It must be little more than a list of words,
    or its automaton grows and every crawl is slower. Only a block that has it is searched for
    `source`, whose group, if it has one, is the part to mask.
    """

    kind: Sign
    trigger: str
    source: str
    mask: Callable[[str], str | None] = lambda _: _MASK  # None if it is no sign after all


def _unsigned(url: str) -> str | None:
    from linksieve.core.rules.signatures import without_signatures  # few crawls need it

    return plain if (plain := without_signatures(url)) != url else None


def _if_random(word: str) -> str | None:
    """Hexadecimal, or with digits and with as many changes of case as no name has."""
    is_hex = re.fullmatch(r"(?=.*[a-f])[0-9a-f-]+", word, re.IGNORECASE)
    is_mixed = len(re.findall("[a-z][A-Z0-9]|[0-9][A-Za-z]", word)) >= 4
    return _MASK if (is_hex or is_mixed) and any(map(str.isdigit, word)) else None


_NUMBER = r"\d+(?:[.,' ]\d+)*+"
_AMOUNT = rf"(?:{_NUMBER} ?|(?:an?|one|a few|several|un[aeo]?|eine[mr]|uma?|een|en|ett) )"
_UNIT = (
    r"(?:se[ckg]|min|h(?:eure|ora|our|r)|stunde|tag|d(?:ay|ía|ia)|jour|w(?:eek|oche)|sema"
    r"|mo(?:n|is)|m[eê]s|year|jahr|an(?:s|née|os?)?\b|año)[a-z]*+"
)
_CJK_UNIT = (
    "秒|分|分钟|分鐘|小时|小時|時間|天|日|周|週|週間|个月|か月|ヶ月|年|초|분|시간|일|주|개월|년"
)
_ROUGHLY = r"(?:(?:about|over|almost|less than|environ|etwa|cerca de) )?"
_AFTER = "ago|fa|geleden|temu|sedan|siden|sitten|önce|назад|тому"
_BEFORE = "vor|il y a|hace|há"
_NOW = "just now|gerade eben|à l'instant|à l’instant|только что|刚刚|たった今"
_PAST = (
    rf"\b{_ROUGHLY}(?:{_AMOUNT}{_UNIT},? (?:and )?){{0,3}}{_AMOUNT}[^\W\d]+\.? (?:{_AFTER})\b"
    rf"|\b(?:{_BEFORE}) {_ROUGHLY}{_AMOUNT}{_UNIT}|\d+ ?(?:{_CJK_UNIT}) ?[前전](?!まで)"
    rf"|\b(?:moments|seconds) ago\b|{_NOW}"
)
_PAST_TRIGGER = rf" (?:{_AFTER})(?:[^a-z\n]|$)|(?:{_BEFORE}) |前|전|{_NOW}"
_APART = r"[|·•,;()–—-]"  # what lies between two of these is a statement by itself
_VIEWS = "views?|hits?|aufrufe?|vues?|visualizaciones|просмотр(?:а|ов)?"
_VISITS = f"{_VIEWS}|visit(?:or|eur|e|a)?s?|besucher|reads|quer(?:y|ies)|online"
_COUNT = rf"{_NUMBER}[km]?"
_COUNTED = rf"\d[km]? (?:page ?|db |sql )?(?:{_VISITS})|(?:{_VISITS}):? ?\d"
_PEOPLE = "(?:users?|guests?|members?|visitors?|people)"
_SMALL_UNIT = "ms|µs|μs|milli|мс|毫秒"
_DURATION = (
    rf"\d+(?:[.,]\d+)? ?(?:{_SMALL_UNIT})(?:se\w+)?\b|\d+[.,]\d+ ?(?:s|se[ckg]\w*|сек\w*|秒)\b"
)
_DURATION_TRIGGER = rf"\d ?(?:{_SMALL_UNIT})|[.,]\d+ ?(?:s(?:[^a-z\n]|$)|se[ckg]|сек|秒)"
_MONEY = r"\$|€|£|¥|₹|₽|₩|₺|₴|usd|eur|gbp|chf|dollar|pound|kr|zł|Kč|руб|円|元"
_FIGURE = rf"(?:{_MONEY}) ?\d|\d ?(?:{_MONEY})|stock|sold out|\d (?:left|available)"
_ID = "(?:request|trace|ray)[ -]id|csrf"

# A long block is prose, but for its signed URLs and a time that is put after it.
_IN_LONG_BLOCKS = (
    _Pattern(Sign.CERTAIN, "", rf"(?=.{{,50}}+$)(?:{_PAST})$"),
    _Pattern(Sign.CERTAIN, "", r"\?.*", _unsigned),
)
_PAST_ENDINGS = tuple(f" {word}".encode() for word in _AFTER.split("|"))
_LAST_BYTES, _QUESTION_MARK = {ending[-1] for ending in _PAST_ENDINGS}, ord("?")  # fast to find
# In the order in which they take a part of a block.
_PATTERNS = (
    _Pattern(Sign.CERTAIN, _PAST_TRIGGER, _PAST),
    _Pattern(
        Sign.CERTAIN,
        "(?:yesterday|today|last (?:week|month|year)|^now)$",
        r"\b(?:yesterday|last (?:week|month|year))$|^(?:now|today)$",
    ),
    _Pattern(
        Sign.CERTAIN,
        _COUNTED,
        rf"(?:^|{_APART} ?)({_COUNT} (?:{_VIEWS})) ?(?=$|\.|{_APART})"
        rf"|\b(?:(?:page ?)?(?:{_VIEWS})|visit(?:or)?s|besucher|{_PEOPLE} online): ?({_COUNT})",
    ),
    _Pattern(Sign.CERTAIN, r"\d time", rf"\b(?:viewed|visited|accessed|read) ({_COUNT} times?)\b"),
    _Pattern(Sign.CERTAIN, "visitor [n#]", rf"\bvisitor (?:number|no\.|#) ?({_COUNT})"),
    _Pattern(
        Sign.CERTAIN, " online", rf"\b(?:(?:is|are) )?\d+ {_PEOPLE} (?:currently )?online\b.*"
    ),
    _Pattern(
        Sign.CERTAIN,
        _DURATION_TRIGGER,
        r"\b(?:(?:generat|render|execut)(?:ed in|ing|ion)?|(?:page|quer(?:y|ies)) (?:took|\w+ in))"
        rf"(?: time)?:? ({_DURATION})",
    ),
    _Pattern(Sign.CERTAIN, _ID, rf"\b(?:{_ID})(?: token)?:? ((?=[\w-]*\d)[\w-]+)"),
    _Pattern(Sign.CERTAIN, r"\?[\w-]+=", r"https?://\S+", _unsigned),
    # A timer often has the memory that was used beside it.
    _Pattern(Sign.LIKELY, _DURATION_TRIGGER, rf"{_DURATION}|\d+[.,]\d+ ?[km]i?b\b"),
    _Pattern(
        Sign.LIKELY,
        _COUNTED,
        rf"{_COUNT} (?:page ?|db |sql )?(?:{_VISITS})\b|\b(?:{_VISITS}):? {_COUNT}",
    ),
    _Pattern(
        Sign.LIKELY,
        r"(?-i:[a-z][A-Z]\w*\d|\d\w*[a-z][A-Z])|\d[a-f]+\d+[a-f]|[a-f]\d+[a-f]+\d",
        r"(?a:[\w-]{12,})",
        mask=_if_random,
    ),
    _Pattern(Sign.FIGURE, _FIGURE, _FIGURE),
    _Pattern(Sign.STAMP, r"\d:[0-5]\d", r"\d?\d:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\b)?"),
)
_TIME = len(_PATTERNS) - 1
# Two more triggers. One is for "3h" or "5 min.", which may be how long ago something was.
_AGE, _THIS_YEAR = _TIME + 1, _TIME + 2
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
    **dict.fromkeys(("w", "week"), 7 * 86400),
    **dict.fromkeys(("mo", "month"), 30 * 86400),
    **dict.fromkeys(("y", "year"), 365 * 86400),
}
_AGE_TRIGGER = rf"\d ?(?:{'|'.join(_SECONDS_IN)})s?(?:[^\w\n]|$)"
_BARE_AGE = rf"(\d{{1,3}}(\.\d\d?)?) ?(?!ms)({'|'.join(_SECONDS_IN)})s?\.?"
_MOST_SECONDS = (1 << 32) - 1


class _Span(NamedTuple):
    start: int
    end: int
    kind: Sign
    mask: str


class Scan:
    """The triggers in a page's short blocks. Most pages have none, and cost one pass of RE2."""

    def __init__(self, lines: bytes, now: float) -> None:
        self._text, self._year = lines, time.gmtime(now).tm_year
        self._present = sorted(_all_triggers(self._year).Match(lines) or ())
        self.has_ages, self.has_times = _AGE in self._present, _TIME in self._present

    def triggered(self) -> dict[int, tuple[int, ...]]:
        """By line, the triggers to give to `signs_of`."""
        found: dict[int, tuple[int, ...]] = {}
        for trigger in self._present:
            for at in self._blocks_with(trigger):
                found[at] = (*found.get(at, ()), trigger)
        return found

    def _blocks_with(self, trigger: int) -> Iterator[int]:
        source, text = _triggers(self._year)[trigger], self._text
        # `re` skips to a plain word much faster than RE2 reads up to it.
        search = (
            re.compile(b"%d.*" % self._year) if trigger == _THIS_YEAR else _rest_of_line(source)
        )
        at = position = 0
        for match in search.finditer(text):
            at += text.count(b"\n", position, position := match.start())
            yield at


def long_with_signs(blocks: Sequence[bytes], long: Iterable[int]) -> list[int]:
    """Those of the long blocks that are worth giving to `signs_of`."""
    return [
        at
        for at in long
        if (_QUESTION_MARK in (block := blocks[at]) and b"://" in block)
        or (block[-1] in _LAST_BYTES and block.endswith(_PAST_ENDINGS))
    ]


def signs_of(
    block: bytes, triggers: Sequence[int], moments: Iterable[Moment], now: float
) -> Signs | None:
    text = " ".join(block.decode(errors="replace").split())
    patterns = [_PATTERNS[at] for at in triggers if at < _TIME]
    if len(block) >= LONG:
        patterns, triggers = list(_IN_LONG_BLOCKS), ()
    spans = [span for pattern in patterns for span in _matches(pattern, text)]
    spans += _moments(text, moments)
    clock = None
    for span in _matches(_PATTERNS[_TIME], text) if _TIME in triggers else ():
        hour, minute, *rest = map(int, re.findall(r"\d+", text[span.start : span.end])[:3])
        second = (hour * 3600 + minute * 60 + (rest[0] if rest else 30)) % HALF_DAY
        if clock is None and is_near(second - now, _QUARTER_HOUR):
            clock = second
            spans.append(span._replace(kind=Sign.STAMP | Sign.CLOCK))
        elif rest:
            spans.append(span)
    if clock is not None or _THIS_YEAR in triggers:
        spans += _todays_dates(text, now, needs_year=clock is None)
    if spans:
        return _with_masks(text, spans, clock or 0)
    return _as_age(text) if _AGE in triggers else None


def steady_text(text: str) -> str:
    """A title or the like, without what is certainly noise."""
    signs = signs_of(text.encode(errors="replace"), range(_TIME), (), 0)
    return signs.steady if signs else text


def moment_in(shown: str, text: str) -> int:
    """Where it stands, other than as the end of a longer number. -1 if nowhere."""
    at = text.find(shown)
    while at > 0 and text[at - 1].isdigit():
        at = text.find(shown, at + 1)
    return at


def is_near(seconds: float, period: int) -> bool:
    """To a multiple of the period."""
    return (seconds + _CLOCK_SLACK) % period <= 2 * _CLOCK_SLACK


def _matches(pattern: _Pattern, text: str) -> Iterator[_Span]:
    for found in _compiled(pattern.source).finditer(text):
        part = found.lastindex or 0
        if mask := pattern.mask(found[part]):
            yield _Span(*found.span(part), pattern.kind, mask)


def _moments(text: str, moments: Iterable[Moment]) -> Iterator[_Span]:
    for shown, exact in moments:
        if (at := moment_in(shown, text)) >= 0:
            yield _Span(at, at + len(shown), Sign.CERTAIN, exact)


def _as_age(text: str) -> Signs | None:
    if not (found := _compiled(_BARE_AGE).fullmatch(text)):
        return None
    unit = _SECONDS_IN.get(found[3].lower(), 0)
    seconds = min(round(float(found[1]) * unit), _MOST_SECONDS)
    return Signs(Sign.AGE, text, f"{_MASK}old", seconds, unit // 10 if found[2] else unit)


def _with_masks(text: str, spans: Iterable[_Span], clock: int) -> Signs:
    """Of two masks that overlap, the first stays."""
    kinds, kept = Sign.NONE, list[_Span]()
    for new in spans:
        if new.kind is Sign.FIGURE:
            kinds |= new.kind
        elif not any(new.start < old.end and old.start < new.end for old in kept):
            kept.append(new)
    steady = masked = text
    for start, end, kind, mask in sorted(kept, reverse=True):
        kinds |= kind
        masked = masked[:start] + mask + masked[end:]
        if kind is Sign.CERTAIN:
            steady = steady[:start] + mask + steady[end:]
    return Signs(kinds, steady, masked, clock)


def _todays_dates(text: str, now: float, *, needs_year: bool) -> Iterator[_Span]:
    """The dates that have today's day of the month, somewhere in the world."""
    days = frozenset(time.gmtime(now + hours * 3600).tm_mday for hours in (-12, 0, 14))
    for found in _date_pattern(days).finditer(text):
        if not needs_year or re.search(r"\d{4}", found[0]):
            yield _Span(*found.span(), Sign.STAMP, _MASK)


@lru_cache(maxsize=4)
def _date_pattern(days: frozenset[int]) -> re.Pattern[str]:
    """Any word beside the day may be its month, so that this works in every language."""
    day, word = f"0?(?:{'|'.join(map(str, days))})", r"\b[^\W\d]+\.?"
    in_figures = rf"\d{{4}}[-/.年]\d\d?[-/.月]{day}|(?:{day}[-/.]\d\d?|\d\d?/{day})[-/.]\d{{2,4}}"
    weekday = rf"(?:{word}, |\b[^\W\d]{{3}} )?"
    in_words = rf"{weekday}(?:{word} )?(?<![\d:]){day}(?:st|nd|rd|th|\.)?(?![\d:])"
    in_words += rf"(?: (?:de )?{word})?(?:,? (?:de )?\d{{4}})?"
    return re.compile(rf"(?<!\d)(?:{in_figures})(?!\d)|{in_words}(?![-/.]?\d)")


@cache
def _compiled(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


@cache
def _triggers(year: int) -> list[bytes]:
    """For RE2 reading bytes. A space outside a class may also be one that does not break."""
    sources = (*(pattern.trigger for pattern in _PATTERNS), _AGE_TRIGGER, str(year))
    spaced = (re.sub(r" (?!-\])", "(?: |\xa0|\u202f)", source) for source in sources)
    return [f"(?im:{source})".encode() for source in spaced]


def _options() -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return options


@cache
def _rest_of_line(trigger: bytes) -> Any:
    import re2

    return re2.compile(trigger + rb"[^\n]*", _options())


@cache
def _all_triggers(year: int) -> Any:
    import re2

    triggers = re2.Set.SearchSet(_options())
    for trigger in _triggers(year):
        triggers.Add(trigger)
    triggers.Compile()
    return triggers
