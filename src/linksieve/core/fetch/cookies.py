"""Cookies, and the Netscape format in which curl and browsers' extensions write them."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.text import counted, read_text

CONTROL = re.compile(r"[\x00-\x1f\x7f]")  # no part of a cookie may contain one

_HTTP_ONLY = "#HttpOnly_"
_BEFORE_THE_NAME = (
    rf"({_HTTP_ONLY})?([^\s#]+?)(?::\d+)?\s+(TRUE|FALSE)\s+(/[^\t]*?)\s+(TRUE|FALSE)"
    r"(?:\t| +)(-?\d{0,20})(?:\.\d*)?"
)
# With tabs between the fields, a name may contain spaces. A pasted file may have lost its tabs.
_TABBED, _SPACED = (
    re.compile(_BEFORE_THE_NAME + rest, re.IGNORECASE | re.ASCII)
    for rest in (r"\t([^\t]*)\t([^\t]*)\t*", r"(?:\t| +)(\S*)(?:(?:\t| +)([^\t]*))?\t*")
)
_NOT_A_COOKIE = (
    "not a cookie in the Netscape format (cookies.txt), whose "
    "fields are domain, subdomains, path, secure, expiry, name and value"
)


class Cookie(NamedTuple):
    """Bytes that are not UTF-8 are kept as lone surrogates."""

    domain: str
    name: str
    value: str
    path: str = "/"
    for_subdomains: bool = False
    secure: bool = False
    http_only: bool = False
    expires: int = 0  # for the session

    @classmethod
    def parse(cls, line: str) -> Self | None:
        if (found := _TABBED.fullmatch(line) or _SPACED.fullmatch(line)) is None:
            return None
        mark, domain, for_subdomains, path, secure, expires, name, value = found.groups()
        if CONTROL.search(name + (value or "")):
            return None
        return cls(
            *(domain.lower().lstrip("."), name.strip(" "), (value or "").strip(" "), path),
            *(for_subdomains.upper() == "TRUE", secure.upper() == "TRUE", bool(mark)),
            max(0, int(expires.rstrip("-") or 0)),
        )

    @property
    def line(self) -> str:
        domain = _HTTP_ONLY * self.http_only + "." * self.for_subdomains + self.domain
        subdomains, secure = str(self.for_subdomains).upper(), str(self.secure).upper()
        fields = (domain, subdomains, self.path, secure, str(self.expires), self.name, self.value)
        return "\t".join(fields)

    @property
    def key(self) -> tuple[str, bool, str, str]:
        """A cookie replaces the one that has the same key."""
        return self.domain, self.for_subdomains, self.path, self.name

    @property
    def site(self) -> str:
        return urls.domain_of(f"[{self.domain}]" if ":" in self.domain else self.domain)

    def is_for(self, host: str, now: float) -> bool:
        host = host.strip("[]")
        matches = host == self.domain or (self.for_subdomains and host.endswith(f".{self.domain}"))
        return matches and not self.has_expired(now)

    def has_expired(self, now: float) -> bool:
        return 0 < self.expires < now


class CookieChanges(NamedTuple):
    added: Sequence[Cookie] = ()
    removed: Sequence[Cookie] = ()


def pairs_of(header: str) -> list[tuple[str, str]]:
    """The names and values in a Cookie header. A word with no `=` is a value with no name."""
    parts = (part if "=" in part else f"={part}" for part in header.split(";") if part.strip(" \t"))
    pairs = (part.split("=", 1) for part in parts)
    return [(name.strip(" \t"), value.strip(" \t")) for name, value in pairs]


def read_cookie_file(path: Path, warn: Callable[[str], None]) -> list[Cookie]:
    """Errors never quote a line of the file, since that could put a login into a log."""
    cookies, odd = [], []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.lstrip().rstrip(" ")
        if cookie := Cookie.parse(line):
            cookies.append(cookie)
        elif line and (line.startswith(_HTTP_ONLY) or not line.startswith("#")):
            odd.append(number)
    if not cookies:
        fault = f", line {odd[0]}: {_NOT_A_COOKIE}" if odd else " holds no cookie"
        raise InputError(f"{path}{fault}")
    if odd:
        others = f", with {counted(len(odd) - 1, 'later line')}" if odd[1:] else ""
        warn(f"{path}, line {odd[0]} was left out{others}: {_NOT_A_COOKIE}")
    return cookies
