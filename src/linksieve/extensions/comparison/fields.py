"""Comparing what is stored of a URL apart from its text."""

import json
import re
from typing import Any

from linksieve.core import urls
from linksieve.core.parse.facts import Extras
from linksieve.core.parse.indexability import indexability
from linksieve.core.parse.signs import steady_text
from linksieve.core.store.diff import PageVersion
from linksieve.extensions.comparison.pairing import Pairing

Changes = dict[str, tuple[Any, Any]]

_RANDOM_PAGE = re.compile(r"[/:?=]random", re.IGNORECASE)  # meant to lead elsewhere each time


def changed_fields(
    old: PageVersion, new: PageVersion, pairing: Pairing, shared_facts: set[str]
) -> Changes:
    """`shared_facts` are those that both crawls gathered."""
    changes: Changes = {}
    if old.status != new.status:
        changes["status"] = old.status, new.status
    is_random = old.status == new.status == 302 and _RANDOM_PAGE.search(urls.target_of(new.url))
    if not (is_random or pairing.is_same_url(old.location, new.location)):
        changes["location"] = old.location, new.location
    if old.state == new.state == "fetched":
        for name in ("title", "description", "h1"):
            a, b = getattr(old, name), getattr(new, name)
            if a != b and not (a and b and steady_text(a) == steady_text(b)):
                changes[name] = a, b
        if not pairing.is_same_url(old.canonical_url, new.canonical_url):
            changes["canonical"] = old.canonical_url, new.canonical_url
        if (old.extras or 0) & (new.extras or 0) & Extras.AUDIT:
            changes |= _audited_fields(old, new, pairing, shared_facts)
    if (before := indexability_of(old, pairing)) != (after := indexability_of(new, pairing)):
        changes["indexability"] = before, after
    return changes


def indexability_of(page: PageVersion, pairing: Pairing) -> str | None:
    is_canonical = pairing.is_same_url(page.canonical_url or page.url, page.url)
    return indexability(page.state, page.robots, is_canonical=is_canonical, now=page.fetched_at)


def _audited_fields(
    old: PageVersion, new: PageVersion, pairing: Pairing, shared_facts: set[str]
) -> Changes:
    changes: Changes = {}
    if old.hreflang != new.hreflang:
        sides = [sorted(json.loads(page.hreflang or "[]")) for page in (old, new)]
        before, after = ({(code, pairing.key(url)) for code, url in side} for side in sides)
        if before != after:
            a, b = ([f"{code} {url}" for code, url in side] for side in sides)
            changes["hreflang"] = a, b
    if old.structured_data != new.structured_data and "structured_data" in shared_facts:
        a, b = (json.loads(page.structured_data or "[]") for page in (old, new))
        changes["structured_data"] = a, b
    return changes
