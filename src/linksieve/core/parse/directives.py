"""Robots directives, as the robots meta element and the X-Robots-Tag header give them."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime

SEARCH_ENGINES = ("googlebot", "bingbot")

_ROBOT = re.compile(r"(?!max-[a-z-]+\s*:|unavailable_after\s*:)([a-z][\w-]*)\s*:\s*(.*)", re.DOTALL)
_WITH_VALUE = re.compile(r"[\w-]+\s*:\s*\S+")
_EXPIRY = re.compile(r"unavailable_after\s*:\s*(.+)")
# A comma after a weekday or before a year is part of a date.
_BETWEEN_DIRECTIVES = re.compile(r";|,(?!\s*\d)")


def merged(lists: Iterable[str], robot: str) -> str:
    """One list for a page: what is addressed to `robot` or to all, then what is for others."""
    ours: list[str] = []
    others: list[str] = []
    for text in lists:
        for addressee, directive in _addressed(text.lower()):
            if addressee in (None, robot):
                ours.append(directive)
            else:
                others.append(f"{addressee}: {directive}")
    return ", ".join(ours + others)


def says(robots: str | None, name: str, also_to: Collection[str] = ()) -> bool:
    """Whether a merged list has `noindex` or `nofollow`, for which `none` stands too."""
    return any(
        addressee in (None, *also_to)
        and not {name, "none"}.isdisjoint(_WITH_VALUE.sub("", directive).split())
        for addressee, directive in _addressed(robots or "")
    )


def has_expired(robots: str, now: float) -> bool:
    """Whether a merged list has an `unavailable_after` that is past. A bad date is ignored."""
    ours = (text for addressee, text in _addressed(robots) if addressee in (None, *SEARCH_ENGINES))
    dates = (_date(found[1]) for found in map(_EXPIRY.match, ours) if found)
    return any(date.replace(tzinfo=date.tzinfo or UTC).timestamp() < now for date in dates if date)


def _date(text: str) -> datetime | None:
    """ISO 8601, or RFC 822 or 850 with or without a time."""
    from email.utils import parsedate_to_datetime

    try:
        if re.match(r"\d{4}", text):
            return datetime.fromisoformat(re.sub(r" *(?:UTC|GMT)$", "Z", text.upper()))
        return parsedate_to_datetime(text if ":" in text else f"{text} 00:00")
    except (ValueError, OverflowError):
        return None


def _addressed(text: str) -> Iterator[tuple[str | None, str]]:
    """Each directive after its robot. A robot's name applies until the next name."""
    addressee = None
    for part in _BETWEEN_DIRECTIVES.split(text):
        directive = part.strip()
        if named := _ROBOT.match(directive):
            addressee, directive = named.groups()
        if directive:
            yield addressee, directive
