"""Resolving links as a browser does, and deciding when two spellings are one URL.

Everything after `resolve` takes the serialised http(s) URLs that it gives, so slicing is safe.
"""

import codecs
import ipaddress
import re
from functools import cache, lru_cache
from typing import Any

from ada_url import join_url, normalize_url

from linksieve.core.errors import InputError

# A CDN puts this in place of a mailto link, and its script puts the address back.
MASKED_EMAIL = "/cdn-cgi/l/email-protection"
# An escape after a stray "%" is left alone: decoding it could spell a new escape.
# The first branch is hex in lower case, and the second an unreserved character.
_UNEVEN_ESCAPE = re.compile(
    r"%(?<!%%)(?<!%[0-9A-Fa-f]%)"
    r"([a-f][0-9A-Fa-f]|[0-9A-F][a-f]|2[DE]|3[0-9]|[46][1-9A-F]|[57][0-9A]|5F|7E)"
)
_UNRESERVED = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# WHATWG encodings whose Python codec has another name, or is narrower under the same one.
_CODECS = {
    "big5": "big5hkscs",
    "euc-kr": "cp949",
    "iso-8859-8-i": "iso-8859-8",
    "macintosh": "mac-roman",
    "shift_jis": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
}
_QUERIES_IN_UTF8 = frozenset({"utf-8", "utf-16le", "utf-16be", "replacement", "x-user-defined"})


def join(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The WHATWG URL, of any scheme, that `href` means on a page; None if it means none."""
    if not href.isascii():
        href = _escape_query(_SURROGATE.sub("\ufffd", href), encoding.lower())
    try:
        return normalize_url(href) if base is None else join_url(base, href)
    except ValueError:
        return None


def resolve(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The http(s) URL to request for `href`: no fragment, no credentials, the query as written."""
    url = join(href, base, encoding)
    if url is None or not url.startswith(("http://", "https://")):
        return None
    url = url.partition("#")[0]
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    if "%" in url:
        path, mark, query = url.partition("?")
        url = identity(path) + mark + query
    return url


def in_header(href: str) -> str:
    """A header has one character for each byte. They are escaped, whatever they were meant as."""
    return _NON_ASCII.sub(lambda byte: f"%{ord(byte[0]):02X}", href)


def route_of(href: str) -> str:
    """A fragment by which a script chooses the page to show, such as `#/guide`; else nothing."""
    fragment = href.strip().partition("#")[2]
    if not fragment.startswith(("/", "!")) or not fragment.strip("/!"):  # `#/` is the default view
        return ""
    return "#" + (join(f"#{fragment}", "http://host/") or "").partition("#")[2]


def identity(url: str) -> str:
    """A resolved URL with needless escapes and hex case evened out."""
    return _UNEVEN_ESCAPE.sub(_even_escape, url) if "%" in url else url


def complete(typed: str) -> str:
    """Give a typed address its scheme: http for an IP address, a local name or an odd port."""
    typed = typed.strip()
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|$))", typed):
        return typed
    if typed.startswith(("/", ".")) and not typed.startswith("//"):
        return typed
    typed = typed.removeprefix("//")
    url = resolve(f"https://{typed}")
    if url is None:
        return typed
    host = host_of(url)
    plain = address_of(host) or "." not in host or is_loopback(host) or port_of(url)
    secure = not plain or re.match(r"[^/?#]*:8?443(?:[/?#]|$)", typed)
    return f"{'https' if secure else 'http'}://{typed}"


def typed_url(typed: str, where: str = "") -> str:
    """A URL as a person gave it, with or without its scheme."""
    if typed.endswith(".crawl") and not re.search(r"[/\\]", typed):  # no domain ends so
        raise InputError(f"'{typed}' is a crawl file and not a URL; crawl takes it as --store")
    url = resolve(complete(typed))
    if url is None:
        shown = typed.rpartition("@")[2]  # never a password
        raise InputError(f"{where + ': ' if where else ''}'{shown}' is not an http or https URL")
    return url


def unmask_email(digits: str) -> bytes:
    """The mask is in hex: a byte that is the key, and each byte of the address XOR that key."""
    key, *masked = bytes.fromhex(digits)
    return bytes(byte ^ key for byte in masked)


def codec_of(encoding: str) -> str:
    """Python's name for an encoding that has the given WHATWG name; UTF-8 if it has none."""
    try:
        return codecs.lookup(_CODECS.get(encoding.lower(), encoding)).name
    except LookupError:
        return "utf-8"


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def upgraded(url: str) -> str:
    return f"https{url[4:]}" if url.startswith("http:") else url


def target_of(url: str) -> str:
    """The path and query."""
    return url[url.index("/", 8) :]


def host_of(url: str) -> str:
    """The host of a URL or an origin."""
    authority = url.split("/", 3)[2]
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def port_of(url: str) -> int | None:
    """The port, if it is not the scheme's own."""
    port = url.split("/", 3)[2][len(host_of(url)) + 1 :]
    return int(port) if port else None


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """The IP address that a host spells, if it is not a name."""
    if not (host[-1:].isdigit() or ":" in host):  # a name, which is slow to fail as an address
        return None
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    if address := address_of(host):
        return address.is_loopback
    return host.rstrip(".").rpartition(".")[2] == "localhost"


@lru_cache(maxsize=4096)
def domain_of(host: str) -> str:
    """The registrable domain or IP address: the unit of politeness and of cookies."""
    if address_of(host):
        return host
    host = host.rstrip(".")
    return "localhost" if is_loopback(host) else _suffix_list().privatesuffix(host) or host


@cache
def _suffix_list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def _even_escape(match: re.Match[str]) -> str:
    char = chr(int(match[1], 16))
    return char if char in _UNRESERVED else match[0].upper()


def _escape_query(href: str, encoding: str) -> str:
    """Browsers send a query in the page's encoding, where ada always uses UTF-8."""
    if encoding in _QUERIES_IN_UTF8:
        return href
    codec = _CODECS.get(encoding, encoding)

    def escape(match: re.Match[str]) -> str:
        try:
            data = match[0].encode(codec)
        except UnicodeEncodeError:
            return f"%26%23{ord(match[0])}%3B"
        return "".join(chr(byte) if 0x3E < byte < 0x7F else f"%{byte:02X}" for byte in data)

    address, hash_mark, fragment = href.partition("#")
    path, mark, query = address.partition("?")
    return path + mark + _NON_ASCII.sub(escape, query) + hash_mark + fragment
