"""URLs as an address bar shows them: in their own script, not percent-encoded or in punycode."""

import re

from ada_url import idna_to_unicode

_URL = re.compile(r"https?://\S+")
_ESCAPED_NON_ASCII = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
_PUNYCODE_HOST = re.compile(r"(?<=://)[a-z0-9.-]*xn--[a-z0-9.-]*")
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling


def readable_url(url: str) -> str:
    return readable_escapes(readable_host(url))


def readable_host(url: str) -> str:
    if "xn--" not in url:
        return url
    return _PUNYCODE_HOST.sub(lambda host: idna_to_unicode(host[0]), url, count=1)


def readable_escapes(text: str) -> str:
    """Controls, spaces and direction marks stay escaped, or one URL could pass for another."""
    return _ESCAPED_NON_ASCII.sub(_decoded, text) if "%" in text else text


def with_readable_urls(text: str) -> str:
    return _URL.sub(lambda url: readable_url(url[0]), text)


def _decoded(escapes: re.Match[str]) -> str:
    try:
        text = bytes.fromhex(escapes[0].replace("%", "")).decode()
    except UnicodeDecodeError:  # the query of a page in a legacy encoding
        return escapes[0]
    return "".join(
        char if char.isprintable() or char in _JOINERS else "%" + char.encode().hex("%").upper()
        for char in text
    )
