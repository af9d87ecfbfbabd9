"""Signs of noise in a page's text: wording that tends to change though nobody edits the page.

A sign is only what one page can tell. `extensions/history/evidence.py` weighs it with the rest.
"""

import re
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntFlag
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from linksieve.core.rules.signatures import without_signatures

LONG = 160  # bytes; a heading, a timer or a list of chosen filters is shorter
HALF_DAY = 12 * 3600  # a clock may show 12 hours
CLOCK_SLACK = 90  # seconds by which a page's clock may be off, or show only the minute
_QUARTER_HOUR = 900  # time zones are whole quarters of an hour apart
_MASK = b"\0"


class Sign(IntFlag):
    NONE = 0
    CERTAIN = 1  # noise by itself, such as "9 minutes ago"
    LIKELY = 2  # noise if the place or the site agrees, such as "28ms"
    STAMP = 4  # today's date, or a time to the second
    CLOCK = 8  # the time at which the page was fetched, in some time zone
    FIGURE = 16  # a price or a stock level, which is never noise


class Signs(NamedTuple):
    """What was found in one block."""

    kinds: Sign
    steady: bytes  # the block without what is certainly noise
    masked: bytes  # and without what may be
    clock: int  # the second of the half day that it shows


_NUMBER = r"\d+(?:[.,' ]\d+)*"
_AMOUNT = rf"(?:{_NUMBER} ?|(?:an?|one|a few|several|un[aeo]?|eine[mr]|uma?|een|en|ett) )"
_UNIT = r"(?:se[ckg]|min|h(?:eure|ora|our|r)|stunde|tag|d(?:ay|ía|ia)|jour|w(?:eek|oche)|sema"
_UNIT += r"|mo(?:n|is)|m[eê]s|year|jahr|an(?:s|née|o)?\b|año)[a-z]*"
_ROUGHLY = r"(?:(?:about|over|almost|less than|environ|etwa|cerca de) )?"
_PAST = (
    rf"\b{_ROUGHLY}(?:{_AMOUNT}{_UNIT},? (?:and )?)*{_AMOUNT}[^\s\d]+ "
    r"(?:ago\b|fa\b|geleden|temu|sedan|siden|sitten|önce|назад|тому)"
    rf"|\b(?:vor|il y a|hace|há) {_ROUGHLY}{_AMOUNT}{_UNIT}"
    r"|\d+ ?(?:秒|分钟?|分鐘|小时|小時|時間|天|日|周|週間?|个月|[かヶ]月|年"
    r"|초|분|시간|일|주|개월|년) ?(?:前|전)"
    r"|\b(?:just now|(?:moments|seconds) ago|gerade eben)|à l['’]instant|только что|刚刚|たった今"
)
_APART = r"(?:^|[|·•,;(–—-] ?)"  # what follows is a statement by itself
_VIEWS = r"(?:views?|hits?|aufrufe?|vues?|visualizaciones|просмотр(?:а|ов)?)"
_VISITS = rf"(?:{_VIEWS}|visit(?:or|eur|e|a)?s?|besucher|reads|quer(?:y|ies)|online)"
_COUNT = rf"{_NUMBER}[km]?"
_PEOPLE = r"(?:users?|guests?|members?|visitors?|people)"
_DURATION = (
    r"(?:\d+(?:[.,]\d+)? ?(?:[mµμ]s\b|milli[a-z]+|мс|毫秒)"
    r"|\d+[.,]\d+ ?(?:s\b|se[ckg][a-z]*|сек|秒))"
)
_MONEY = r"(?:[$€£¥₹₽₩₺₴]|\b(?:usd|eur|gbp|chf|euros?|dollars?|pounds?|kr)\b|zł|kč|руб|円|元)"


class _Pattern(NamedTuple):
    """`source` is for RE2, in any letter case. Its group, if it has one, is the part to mask."""

    kind: Sign
    source: str
    in_long_blocks: bool = False
    # What stands for the match. None if it turns out to be no sign.
    mask: Callable[[bytes], bytes | None] = lambda _: _MASK


def _unsigned(url: bytes) -> bytes | None:
    plain = without_signatures(url.decode(errors="replace")).encode()
    return plain if plain != url else None


def _if_random(word: bytes) -> bytes | None:
    return _MASK if len(word) >= 12 and not (word.isdigit() and len(word) < 20) else None


