"""Recognizing robot challenges, which a firewall sends in place of the real page."""

import re
from collections.abc import Mapping, Sequence

from linksieve.core import urls

CHALLENGE = "challenge"  # the reason of a failure

# The header by which each bot-protection service marks its challenge, and the values that it takes.
_CHALLENGES = {
    "cf-mitigated": ("challenge",),
    "x-vercel-mitigated": ("challenge",),
    "x-amzn-waf-action": ("challenge", "captcha"),
    "sg-captcha": ("challenge",),
}
# A protected site sends these with every response, so they count only on a 403.
_PROTECTION_HEADERS = ("x-datadome", "x-iinfo", "x-kpsdk-ct", "x-px-block")
_PROTECTION_SERVERS = ("akamaighost", "ddos-guard")
_PATH = re.compile(r"/(?:(?:show|sg|validate)?captcha|sorry/index)(?:[/.?]|$)", re.IGNORECASE)

# Some challenges have a 200 and no header. They are short, and lead to none of the site's pages.
_LONGEST_TEXT = 2000  # characters
_OWN_PATHS = ("/cdn-cgi/", "/_", "/.")  # of the bot-protection services
_TITLE = re.compile(r"(?:just a moment|one moment, please|pardon our interruption)\W*", re.I)
_WORDS = re.compile(
    r"checking your browser|(?:human|bot) verification|incapsula incident|are you a (?:ro)?bot"
    r"|(?:verify|confirm|prove|sure)\w* (?:that )?you(?: are|.re) (?:(?:a )?human|not a (?:ro)?bot)"
    r"|enable javascript and cookies to continue",
    re.IGNORECASE,
)


def challenge_in(status: int | None, headers: Mapping[str, Sequence[str]]) -> str | None:
    """If the response is a robot challenge, a phrase that says how it was recognized."""
    header = _challenge_header(status, headers)
    return header and f"HTTP {status}: a robot challenge, by its {header} header"


def is_challenge_url(url: str) -> bool:
    return _PATH.search(urls.target_of(url)) is not None


def challenge_on(url: str, title: str, text: str, links: Sequence[str]) -> str | None:
    """As `challenge_in`, but from the text of a parsed page."""
    if len(text) > _LONGEST_TEXT:
        return None
    origin, address = urls.origin_of(url), url.partition("?")[0]
    inner = (link for link in links if link.startswith(f"{origin}/"))
    others = (urls.target_of(link) for link in inner if link.partition("?")[0] != address)
    if not all(target.startswith(_OWN_PATHS) for target in others):
        return None
    found = _TITLE.fullmatch(title) or _WORDS.search(f"{title} {text}")
    return f"a robot challenge, by its words '{found[0]}'" if found else None


def _challenge_header(status: int | None, headers: Mapping[str, Sequence[str]]) -> str | None:
    for name, marks in _CHALLENGES.items():
        if name in headers and any(value.lower() in marks for value in headers[name]):
            return name
    if status != 403:
        return None
    if any(server.lower() in _PROTECTION_SERVERS for server in headers.get("server", ())):
        return "server"
    return next((name for name in _PROTECTION_HEADERS if name in headers), None)
