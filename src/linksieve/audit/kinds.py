"""The kinds of finding, gravest first, and the value that every check gives."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "notice"]

MOST_CLICKS = 4  # a page further than this from a start URL is deep


class Kind(NamedTuple):
    severity: Severity
    heading: str
    advice: str


KINDS = {
    "broken": Kind(
        "error", "Broken links", "Correct or remove each link, or bring its target back."
    ),
    "redirect-loop": Kind(
        "error", "Redirect loops", "These never reach a page. Correct the server's redirects."
    ),
    "broken-fragment": Kind(
        "error", "Missing anchors", "The page loads, but has no element with the link's #name."
    ),
    "sitemap-broken": Kind(
        "error", "Broken sitemap entries", "Take them out of the sitemap, or bring them back."
    ),
    "canonical-broken": Kind(
        "error", "Broken canonicals", "Point rel=canonical at a page that loads."
    ),
    "mixed-content": Kind(
        "error", "Mixed content", "An https page loads these over http, which browsers may block."
    ),
    "redirect-chain": Kind(
        "warning", "Redirect chains", "Link straight to the last URL, to spare each visitor a wait."
    ),
    "orphan": Kind(
        "warning", "Orphan pages", "No path of links leads here. Link to them, or retire them."
    ),
    "sitemap-redirect": Kind(
        "warning", "Redirected sitemap entries", "List the final URL in the sitemap."
    ),
    "sitemap-noindex": Kind(
        "warning", "Noindex sitemap entries", "The sitemap offers a page that refuses indexing."
    ),
    "canonical-redirect": Kind(
        "warning", "Redirected canonicals", "Point rel=canonical at the final URL."
    ),
    "missing-title": Kind(
        "warning", "Missing titles", "Tabs, bookmarks and search results all show the title."
    ),
    "duplicate-title": Kind(
        "warning", "Duplicate titles", "Give each page a title that tells it from the others."
    ),
    "duplicate-content": Kind(
        "warning", "Duplicate content", "Redirect the copies to one URL, or name it as canonical."
    ),
    "missing-description": Kind(
        "notice", "Missing descriptions", "Search results may show it beneath the title."
    ),
    "duplicate-description": Kind(
        "notice", "Duplicate descriptions", "Describe each page in words of its own."
    ),
    "deep": Kind(
        "notice", "Deep pages", f"Over {MOST_CLICKS} clicks from the start. Link to them higher up."
    ),
    "dead-end": Kind("notice", "Dead ends", "These link to nothing else on the site."),
}


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault.

    `referrers` are the pages or sitemaps that name a faulty URL, and `anchor_texts` has the words
    of each. `related` holds a redirect's later hops, a canonical's target, or the other duplicates.
    """

    kind: str
    url: str
    detail: str
    referrers: list[str] = field(default_factory=list, hash=False)
    anchor_texts: list[str] = field(default_factory=list, hash=False)
    related: list[str] = field(default_factory=list, hash=False)
    response_status: int | None = None

    @property
    def severity(self) -> Severity:
        return KINDS[self.kind].severity
