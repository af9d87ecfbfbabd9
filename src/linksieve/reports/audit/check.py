"""How a check is declared, and what it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from linksieve.reports.audit.site import Site

Severity = Literal["error", "warning", "notice"]


class Defect(NamedTuple):
    """A finding without its kind. `referrers` has the anchor text on each page."""

    url: str
    detail: str
    referrers: Mapping[str, str] = {}
    related: Sequence[str] = ()
    status: int | None = None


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
    # Page facts that only some crawls gather. Without them the audit says "not checked".
    needs: Sequence[str] = ()
    # It needs no extra facts, but runs only with `audit`, to keep a link check's output short.
    audit_only: bool = False
    # The same detail on many pages is a fault of the site's template, and becomes one finding.
    by_template: bool = False
    # What the URLs in `related` are, where they are shown beneath the detail.
    related: Literal["hops", "duplicates"] | None = None

    def __call__(self, find: Finder) -> Self:
        self.find, self.kind = find, find.__name__.replace("_", "-")
        return self
