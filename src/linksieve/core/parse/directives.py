"""Robots directives, as the robots meta element and the X-Robots-Tag header give them."""

import re
from collections.abc import Collection, Iterable, Iterator

SEARCH_ENGINES = ("googlebot", "bingbot")

_ROBOT = re.compile(r"(?!max-[a-z-]+\s*:|unavailable_after\s*:)([a-z][\w-]*)\s*:\s*(.*)", re.DOTALL)
_WITH_VALUE = re.compile(r"[\w-]+\s*:\s*\S+")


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


def _addressed(text: str) -> Iterator[tuple[str | None, str]]:
    """Each directive after its robot. A robot's name applies until the next name."""
    addressee = None
    for part in re.split("[,;]", text):
        directive = part.strip()
        if named := _ROBOT.match(directive):
            addressee, directive = named.groups()
        if directive:
            yield addressee, directive
