"""Cookies, and the Netscape format in which libcurl, curl and browsers' extensions write them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from linksieve import urls
from linksieve.errors import InputError
from linksieve.text import read_text

_HTTP_ONLY = "#HttpOnly_"
_LINE = re.compile(
    rf"({_HTTP_ONLY})?([^\s#]+?)(?::\d+)?\s+(TRUE|FALSE)\s+(/[^\t]*?)\s+(TRUE|FALSE)"
    r"(?:\t| +)(-?\d*)(?:\.\d*)?(?:\t| +)([^\s]*)(?:(?:\t| +)([^\t]*))?\t*",
    re.IGNORECASE | re.ASCII,
)


class Cookie(NamedTuple):
    """libcurl matches and expires it. Bytes that are not UTF-8 are kept as lone surrogates."""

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
        if (found := _LINE.fullmatch(line)) is None:
            return None
        mark, domain, for_subdomains, path, secure, expires, name, value = found.groups()
        return cls(
            *(domain.lower().lstrip("."), name, value or "", path),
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
        return matches and not 0 < self.expires < now


class CookieChanges(NamedTuple):
    added: Sequence[Cookie] = ()
    removed: Sequence[Cookie] = ()


def read_cookie_file(path: Path) -> list[Cookie]:
    """An error never quotes a line, which would put a login in a log."""
    cookies = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.strip(" ")
        if cookie := Cookie.parse(line):
            cookies.append(cookie)
        elif line.strip() and (line.startswith(_HTTP_ONLY) or not line.startswith("#")):
            raise InputError(
                f"{path}, line {number}: not a cookie in the Netscape format (cookies.txt), whose "
                "fields are domain, subdomains, path, secure, expiry, name and value"
            )
    if not cookies:
        raise InputError(f"{path} holds no cookie")
    return cookies
