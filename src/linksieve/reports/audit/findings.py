"""The audit: every finding on a crawl, what it could not see, and which pages matter most."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from linksieve.core.text import counted
from linksieve.reports.audit import coverage, templates
from linksieve.reports.audit.check import Defect
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.finding import Finding, finding_of
from linksieve.reports.audit.history import History
from linksieve.reports.audit.ranking import ranked
from linksieve.reports.audit.report import html_report
from linksieve.reports.audit.selection import ignored_patterns, is_ignored
from linksieve.reports.audit.site import Site
from linksieve.reports.export.formats import write_text
from linksieve.reports.graph.graph import Graph


class Audit:
    """What `audit_graph` gives. It stays usable after its Graph is closed.

    `findings` come by their harm and their share of the site. `partial` says each way in which a
    limit or a failure left them incomplete, `outage` what kept the crawl from the site, and `notes`
    what the crawl's settings left unchecked.
    """

    def __init__(self, site: Site, history: History | None) -> None:
        self.site = site  # this, `defects` and `stream` are ours, and not public
        self._history = history
        self._patterns = ignored_patterns(site.settings.ignore_findings)
        self._ignored = 0
        # A Defect is a third the size of a Finding, and a large site has millions.
        defects = {
            kind: list(templates.merged(site, check, self._unless_ignored(kind, check.find(site))))
            for kind, check in CHECKS.items()
            if coverage.can_run(site, check)
        }
        self.defects = ranked(site, defects)
        self.outage = coverage.outage(site)
        self.partial: Sequence[str] = list(coverage.gaps(site))
        notes = list(coverage.notes(site, CHECKS.values()))
        if self._ignored:
            notes.append(f"Ignored on request: {counted(self._ignored, 'finding')}.")
        self.notes: Sequence[str] = notes

    def __repr__(self) -> str:
        return f"<Audit: {counted(sum(self.counts.values()), 'finding')}>"

    @cached_property
    def findings(self) -> Sequence[Finding]:
        return list(self.stream(self.counts))

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of findings of each kind that has any."""
        return {kind: len(defects) for kind, defects in self.defects.items()}

    @cached_property
    def in_degree(self) -> Mapping[str, int]:
        """For each node, how many other URLs link or redirect to it."""
        return {page.url: self.site.in_degree[page.id] for page in self.site.nodes}

    @cached_property
    def pagerank(self) -> Mapping[str, float]:
        """For each node. They sum to 1."""
        return {page.url: self.site.pagerank[page.id] for page in self.site.nodes}

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one file that needs no network."""
        write_text(self.page(), Path(path))

    def page(self) -> str:
        changes = self._history.changes() if self._history else None
        return html_report(self.site, self.findings, self.partial, self.notes, changes)

    def stream(self, kinds: Iterable[str]) -> Iterator[Finding]:
        return (finding_of(kind, defect) for kind in kinds for defect in self.defects[kind])

    def _unless_ignored(self, kind: str, defects: Iterable[Defect]) -> Iterator[Defect]:
        for defect in defects:
            if is_ignored(kind, defect.url, self._patterns):
                self._ignored += 1
            else:
                yield defect


def audit_graph(graph: Graph) -> Audit:
    """Find what is wrong with a crawled site. It makes no request."""
    return audit_with(graph, {})


def audit_with(graph: Graph, overrides: Mapping[str, object]) -> Audit:
    """With settings in place of those that the crawl stored."""
    with graph.stored.reader.snapshot():
        return Audit(Site(graph.stored, overrides), History.of(graph, overrides))
