"""URLs as `java.net.URL` reads and writes them, which follows neither RFC 3986 nor WHATWG."""

import ipaddress
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from linksieve.nutch import java

SCHEMES = frozenset({"http", "https", "ftp", "file", "jar", "jrt"})

# Four slashes start a Windows share, which has no authority.
_PARTS = re.compile(
    r"(?ai:url:)?+([^:/]*):(?://(?!//)([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL
)
_BRACKETED = re.compile(r"(\[[^\]]*\])(?::(.*))?", re.DOTALL)
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_NOT_IN_HOST = re.compile(r"[\x00-\x1f\x7f/]")


class MalformedURL(ValueError):
    """Java's `MalformedURLException`."""


class JavaURL(NamedTuple):
    scheme: str
    host: str
    port: int | None
    path: str
    query: str | None = None
    fragment: str | None = None
    user: str | None = None
    authority: str | None = None  # as written

    @property
    def file(self) -> str:
        """The path and the query."""
        return self.path if self.query is None else f"{self.path}?{self.query}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}" + ("" if self.port is None else f":{self.port}")


# Several filters and normalizers in a row ask about the same URL.
@lru_cache(maxsize=8)
def parse(text: str) -> JavaURL:
    match = _PARTS.fullmatch(java.trim(text))
    if not match:
        raise MalformedURL("the URL has no scheme")
    scheme, authority, path, query, fragment = match.groups()
    scheme = scheme.lower()
    if scheme not in SCHEMES:
        raise MalformedURL(f"Nutch does not know the scheme '{scheme}'")
    if scheme == "jar":
        archive, mark, _ = match[0][match.end(1) + 1 :].partition("#")[0].rpartition("!/")
        if not mark or archive[:4].lower() == "jar:":
            raise MalformedURL("a jar: URL needs one archive and '!/'")
        parse(archive)
    user, host, port = _split_authority(authority or "")
    _check_characters(host)
    return JavaURL(scheme, host, port, path, query, fragment, user, authority)


def try_parse(text: str) -> JavaURL | None:
    try:
        return parse(text)
    except MalformedURL:
        return None


def build(scheme: str, host: str, port: int | None, file: str, user: str | None = None) -> str:
    """The text of a URL that is put together from parts."""
    if scheme not in SCHEMES:
        raise MalformedURL(f"Nutch does not know the scheme '{scheme}'")
    _check_characters(host)
    if ":" in host and not host.startswith("["):
        host = f"[{host}]"
    authority = ("" if user is None else f"{user}@") + host + ("" if port is None else f":{port}")
    return f"{scheme}://{authority}{file}" if authority else f"{scheme}:{file}"


def form_decode(text: str) -> str:
    """`URLDecoder.decode`."""
    if _BAD_ESCAPE.search(text):
        raise MalformedURL("a % is not followed by two hex digits")
    return unquote_plus(text)


def _check_characters(host: str) -> None:
    """Java refuses controls in a host, and look-alikes of the delimiters."""
    wide = "" if host.isascii() else "".join(char for char in host if not char.isascii())
    if _NOT_IN_HOST.search(host) or set(unicodedata.normalize("NFKC", wide)) & set(":/?#@"):
        raise MalformedURL("the host has a character that Java forbids")


def _split_authority(authority: str) -> tuple[str | None, str, int | None]:
    user = None
    if "@" in authority:
        user, _, authority = authority.partition("@")
        if "@" in authority:
            return None, "", None
    if authority.startswith("["):
        match = _BRACKETED.fullmatch(authority)
        if not match or not _is_ipv6(match[1]):
            raise MalformedURL("the host in brackets is not an IPv6 address")
        host, digits = match.groups()
    else:
        host, _, digits = authority.partition(":")
    port = java.integer(digits) if digits else -1
    if port is None or port < -1:
        raise MalformedURL(f"'{digits}' is not a port")
    return user, host, None if port == -1 else port


def _is_ipv6(bracketed: str) -> bool:
    address, percent, zone = bracketed[1:-1].partition("%")
    try:
        # Java lets any group have leading zeros.
        ipaddress.IPv6Address(re.sub(r"\b0+(?=\w)", "", address))
    except ValueError:
        return False
    return bool(zone) or not percent
