"""Whether a search engine may list a URL, and if not, why."""

from typing import Literal

from linksieve.core.parse import directives

Indexability = Literal[
    "indexable", "noindex", "canonicalized", "redirect", "error", "not-html", "blocked"
]

_OF_STATE: dict[str, Indexability] = {
    "redirect": "redirect",
    "failed": "error",
    "not_html": "not-html",
}


def indexability(
    state: str, reason: str | None, robots: str | None, *, is_canonical: bool
) -> Indexability | None:
    """None for a URL that the crawl chose not to request."""
    if state != "fetched":
        return "blocked" if reason == "robots" else _OF_STATE.get(state)
    if robots and directives.says(robots, "noindex", directives.SEARCH_ENGINES):
        return "noindex"
    return "indexable" if is_canonical else "canonicalized"
