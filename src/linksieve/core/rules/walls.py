"""Responses that ask for a login or block a robot, and so do not show whether a page works."""

import re
from urllib.parse import unquote

from linksieve.core import urls
from linksieve.core.rules.challenges import is_challenge_url

_WALLS: dict[int | None, str] = {401: "a login wall", 407: "a proxy's login", 429: "a rate limit"}

_LOGIN = (
    r"(?:(?:wp-|user|service)?log[-_]?[io]n|sign[-_]?[io]n|sso|o?auth2?|authwall|authori[sz]e"
    r"|authenticate|sessions?/new|anmelden|anmeldung|connexion)"
)
_LOGIN_WORD = re.compile(rf"(?<![a-z]){_LOGIN}(?![a-z])")
_LOGIN_PATH = re.compile(rf"[/:]{_LOGIN}(?:\.\w+)?(?:[/;?&]|$)", re.IGNORECASE)
_LOGIN_HOSTS = ("login.", "signin.", "sso.", "auth.", "accounts.")


def is_login_wall(url: str, status: int | None, location: str | None) -> bool:
    """In a crawl with a login, which then tests its login. So a hint is enough."""
    if location is None:
        return status == 401
    source, target = unquote(urls.target_of(url)).lower(), unquote(urls.target_of(location)).lower()
    leads_back = len(source) > 1 and source in target.partition("?")[2]
    names_login = _LOGIN_WORD.search(target) or _LOGIN_WORD.match(urls.host_of(location))
    return bool(leads_back or names_login) and not _LOGIN_WORD.search(source)


def wall_of_status(status: int | None) -> str | None:
    wall = "the site blocks robots" if (status or 0) >= 600 else _WALLS.get(status)
    return wall and f"HTTP {status}: {wall}"


def wall_at(url: str) -> str | None:
    """The wall that a redirect to this URL stands for, if any."""
    target = urls.target_of(url)  # with its query, as in index.php?title=Special:UserLogin
    if _LOGIN_PATH.search(target) or urls.host_of(url).startswith(_LOGIN_HOSTS):
        return "a login wall"
    return "a robot challenge" if is_challenge_url(url) else None
