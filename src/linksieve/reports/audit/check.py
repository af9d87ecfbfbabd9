"""How a check is declared, and what it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from linksieve.reports.audit.site import Site

Severity = Literal["error", "warning", "notice"]

GOOGLE = "https://developers.google.com/search/docs/"
CRAWLING = f"{GOOGLE}crawling-indexing/"


class Defect(NamedTuple):
    """A finding without its kind. `referrers` has the anchor text on each page."""

    url: str
    detail: str
    referrers: Mapping[str, str] = {}
    related: Sequence[str] = ()
    status: int | None = None
    # The detail as it would be said of many pages, where it has this page's own values.
    in_general: str | None = None
    pattern: str | None = None
    occurrences: Sequence["Defect"] = ()


Finder = Callable[[Site], Iterable[Defect]]


@dataclass
class Check:
    """Decorates the function that finds one kind of fault. Its name, with hyphens, is the `kind`.

    The function's docstring is its row in the manual, and begins with what the finding's `url` is.
    """

    severity: Severity
    heading: str
    why: str
    fix: str
    source: str  # the URL of the search engine's documentation, or else of the standard
    # Page facts that only some crawls gather. Without them the audit says "not checked".
    needs: Sequence[str] = ()
    # It needs no extra facts, but runs only with `audit`, to keep a link check's output short.
    audit_only: bool = False
    # Its `url` has the fault. Otherwise the pages that link to it do, or its duplicates.
    is_of_page: bool = False
    # What the URLs in `related` are, where they are shown beneath the detail.
    related: Literal["hops", "duplicates"] | None = None
    # It takes pages out of search, which ranks it above its severity.
    unlists: bool = False
    # It comes and goes with the server's load, so `diff` leaves it out.
    is_unsteady: bool = False

    def __call__(self, find: Finder) -> Self:
        self.find, self.kind = find, find.__name__.replace("_", "-")
        return self

    def pages_with(self, defect: Defect) -> Iterable[str]:
        if defect.occurrences:
            return defect.referrers
        if self.related == "duplicates":
            return (defect.url, *defect.related)
        return (defect.url,) if self.is_of_page else defect.referrers or (defect.url,)
