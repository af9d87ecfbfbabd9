"""Walls: responses that block a robot, and so do not show whether a link works for a visitor."""

import re

from linksieve.core import urls
from linksieve.core.rules.challenges import is_challenge_url

_WALLS: dict[int | None, str] = {401: "a login wall", 407: "a proxy's login", 429: "a rate limit"}

_LOGIN = r"(?:(?:wp-|user|service)?log[-_]?[io]n|sign[-_]?in|authwall|sso|authorize|sessions?/new)"
_LOGIN_PATH = re.compile(rf"[/:]{_LOGIN}(?:\.\w+)?(?:[/;?&]|$)", re.IGNORECASE)
_LOGIN_HOSTS = ("login.", "signin.", "sso.", "auth.", "accounts.")


def wall_of_status(status: int | None) -> str | None:
    wall = "the site blocks robots" if (status or 0) >= 600 else _WALLS.get(status)
    return wall and f"HTTP {status}: {wall}"


def wall_at(url: str) -> str | None:
    """The wall that a redirect to this URL stands for, if any."""
    target = urls.target_of(url)  # with its query, as in index.php?title=Special:UserLogin
    if _LOGIN_PATH.search(target) or urls.host_of(url).startswith(_LOGIN_HOSTS):
        return "a login wall"
    return "a robot challenge" if is_challenge_url(url) else None
