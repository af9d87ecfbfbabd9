"""The parts of a URL that are new in each response, while it leads to the same thing."""

import calendar
import re
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from linksieve.core.rules.tokens import is_token_name
from linksieve.core.urls import unmask_email

_HIDDEN = "*"
# A URL in prose, Markdown, JSON or an attribute, from its query on.
_QUERY = re.compile(r"\?[^\s\"'<>()\[\]\\#?]*=[^\s\"'<>()\[\]\\#]*")
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;?]+)=([^&;]*)")
_SIGNATURE_NAME = re.compile(
    r"signature|hmac|nonce|csrf|xsrf|sesskey|sectok|authenticity|form_?key|(?<![a-z])(?:sig|jwt)$",
    re.IGNORECASE,
)
# Other things have these names too, and `token`, so their values must look random.
_DOUBTFUL_NAME = re.compile(r"^s(?:id|ign)$|sess(?:ion)?_?id", re.IGNORECASE)
# What the large storage services sign along with a URL.
_TERMS_NAME = re.compile(
    r"x-(?:amz|goog|oss)-|policy$|key-pair-id$|\w*access(?:key)?id$", re.IGNORECASE
)
_EXPIRY_NAME = re.compile(r"^(?:e|exp)$|expir", re.IGNORECASE)
_MOMENT = re.compile(r"[12]\d{9}(?:\d{3}|\.\d+)?|\d{4}-?\d\d-?\d\dT\d\d[\d:.]*Z?")
_UNIX_TIME, _CLOCK = re.compile(r"\d{10}(?:\d{3})?"), re.compile(r"\d:\d\d")
_SLACK, _MOST_AHEAD = 90, 15 * 3600  # seconds: of a server's clock, and of a time zone
_RANDOM = re.compile(
    r"(?=.*\d)(?=.*[a-zA-Z])[0-9a-fA-F-]{8,}|(?=.*[A-Z])(?=.*[a-z])[\w+/=.~-]{16,}"
)
_SIGNED_SEGMENT = re.compile(r"(?<=/)eyJ[\w=.%-]{20,}(?=/)")  # JSON in Base64, and its signature
_PATH_SESSION = re.compile(r"(;jsessionid=)[\w.!-]+", re.IGNORECASE)
_MASKED = re.compile(r"(/email-protection#|data-cfemail=\\?[\"']?)((?:[0-9a-f]{2}){2,})")
_MAILTO = re.compile(r"mailto:[^\s\"'<>()?]*%[^\s\"'<>()?]*")


def without_signatures(text: str) -> str:
    """The text with its signed URLs and masked addresses made the same in every response.

    Another path, another file or another address still gives another text.
    """
    if not ("=" in text or "%" in text or "#" in text):  # as in most URLs
        return text
    text = _MASKED.sub(_unmasked, text)
    text = _MAILTO.sub(lambda address: unquote(address[0]), text)
    text = _PATH_SESSION.sub(rf"\1{_HIDDEN}", text)
    return _QUERY.sub(_unsigned, text)


def without_random_values(url: str) -> str:
    """Also hides what may be a nonce under any name, but may as well be an id."""
    url = _SIGNED_SEGMENT.sub(_HIDDEN, url)
    return _hiding(url, lambda value: _is_moment(value) or _is_random(value))


def without_time_of(now: float, url: str) -> str:
    """Hides the time at which its page was made, as in a link to "changes from now on"."""

    def is_now(value: str) -> bool:
        if _UNIX_TIME.fullmatch(value):
            return abs(int(value[:10]) - now) < _SLACK
        digits = re.sub(r"\D", "", unquote(value))[:14]
        with suppress(ValueError):
            ahead = calendar.timegm(time.strptime(digits, "%Y%m%d%H%M%S")) - now
            return (
                len(digits) == 14
                and abs(ahead) < _MOST_AHEAD
                and (ahead + _SLACK) % 900 < 2 * _SLACK
            )
        return False

    hidden = _hiding(url, lambda value: len(value) >= 10 and value[0] in "12" and is_now(value))
    return url if hidden == url else _hiding(hidden, lambda v: bool(_CLOCK.search(unquote(v))))


def _hiding(url: str, is_hidden: Callable[[str], bool]) -> str:
    address, mark, query = url.partition("?")
    parts = (part.rpartition("=") for part in query.split("&"))
    values = (name + sign + (_HIDDEN if is_hidden(value) else value) for name, sign, value in parts)
    return address + mark + "&".join(values)


def _unsigned(query: re.Match[str]) -> str:
    values: dict[str, str] = dict(_PARAMETER.findall(query[0]))
    random = {name for name, value in values.items() if _is_random(value)}
    moments = {name for name, value in values.items() if _is_moment(value)}
    expiries = set(filter(_EXPIRY_NAME.search, values))
    hidden = {*filter(_SIGNATURE_NAME.search, values), *filter(_DOUBTFUL_NAME.search, random)}
    hidden.update(filter(is_token_name, values if expiries else random))
    if not hidden and len(random) == 1 and expiries & moments:
        hidden = random  # a URL that expires has a signature, whatever its name
    if not hidden:
        return query[0]
    hidden |= {*moments, *expiries, *filter(_TERMS_NAME.match, values)}
    return _PARAMETER.sub(lambda p: f"{p[1]}={_HIDDEN}" if p[1] in hidden else p[0], query[0])


def _unmasked(found: re.Match[str]) -> str:
    return f"{found[1]}00{unmask_email(found[2]).hex()}"  # as if its key were 0


def _is_moment(value: str) -> bool:
    return bool(_MOMENT.fullmatch(unquote(value)))


def _is_random(value: str) -> bool:
    return bool(_RANDOM.fullmatch(unquote(value)))
