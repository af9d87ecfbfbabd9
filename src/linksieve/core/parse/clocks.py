"""Telling a page that changed from one that only shows the time at which it was fetched."""

import itertools
import json
import re
from typing import NamedTuple

import xxhash

_MINUTES = re.compile(r":(?<=\d:)[0-5]\d(?!\d)")  # a literal start makes the search fast
_HOUR = re.compile(r"(?<![\d:])\d\d?$")
_LONGEST_LINE = 120  # a longer one says more than the date and time
_MOST_TIMES = 200  # later ones, as in a timetable, are hashed as ordinary text
# Minutes. Time zones are whole quarters of an hour apart, and a clock may show 12 hours.
_QUARTER, _HALF_DAY = 15, 12 * 60


class _TimedLine(NamedTuple):
    minute: int  # of the half day
    digest: int


def timed_lines(text: str) -> str | None:
    """As JSON: a hash of the other lines, and the time and hash of each line that has a time."""
    lines: list[_TimedLine] = []
    rest, done = xxhash.xxh3_64(), 0
    for minutes in itertools.islice(_MINUTES.finditer(text), _MOST_TIMES):
        at = minutes.start()
        if at < done or not (hour := _HOUR.search(text, max(0, at - 2), at)):
            continue
        start = text.rfind("\n", max(0, at - _LONGEST_LINE), at) + 1
        end = text.find("\n", at, at + _LONGEST_LINE)
        end = len(text) if end < 0 else end
        if end - start <= _LONGEST_LINE:
            minute = (int(hour[0]) * 60 + int(minutes[0][1:])) % _HALF_DAY
            lines.append(_TimedLine(minute, xxhash.xxh32_intdigest(_bytes(text[start:end]))))
            rest.update(_bytes(text[done:start]))
            done = end
    if not lines:
        return None
    rest.update(_bytes(text[done:]))
    return json.dumps([rest.hexdigest(), lines])


def only_clocks_differ(old: str | None, old_time: float, new: str | None, new_time: float) -> bool:
    """From two values of `timed_lines`, and when each page was fetched."""
    if not (old and new):
        return False
    (old_rest, old_lines), (new_rest, new_lines) = json.loads(old), json.loads(new)
    if old_rest != new_rest or len(old_lines) != len(new_lines):
        return False
    pairs = zip(map(_TimedLine._make, old_lines), map(_TimedLine._make, new_lines), strict=True)
    return all(
        a == b
        or (
            a.minute != b.minute
            and _is_near(a.minute - old_time // 60, _QUARTER)
            and _is_near(b.minute - a.minute - (new_time // 60 - old_time // 60), _HALF_DAY)
        )
        for a, b in pairs
    )


def _is_near(minutes: float, period: int) -> bool:
    """To a multiple of the period, within a minute."""
    return (minutes + 1) % period <= 2


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
