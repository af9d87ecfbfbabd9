"""A page's canonical URL and translations, and which of them search engines read."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from linksieve.core import urls

# RFC 8288. A comma may stand inside the URL, and inside a quoted value.
_HEADER_LINK = re.compile(r'<([^<>]*)>((?:[^,"]|"[^"]*")*)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;\s]*))')
# With one of these, Google takes a canonical link for an alternative version, and ignores it.
_OF_AN_ALTERNATIVE = ("hreflang", "lang", "media", "type")


class Relation(NamedTuple):
    href: str
    rels: list[str]
    hreflang: str | None
    flaw: str | None  # why search engines ignore it


def flaw_in(rels: Container[str], attributes: Container[str]) -> str | None:
    if "canonical" not in rels:
        return None
    return next((f"has the attribute {a}" for a in _OF_AN_ALTERNATIVE if a in attributes), None)


def of_header(values: Iterable[str]) -> Iterator[Relation]:
    for value in values:
        for href, rest in _HEADER_LINK.findall(value):
            named = {name.lower(): a or b for name, a, b in reversed(_PARAMETER.findall(rest))}
            if "anchor" not in named:  # which makes it a link of some other resource
                rels, url = named.get("rel", "").lower().split(), urls.in_header(href)
                yield Relation(url, rels, named.get("hreflang"), flaw_in(rels, named))