_TIME = _Pattern(Sign.STAMP, r"\d?\d:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\b\.?)?")
# Such as "3h" or "5 min.", which says nothing unless its element also has a fixed time.
_AGE = _Pattern(Sign.NONE, rf"(?:^| )\d+ ?(?:[smhdwy]|mo|{_UNIT})\.?$")
_PATTERNS = (
    _Pattern(Sign.CERTAIN, _PAST),
    _Pattern(Sign.CERTAIN, rf"^(?:{_PAST})|(?:{_PAST})$", in_long_blocks=True),
    _Pattern(Sign.CERTAIN, r"\b(?:yesterday|last (?:week|month|year))$|^(?:now|today)$"),
    _Pattern(Sign.CERTAIN, rf"{_APART}({_COUNT} {_VIEWS}) ?(?:$|[|·•,;.)–—-])"),
    _Pattern(Sign.CERTAIN, rf"\b(?:(?:page ?)?{_VIEWS}|visit(?:or)?s|besucher): ?({_COUNT})"),
    _Pattern(Sign.CERTAIN, rf"\b(?:viewed|visited|accessed|read) ({_COUNT} times?)\b"),
    _Pattern(Sign.CERTAIN, rf"\bvisitor (?:number|no\.|#) ?({_COUNT})"),
    _Pattern(Sign.CERTAIN, rf"\b(?:(?:is|are) )?\d+ {_PEOPLE} (?:currently )?online\b[^\n]*"),
    _Pattern(Sign.CERTAIN, rf"\b{_PEOPLE} online:? ({_COUNT})"),
    _Pattern(
        Sign.CERTAIN,
        r"\b(?:(?:generat|render|execut)(?:ed in|ing|ion)?|(?:page|quer(?:y|ies)) (?:took|\w+ in))"
        rf"(?: time)?:? ({_DURATION})",
    ),
    _Pattern(Sign.CERTAIN, r"\b(?:(?:request|trace|ray)[ -]id|csrf(?: token)?):? ([\w-]*\d[\w-]*)"),
    _Pattern(Sign.CERTAIN, r"https?://[^\s?]+\?\S+", in_long_blocks=True, mask=_unsigned),
    _Pattern(Sign.LIKELY, _DURATION),
    _Pattern(Sign.LIKELY, rf"{_COUNT} (?:page ?|db |sql )?{_VISITS}|{_VISITS}:? {_COUNT}"),
    _Pattern(
        Sign.LIKELY,
        r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}"
        r"|(?-i:[\w-]*(?:(?:[a-z][A-Z0-9]|[0-9][A-Za-z])[\w-]*){5}))\b",
        mask=_if_random,
    ),
    _TIME,
    _Pattern(Sign.FIGURE, rf"{_MONEY} ?\d|\d ?{_MONEY}|\bstock\b|sold out|\d (?:left|available)"),
    _AGE,
)


class _Span(NamedTuple):
    start: int
    end: int
    kind: Sign
    mask: bytes


