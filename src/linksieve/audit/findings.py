"""The audit: every finding on a crawl, what it could not see, and which pages matter most."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from linksieve.audit.check import AuditCheck
from linksieve.audit.checks import CHECKS
from linksieve.audit.finding import Finding
from linksieve.audit.report import write_report
from linksieve.audit.site import Site, is_our_failure
from linksieve.graph.graph import Graph
from linksieve.text import counted

__all__ = ["Audit", "Finding", "audit_graph"]

_UNFINISHED = {
    None: "The crawl is still running, or was killed.",
    "max-pages": "The crawl stopped at max_pages.",
    "max-depth": "The crawl stopped at max_depth.",
    "time-limit": "The crawl stopped at time_limit.",
    "blocked": "The crawl stopped because some hosts could not be crawled.",
    "stopped": "The crawl was stopped by user code.",
    "interrupted": "The crawl was interrupted.",
}


class Audit:
    """What `audit_graph` gives. It stays usable after its Graph is closed.

    `findings` come gravest first. `partial` says each way in which a limit or a failure left them
    incomplete, and `notes` what the crawl's settings left unchecked.
    """

    def __init__(self, site: Site) -> None:
        lacking = [check.kind for check in CHECKS.values() if {*check.needs} - {*site.meta.facts}]
        checks = [check for check in CHECKS.values() if check.kind not in lacking]
        self.findings: Sequence[Finding] = [each for c in checks for each in _findings(site, c)]
        self.partial: Sequence[str] = list(_gaps(site))
        self.notes: Sequence[str] = list(_unchecked(site, lacking))
        self._site = site

    def __repr__(self) -> str:
        return f"<Audit: {counted(len(self.findings), 'finding')}>"

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of findings of each kind that has any."""
        return dict(Counter(finding.kind for finding in self.findings))

    @cached_property
    def in_degree(self) -> Mapping[str, int]:
        """For each node, how many other URLs link or redirect to it."""
        return {page.url: self._site.in_degree[page.id] for page in self._site.nodes}

    @cached_property
    def pagerank(self) -> Mapping[str, float]:
        """For each node. They sum to 1."""
        return {page.url: self._site.pagerank[page.id] for page in self._site.nodes}

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one file that needs no network."""
        write_report(self._site, self.findings, self.partial, self.notes, Path(path))


def audit_graph(graph: Graph) -> Audit:
    """Find what is wrong with a crawled site. It makes no request."""
    with graph._reader.snapshot():
        return Audit(Site(graph._crawl))


def _findings(site: Site, check: AuditCheck) -> list[Finding]:
    findings = []
    for url, detail, referrers, related, status in check.find(site):
        sources = sorted(referrers)
        texts = [referrers[source] for source in sources]
        findings.append(Finding(check.kind, url, detail, sources, texts, list(related), status))
    return sorted(findings, key=lambda finding: (-len(finding.referrers), finding.url))


def _gaps(site: Site) -> Iterator[str]:
    if site.meta.stop_reason != "done":
        queued = sum(page.state == "queued" for page in site.nodes)
        left = f" Not requested: {counted(queued, 'URL')}." if queued else ""
        yield _UNFINISHED[site.meta.stop_reason] + left
    if trapped := sum(page.reason == "trap" for page in site.pages.values() if not page.status):
        yield f"Refused by the trap guards: {counted(trapped, 'URL')}."
    if unread := [page for page in site.nodes if is_our_failure(page)]:
        first = unread[0]
        yield f"Not read: {counted(len(unread), 'page')}, such as {first.url} ({first.detail})."
    for source, what in (("limit", "page"), ("sitemap", "sitemap")):
        if problems := site.queries.problems(source):
            count, url = len(problems), min(problems)
            yield f"Not read in full: {counted(count, what)}, such as {url} ({problems[url]})."


def _unchecked(site: Site, lacking: Sequence[str]) -> Iterator[str]:
    if lacking:
        yield f"Not checked, because the crawl lacks their page facts: {', '.join(lacking)}."
    skipped = [page for page in site.pages.values() if page.state == "skipped"]
    if not site.settings.check_links:
        unknown = len({url for _, url, chain in site.canonicals() if chain.outcome == "unknown"})
        left = [counted(len(skipped), "skipped URL")] if skipped else []
        left += [counted(unknown, "canonical URL")] if unknown else []
        listed = ", ".join([*left, "images, scripts, styles and #fragments"])
        yield f"Not checked: {listed}. Crawl with --check-links for those."
    else:
        barred = {url for url, probe in site.probes.items() if probe.state == "skipped"}
        barred.update(page.url for page in skipped if page.reason in ("robots", "address"))
        if barred:
            causes = "robots.txt, the address guard or max_redirects"
            yield f"Not checked, because of {causes}: {counted(len(barred), 'link')}."
    if not site.settings.sitemap:
        yield "No sitemap was read, so orphans cannot be found. Crawl with --sitemap for those."
