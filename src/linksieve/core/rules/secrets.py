"""Which headers, cookies and parts of a URL are credentials."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, unquote_plus

# Any header but these may be a credential.
_PLAIN_HEADER = re.compile(
    r"Accept(-.*)?|Content-.*|Sec-.*|If-.*|User-Agent|From|Referer|Origin|Host|Range|Connection"
    r"|Cache-Control|Pragma|DNT|Upgrade-Insecure-Requests|X-Requested-With"
    r"|X-Forwarded-(Host|Port|Proto)",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(
    r"token|auth(?!or)|secret|pass(?!ag)|pwd|sess|jwt|ticket|otp|magic|log(?:ged)?_?in|access"
    r"|credential|key(?!w)|sid$|^sig",
    re.IGNORECASE,
)
_LOGIN_SEGMENT = re.compile(r"(?:log|sign)[-_]?in|auth(?!or)|magic|token|invit|sso|session", re.I)
_PUBLIC_PARAM = re.compile(r"(?<!s)id$|cursor|page|next|prev(?!iew)|^utm|^_g", re.IGNORECASE)
_VERSION_PARAM = re.compile(r"hash|^rev|commit|sha(?!r)", re.IGNORECASE)  # not secret
_PASSWORD_FIELD = re.compile(
    r"""(?:pass(?:w(?:or)?d|phrase)?|pwd|secret)(?:%5D)?
        (?:=(?P<in_form>[^&\s]+) | "\s*:\s*"(?P<in_json>[^"]+))""",
    re.IGNORECASE | re.VERBOSE,
)
# Looser than the above, so that a body of any format is covered. A request's stored fingerprint
# depends on it, so a change would make a resumed crawl repeat requests.
_PASSWORD_WORD = re.compile(rb"pass(?:w|phrase|\b)|pwd|secret", re.IGNORECASE)
_CONTAINS_SECRET = re.compile(r"proxy|authoriz|cookie(?!jar)", re.IGNORECASE)
_FLAGS = frozenset({"true", "false", "null", "none", "deleted"})
RANDOM_RUN = re.compile(r"(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16,}")


def is_plain_header(name: str) -> bool:
    return _PLAIN_HEADER.fullmatch(name) is not None


def is_secret_key(name: str) -> bool:
    """For a key of a request's `meta` or `cb_kwargs`, whose value may be of any type."""
    return bool(_SECRET_NAME.search(name) or _CONTAINS_SECRET.search(name))


def may_have_password(body: bytes) -> bool:
    return _PASSWORD_WORD.search(body) is not None


def is_secret(name: str, value: str, *, by_name_only: bool = False) -> bool:
    """Not every cookie or header is secret. A language, say, must not be redacted from pages."""
    if _SECRET_NAME.search(name):
        return value.lower() not in _FLAGS
    return not by_name_only and _looks_random(value, shortest=8)


def secrets_of_header(name: str, value: str, *, by_name_only: bool = False) -> Iterator[str]:
    if name.lower().endswith("authorization"):
        scheme, _, credential = value.strip().partition(" ")
        yield credential.strip() or scheme
        if scheme.lower() == "basic":
            with suppress(ValueError):  # then no server can read a password in it either
                login = base64.b64decode(credential.strip()).decode(errors="replace")
                user, _, password = login.partition(":")
                yield password or user  # some APIs take their key as the user's name
    elif not is_plain_header(name):
        pairs = [(name, value)]
        if name.lower() == "cookie":
            pairs = [each.partition("=")[::2] for each in value.split(";")]
        for key, given in pairs:
            if is_secret(key.strip(), given.strip(), by_name_only=by_name_only):
                yield given.strip()


def secrets_of_url(url: str) -> Iterator[str]:
    """The tokens with which a sign-in link or a shared link would let a visitor in."""
    path, _, query = url.partition("#")[0].partition("?")
    is_login = False
    for segment in path.split("/")[3:] if _LOGIN_SEGMENT.search(path) else ():
        if is_login and _looks_random(segment, shortest=12) and not _reads_as_words(segment):
            yield segment
        is_login = is_login or _LOGIN_SEGMENT.match(segment) is not None
    for name, _, value in (pair.partition("=") for pair in re.split("[&;]", query) if pair):
        if _PUBLIC_PARAM.search(name) and not name.lower().startswith("sess"):
            continue
        is_named = (is_login or _SECRET_NAME.search(name)) and _looks_random(value, shortest=6)
        is_random = RANDOM_RUN.fullmatch(value) and not _VERSION_PARAM.search(name)
        if is_random or (is_named and not _reads_as_words(value)):
            yield value


def secrets_of_body(body: bytes) -> Iterator[str]:
    """The passwords in a form or in JSON."""
    for found in _PASSWORD_FIELD.finditer(body.decode(errors="replace")) if body else ():
        yield unquote_plus(found["in_form"]) if found["in_form"] else found["in_json"]


def _looks_random(value: str, *, shortest: int) -> bool:
    value = unquote(value)
    if len(value) < shortest or " " in value or value.startswith(("/", "http")):
        return False
    if value.isdecimal():
        return len(value) > 13  # longer than a timestamp
    is_mixed = re.search(r"\d", value) or len(re.findall("[a-z][A-Z]", value)) > 2
    return bool(is_mixed and re.search("[A-Za-z]", value)) or (len(value) >= 20 and value.isalpha())


def _reads_as_words(value: str) -> bool:
    """As in release-notes-2024."""
    parts = re.split(r"[\W_]+", unquote(value))
    return len(parts) > 1 and all(re.fullmatch(r"\d+|[a-z]*", part) for part in parts)
