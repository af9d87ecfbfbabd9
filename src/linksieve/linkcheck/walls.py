"""Answers that turn a robot away, and so say nothing of the page that a visitor would get."""

import re
from collections.abc import Mapping, Sequence

from linksieve import urls

# The header by which each bot-protection service marks its test, and the values that it takes.
_CHALLENGES = {
    "cf-mitigated": ("challenge",),
    "x-vercel-mitigated": ("challenge",),
    "x-amzn-waf-action": ("challenge", "captcha"),
    "sg-captcha": ("challenge",),
}
# These stand on every answer of a protected site, so they count only on a refusal.
_PROTECTION_HEADERS = ("x-datadome", "x-iinfo", "x-kpsdk-ct", "x-px-block")
_PROTECTION_SERVERS = ("akamaighost", "ddos-guard")

_WALLS: dict[int | None, str] = {401: "a login wall", 407: "a proxy's login", 429: "a rate limit"}

_LOGIN = r"(?:(?:wp-|user|service)?log[-_]?[io]n|sign[-_]?in|authwall|sso|authorize|sessions?/new)"
_LOGIN_PATH = re.compile(rf"[/:]{_LOGIN}(?:\.\w+)?(?:[/;?&]|$)", re.IGNORECASE)
_LOGIN_HOSTS = ("login.", "signin.", "sso.", "auth.", "accounts.")
_CHALLENGE_PATH = re.compile(
    r"/(?:(?:show|sg|validate)?captcha|sorry/index)(?:[/.?]|$)", re.IGNORECASE
)


def challenge_in(status: int | None, headers: Mapping[str, Sequence[str]]) -> str | None:
    """If the response is a test for robots, a phrase that says how that is known."""
    header = _telling_header(status, headers)
    return header and f"HTTP {status}: a robot challenge, by its {header} header"


def _telling_header(status: int | None, headers: Mapping[str, Sequence[str]]) -> str | None:
    for name, marks in _CHALLENGES.items():
        if any(value.lower() in marks for value in headers.get(name, ())):
            return name
    if status != 403:
        return None
    if any(server.lower() in _PROTECTION_SERVERS for server in headers.get("server", ())):
        return "server"
    return next((name for name in _PROTECTION_HEADERS if name in headers), None)


def wall_of_status(status: int | None) -> str | None:
    wall = "a refusal of robots" if (status or 0) >= 600 else _WALLS.get(status)
    return wall and f"HTTP {status}: {wall}"


def wall_at(url: str) -> str | None:
    """What it means to be redirected to this URL."""
    target = urls.target_of(url)  # with its query, as in index.php?title=Special:UserLogin
    if _LOGIN_PATH.search(target) or urls.host_of(url).startswith(_LOGIN_HOSTS):
        return "a login wall"
    return "a robot challenge" if _CHALLENGE_PATH.search(target) else None
