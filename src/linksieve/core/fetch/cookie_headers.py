"""The Cookie and Set-Cookie headers, by RFC 6265bis. No I/O.

libcurl's own engine is not used: it leaves out cookies past 8 KB or 150 of them, and cannot replace
one that the user typed.
"""

import re
import time
from collections.abc import Iterable, Sequence

from linksieve.core import urls
from linksieve.core.fetch.cookies import CONTROL, Cookie, CookieChanges, pairs_of
from linksieve.core.fetch.response import timestamp

_LARGEST = 4096  # bytes of a name and value together
_LONGEST_ATTRIBUTE = 1024  # bytes
_LONGEST_LIFE = 400 * 24 * 3600  # seconds


def cookie_header(url: str, jar: Sequence[Cookie], *given: str) -> str:
    """The jar's cookies for the URL, then those of each `given` header whose names are new."""
    pairs = [(cookie.name, cookie.value) for cookie in _cookies_for(url, jar)]
    for header in given:
        names = {name for name, _ in pairs}
        pairs += [pair for pair in pairs_of(header) if pair[0] not in names]
    return "; ".join(f"{name}={value}" if name else value for name, value in pairs)


def cookie_changes(url: str, jar: Sequence[Cookie], set_cookies: Iterable[str]) -> CookieChanges:
    """What a response's Set-Cookie headers do to the jar."""
    now, before = time.time(), {cookie.key: cookie for cookie in jar}
    received = filter(None, (_received(header, url, now) for header in set_cookies))
    added, removed = [], []
    for key, cookie in {cookie.key: cookie for cookie in received}.items():
        old = before.get(key)
        if cookie == old or (old and old.secure and not _is_secure(url)):
            continue
        if not cookie.has_expired(now):
            added.append(cookie)
        elif old:
            removed.append(old)
    return CookieChanges(added, removed)


def _cookies_for(url: str, jar: Sequence[Cookie]) -> list[Cookie]:
    host, path, is_secure, now = urls.host_of(url), _path_of(url), _is_secure(url), time.time()
    matching = (
        cookie
        for cookie in {cookie.key: cookie for cookie in jar}.values()
        if cookie.is_for(host, now)
        and (is_secure or not cookie.secure)
        and (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
    )
    return sorted(matching, key=lambda cookie: -len(cookie.path))


def _received(header: str, url: str, now: float) -> Cookie | None:
    """None if a browser would ignore it. The header has one character for each byte."""
    pair, *rest = header.split(";")
    if not (pairs := pairs_of(pair)):
        return None
    name, value = pairs[0]
    attributes: dict[str, str] = {}
    for part in rest:
        key, _, text = (piece.strip(" \t") for piece in part.partition("="))
        if len(text) <= _LONGEST_ATTRIBUTE:
            attributes[key.lower()] = text
    path = attributes.get("path", "")
    if not 0 < len(name + value) <= _LARGEST or CONTROL.search(name + value + path):
        return None

    host = urls.host_of(url)
    bare_host = host.strip("[]")
    domain = attributes.get("domain", "").lower().removeprefix(".").strip("[]")
    cookie = Cookie(
        domain or bare_host,
        _as_text(name),
        _as_text(value),
        _as_text(path) if path.startswith("/") else _path_of(url).rpartition("/")[0] or "/",
        for_subdomains=bool(domain) and not urls.address_of(host),
        secure="secure" in attributes,
        http_only="httponly" in attributes,
        expires=_expiry(attributes, now),
    )
    # The sites differ if the domain is a public suffix.
    is_own = f".{bare_host}".endswith(f".{cookie.domain}") and cookie.site == urls.domain_of(host)
    prefix = (name or value).lower()
    needs_secure = prefix.startswith(("__secure-", "__host-"))
    breaks_prefix = (needs_secure and not (cookie.secure and name)) or (
        prefix.startswith("__host-") and (cookie.for_subdomains or path != "/")
    )
    is_allowed = is_own and not breaks_prefix and (_is_secure(url) or not cookie.secure)
    return cookie if is_allowed else None


def _expiry(attributes: dict[str, str], now: float) -> int:
    """Returns 0 for a session cookie, and 1 for a cookie that has already expired."""
    if re.fullmatch("-?[0-9]+", max_age := attributes.get("max-age", "")):
        life: float = int(max_age)
    elif (date := timestamp(attributes.get("expires", ""))) is not None:
        life = date - now
    else:
        return 0
    return round(now + min(life, _LONGEST_LIFE)) if life > 0 else 1


def _is_secure(url: str) -> bool:
    return url.startswith("https:") or urls.is_loopback(urls.host_of(url))


def _path_of(url: str) -> str:
    return urls.target_of(url).partition("#")[0].partition("?")[0]


def _as_text(raw: str) -> str:
    return raw.encode("latin-1").decode(errors="surrogateescape")
