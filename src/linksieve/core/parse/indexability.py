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
    state: str, robots: str | None, *, is_canonical: bool, now: float
) -> Indexability | None:
    """By its response alone. None for a URL that was not requested."""
    if state != "fetched":
        return _OF_STATE.get(state)
    if robots and (
        directives.says(robots, "noindex", directives.SEARCH_ENGINES)
        or directives.has_expired(robots, now)
    ):
        return "noindex"
    return "indexable" if is_canonical else "canonicalized"