class Scan:
    """The signs in a page's blocks. Most pages have none, and cost one pass of RE2."""

    def __init__(self, blocks: Sequence[bytes], now: float) -> None:
        self._blocks, self._now = blocks, now
        self._text = b"\n".join(blocks)
        self._present = [_PATTERNS[at] for at in sorted(_all_patterns().Match(self._text) or ())]
        self._starts: list[int] = []
        self._spans: defaultdict[int, list[_Span]] = defaultdict(list)
        self._clocks: dict[int, int] = {}

    @property
    def has_ages(self) -> bool:
        return _AGE in self._present

    @property
    def has_times(self) -> bool:
        return _TIME in self._present

    def signs(
        self, moments: Sequence[tuple[bytes, bytes]], dated: Sequence[int]
    ) -> dict[int, Signs]:
        """By block. `moments` has the text of each element that stands for a fixed time, and that
        time. Today's date is looked for beside a clock, and in the blocks `dated`.
        """
        patterns = [pattern for pattern in self._present if pattern.kind]
        if patterns or moments:
            self._starts = [0, *accumulate([len(block) + 1 for block in self._blocks])]
        for pattern in patterns:
            self._find(pattern)
        self._find_moments(moments)
        for at in {*self._clocks, *dated}:
            for date in _dates(self._blocks[at], self._now, needs_year=at not in self._clocks):
                self._add(at, date)
        return {at: self._signs_of(at) for at, spans in self._spans.items() if spans}

    def _find(self, pattern: _Pattern) -> None:
        search, position = _compiled(pattern.source).search, 0
        while found := search(self._text, position):
            start, position = found.span(found.lastindex or 0)
            at = bisect_right(self._starts, start) - 1
            offset = self._starts[at]
            if len(self._blocks[at]) >= LONG and not pattern.in_long_blocks:
                position = self._starts[at + 1] - 1
            elif mask := pattern.mask(matched := self._text[start:position]):
                kind = self._kind_of_time(at, matched) if pattern is _TIME else pattern.kind
                self._add(at, _Span(start - offset, position - offset, kind, mask))

    def _kind_of_time(self, at: int, shown: bytes) -> Sign:
        hour, minute, *rest = map(int, re.findall(rb"\d+", shown)[:3])
        second = (hour * 3600 + minute * 60 + (rest[0] if rest else 30)) % HALF_DAY
        if is_near(second - self._now, _QUARTER_HOUR) and at not in self._clocks:
            self._clocks[at] = second
            return Sign.STAMP | Sign.CLOCK
        return Sign.STAMP if rest else Sign.NONE

    def _find_moments(self, moments: Sequence[tuple[bytes, bytes]]) -> None:
        """The elements come in the order of the text."""
        position = 0
        for shown, moment in moments:
            start = self._text.find(shown, position)
            while start > 0 and self._text[start - 1 : start].isdigit():
                start = self._text.find(shown, start + 1)
            if start >= 0:
                at, position = bisect_right(self._starts, start) - 1, start + len(shown)
                offset = self._starts[at]
                self._add(at, _Span(start - offset, position - offset, Sign.CERTAIN, moment))

    def _add(self, at: int, new: _Span) -> None:
        """Of two masks that overlap, the first to be found stays."""
        spans = self._spans[at]
        if new.kind == Sign.FIGURE:
            spans.append(new._replace(end=new.start, mask=b""))
        elif new.kind and not any(new.start < old.end and old.start < new.end for old in spans):
            spans.append(new)

    def _signs_of(self, at: int) -> Signs:
        steady = masked = self._blocks[at]
        kinds = Sign.NONE
        for start, end, kind, mask in sorted(self._spans[at], reverse=True):
            kinds |= kind
            masked = masked[:start] + mask + masked[end:]
            if kind == Sign.CERTAIN:
                steady = steady[:start] + mask + steady[end:]
        steady, masked = (b" ".join(text.split()) for text in (steady, masked))
        return Signs(kinds, steady, masked, self._clocks.get(at, 0))


def steady_text(text: str) -> bytes:
    """A title or the like, without what is certainly noise."""
    block = text.encode(errors="replace")
    signs = Scan([block], 0).signs((), ())
    return signs[0].steady if signs else block


def is_near(seconds: float, period: int) -> bool:
    """To a multiple of the period."""
    return (seconds + CLOCK_SLACK) % period <= 2 * CLOCK_SLACK


def _dates(block: bytes, now: float, *, needs_year: bool) -> Iterator[_Span]:
    """The dates in a block that have today's day of the month, somewhere in the world."""
    days = frozenset(time.gmtime(now + hours * 3600).tm_mday for hours in (-12, 0, 14))
    for found in _date_pattern(days).finditer(block):
        if not needs_year or re.search(rb"\d{4}", found[0]):
            yield _Span(*found.span(), Sign.STAMP, _MASK)


@lru_cache(maxsize=4)
def _date_pattern(days: frozenset[int]) -> re.Pattern[bytes]:
    """Any word beside the day may be its month, so that this works in every language."""
    day, word = f"0?(?:{'|'.join(map(str, days))})", r"[^\s\d,:|]+"
    in_figures = rf"\d{{4}}[-/.]\d\d?[-/.]{day}|(?:{day}[-/.]\d\d?|\d\d?/{day})[-/.]\d{{2,4}}"
    weekday = rf"(?:{word}, |\b\w{{3}} )?"
    in_words = rf"{weekday}(?:{word} )?(?<![\d:]){day}(?:st|nd|rd|th|\.)?(?![\d:])"
    in_words += rf"(?: (?:de )?{word})?(?:,? (?:de )?\d{{4}})?"
    source = rf"(?<!\d)(?:{in_figures}|\d{{4}}年\d\d?月{day})(?!\d)|{in_words}(?![-/.]?\d)"
    return re.compile(source.encode())


def _for_re2(source: str) -> bytes:
    spaces = re.sub(r"\[[^]]*\]| ", lambda s: "[ \xa0\u202f]" if s[0] == " " else s[0], source)
    return f"(?im){spaces}".encode()


@cache
def _compiled(source: str) -> Any:
    import re2

    return re2.compile(_for_re2(source))


@cache
def _all_patterns() -> Any:
    import re2

    patterns = re2.Set.SearchSet()
    for pattern in _PATTERNS:
        patterns.Add(_for_re2(pattern.source))
    patterns.Compile()
    return patterns
