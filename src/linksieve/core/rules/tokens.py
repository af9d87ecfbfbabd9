"""Anti-forgery tokens, which are known by their names."""

import re
from typing import NamedTuple

REDACTED = "REDACTED"  # stands for the value of a token or a secret
# Stands for a start URL's own token, which the site may repeat in links that only show pages.
START_TOKEN = REDACTED + "-{}"

_SURE = r"csrf|xsrf|nonce|sesskey|sectok|authenticity|form_?key|post_?key|logout(?:key|hash)"
_SURE_NAME = re.compile(rf"{_SURE}|^_token$|(?:form|edit|verification|^security)_?token", re.I)
_IN_NAME = re.compile(f"{_SURE}|token")  # far faster to look for than `_TOKEN`
_PAGING = re.compile(r"page|next|prev|continu|cursor|after|before|start", re.IGNORECASE)
# A name and its value: in a query, escaped within one, in a path, or in a script's data.
_TOKEN = re.compile(
    rf"""(?<![\w.-])(?P<name>[\w.-]{{0,40}}?(?:(?P<sure>{_SURE})|token)[\w.-]{{0,20}}+)
         (?P<joint>=|%3D|(?<=form_key)/|["']?\s?[:=]\s?["'])
         (?P<value>(?:[\w+\\.,:~=-]|%(?!26|23|22)[0-9A-F]{{2}}|(?<!/)/(?=\w{{8}}))+)""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_TOKEN_AS_NAME = re.compile(rf"(?<=[?&;])(?:[0-9a-f]{{32}}|{REDACTED})(?==1\b)")  # as in Joomla


class Token(NamedTuple):
    name: str  # empty if the token is itself the parameter's name
    is_sure: bool  # false for a name like `token`, which other parameters have too


def token_in(target: str) -> Token | None:
    if "=" not in target and "form_key" not in target:
        return None
    candidates = _TOKEN.finditer(target) if _IN_NAME.search(target.lower()) else ()
    if found := next(filter(_is_token, candidates), None):
        return Token(found["name"], _SURE_NAME.search(found["name"]) is not None)
    return Token("", is_sure=True) if _TOKEN_AS_NAME.search(target) else None


def is_token_name(name: str) -> bool:
    """For a form's hidden field, a meta element or an item's field."""
    return bool(_IN_NAME.search(name.lower())) and not _PAGING.search(name)


def without_tokens(text: str) -> str:
    """A URL or a page with no token's value in it."""
    text = _TOKEN_AS_NAME.sub(REDACTED, text)
    return _TOKEN.sub(lambda m: m["name"] + m["joint"] + REDACTED if _is_token(m) else m[0], text)


def _is_token(found: re.Match[str]) -> bool:
    name, is_sure, value = found.group("name", "sure", "value")
    if is_sure or value.startswith(REDACTED):
        return bool(is_sure) or value == REDACTED
    return len(value) >= 6 and not (_PAGING.search(name) or re.fullmatch("[a-z]{,15}", value))
