"""The audit: every finding on a crawl, what it could not see, and which pages matter most."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from linksieve.audit import link_checks as links
from linksieve.audit import page_checks as pages
from linksieve.audit.chains import Chains, is_our_failure
from linksieve.audit.kinds import KINDS, Finding
from linksieve.audit.site import Site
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
        chains = Chains(site)
        found = [
            *links.link_faults(site, chains),
            *links.fragment_faults(site, chains),
            *links.sitemap_faults(site, chains),
            *links.canonical_faults(site, chains),
            *links.mixed_content(site),
            *pages.content_faults(site),
            *pages.place_faults(site),
        ]
        order = {kind: place for place, kind in enumerate(KINDS)}
        self.findings: Sequence[Finding] = sorted(
            found, key=lambda f: (order[f.kind], -len(f.referrers), f.url)
        )
        self.partial: Sequence[str] = list(_gaps(site))
        self.notes: Sequence[str] = list(_unchecked(site, chains))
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
        from linksieve.audit.report import write_report

        write_report(self._site, self.findings, self.partial, self.notes, Path(path))


def audit_graph(graph: Graph) -> Audit:
    """Find what is wrong with a crawled site. It makes no request."""
    with graph._reader.snapshot():
        return Audit(Site(graph._crawl))


def _gaps(site: Site) -> Iterator[str]:
    reader, meta = site.crawl.reader, site.crawl.meta
    if meta.stop_reason != "done":
        queued = sum(page.state == "queued" for page in site.nodes)
        left = f" Not requested: {counted(queued, 'URL')}." if queued else ""
        yield _UNFINISHED[meta.stop_reason] + left
    if trapped := sum(page.reason == "trap" for page in site.pages.values() if not page.status):
        yield f"Refused by the trap guards: {counted(trapped, 'URL')}."
    if unread := [page for page in site.nodes if is_our_failure(page)]:
        first = unread[0]
        yield f"Not read: {counted(len(unread), 'page')}, such as {first.url} ({first.detail})."
    for source, what in (("limit", "page"), ("sitemap", "sitemap")):
        count, url, message = reader.row(
            """SELECT count(DISTINCT url), min(url), message FROM problems WHERE source = ?
               AND (task IS NULL OR task IN (SELECT task FROM visited))""",
            source,
        )
        if count:
            yield f"Not read in full: {counted(count, what)}, such as {url} ({message})."


def _unchecked(site: Site, chains: Chains) -> Iterator[str]:
    settings = site.crawl.settings
    skipped = [page for page in site.pages.values() if page.state == "skipped"]
    if not settings.check_links:
        canonicals = links.canonical_chains(site, chains)
        unknown = len({url for _, url, chain in canonicals if chain.outcome == "unknown"})
        left = [counted(len(skipped), "skipped URL")] if skipped else []
        left += [counted(unknown, "canonical URL")] if unknown else []
        listed = ", ".join([*left, "images, scripts, styles and #fragments"])
        yield f"Not checked: {listed}. Crawl with --check-links for those."
    else:
        probes = site.crawl.reader.rows("SELECT url FROM probes WHERE state = 'skipped'")
        barred = {url for (url,) in probes}
        barred.update(page.url for page in skipped if page.reason in ("robots", "address"))
        if barred:
            causes = "robots.txt, the address guard or max_redirects"
            yield f"Not checked, because of {causes}: {counted(len(barred), 'link')}."
    if not settings.sitemap:
        yield "No sitemap was read, so orphans cannot be found. Crawl with --sitemap for those."
