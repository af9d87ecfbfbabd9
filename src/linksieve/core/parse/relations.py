"""A page's canonical URL and translations, as its Link header gives them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# RFC 8288. A comma may stand inside the URL, and inside a quoted value.
_HEADER_LINK = re.compile(r'<([^<>]*)>((?:[^,"]|"[^"]*")*)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;\s]*))')


class Relation(NamedTuple):
    href: str
    rels: list[str]
    hreflang: str | None


def of_header(values: Iterable[str]) -> Iterator[Relation]:
    for value in values:
        for href, rest in _HEADER_LINK.findall(value):
            named = {name.lower(): a or b for name, a, b in reversed(_PARAMETER.findall(rest))}
            if "anchor" not in named:  # which makes it a link of some other resource
                yield Relation(href, named.get("rel", "").lower().split(), named.get("hreflang"))
