"""How a check is declared, and what it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from linksieve.audit.site import Site

Severity = Literal["error", "warning", "notice"]


class Defect(NamedTuple):
    """A finding, less its kind. `referrers` has the anchor text on each page."""

    url: str
    detail: str
    referrers: Mapping[str, str] = {}
    related: Sequence[str] = ()
    status: int | None = None


class AuditCheck(NamedTuple):
    kind: str
    severity: Severity
    heading: str
    advice: str
    needs: Sequence[str]  # page facts that not every crawl has
    # Its docstring is the check's row in the manual, and begins with what `url` is.
    find: Callable[[Site], Iterable[Defect]]


def check(
    kind: str, severity: Severity, heading: str, advice: str, needs: Sequence[str] = ()
) -> Callable[[Callable[[Site], Iterable[Defect]]], AuditCheck]:
    return lambda find: AuditCheck(kind, severity, heading, advice, needs, find)
