from dataclasses import dataclass, field

from linksieve.reports.audit.check import Defect, Severity
from linksieve.reports.audit.checks import CHECKS


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault.

    `referrers` are the pages or sitemaps that name a faulty URL, and `anchor_texts` has the link's
    text on each. `related` has a redirect's later hops, a canonical URL, or the other duplicates.
    A fault of a template stands for all its `occurrences`, whose URLs match its `pattern`.
    """

    kind: str
    url: str
    detail: str
    referrers: list[str] = field(default_factory=list, hash=False)
    anchor_texts: list[str] = field(default_factory=list, hash=False)
    related: list[str] = field(default_factory=list, hash=False)
    response_status: int | None = None
    pattern: str | None = None
    occurrences: list["Finding"] = field(default_factory=list, hash=False)

    @property
    def severity(self) -> Severity:
        return CHECKS[self.kind].severity


def finding_of(kind: str, defect: Defect) -> Finding:
    url, detail, referrers, related, status, _, pattern, occurrences = defect
    sources = sorted(referrers)
    texts = [referrers[source] for source in sources]
    singles = [finding_of(kind, each) for each in occurrences]
    return Finding(kind, url, detail, sources, texts, list(related), status, pattern, singles)
