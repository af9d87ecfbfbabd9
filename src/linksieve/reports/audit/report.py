"""The HTML report: a fixed page and script, and the audit packed inside as data.

No text from a crawled page is ever markup here. The script puts it in text nodes, and the page's
Content-Security-Policy lets nothing else run or load.
"""

import base64
import gzip
import hashlib
import html
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from operator import attrgetter, sub
from string import Template
from typing import Any

from linksieve.core import urls
from linksieve.core.rules.readable import readable_url, with_readable_urls
from linksieve.core.store.audit import SiteUrl
from linksieve.core.text import inert
from linksieve.core.version import __version__
from linksieve.reports.audit.check import Check
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.finding import Finding
from linksieve.reports.audit.site import Site

# Packed, a link takes about a byte, and in the browser about ten.
MOST_LINKS = 5_000_000
_LISTED_WITHOUT_SCRIPTS = 20  # findings of each kind
_SCRIPTS = (
    *("data", "elements", "navigation", "overview", "table", "tables"),
    *("layout", "picture", "panel", "report"),
)


def html_report(
    site: Site, findings: Sequence[Finding], partial: Sequence[str], notes: Sequence[str]
) -> str:
    data = _describe(site, findings, partial, notes)
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    style = _asset("report.css")
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return Template(_asset("report.html")).substitute(
        site=html_text(data["origin"].partition("://")[2]),
        version=__version__,
        plain="\n".join(_without_scripts(findings, [*partial, *notes])),
        data=base64.encodebytes(packed).decode(),
        style=style,
        style_hash=policy_hash(style),
        script=script,
        script_hash=policy_hash(script),
    )


def _describe(
    site: Site, findings: Sequence[Finding], partial: Sequence[str], notes: Sequence[str]
) -> dict[str, Any]:
    """Columns rather than rows, and URLs in order, since that packs several times smaller.

    A URL is given as its index in `urls`. Those that only a finding names come last.
    """
    pages = sorted(site.pages.values(), key=attrgetter("url"))
    place_of = {page.id: place for place, page in enumerate(pages)}
    others: dict[str, int] = {}

    def named(url: str) -> int:
        if page := site.by_url.get(url):
            return place_of[page.id]
        return others.setdefault(url, len(pages) + len(others))

    described = [_finding(finding, named) for finding in findings]
    every_url = [*(page.url for page in pages), *others]
    parents = _parents(site)
    links, left_out = _links(site, pages, place_of)
    if left_out:
        notes = [*notes, f"This report leaves out {left_out:,} links of the lowest-ranked pages."]
    # The start URL may have redirected to where the site really is.
    home = min(site.fetched, key=lambda page: (page.depth != 0, page.id), default=None)
    start = home.url if home else site.meta.home
    return {
        "origin": readable_url(urls.origin_of(start)) if start else "",
        "title": home and home.title,
        "crawledAt": site.crawled_at,
        "partial": [*map(with_readable_urls, partial)],
        "notes": [*map(with_readable_urls, notes)],
        "kinds": {kind: _kind(check) for kind, check in CHECKS.items()},
        "urls": every_url,
        "readable": [shown if (shown := readable_url(url)) != url else None for url in every_url],
        "pages": {
            **{
                name: [getattr(page, name) for page in pages]
                for name in ("state", "reason", "depth", "status", "title")
            },
            "detail": [page.detail and with_readable_urls(page.detail) for page in pages],
            "why": [with_readable_urls(_admission(site, page)) for page in pages],
            "parent": [place_of.get(parents.get(page.id, -1)) for page in pages],
            "rank": [float(f"{site.pagerank[page.id]:.3g}") for page in pages],
            "linksIn": [site.in_degree[page.id] for page in pages],
            "linksOut": [_out_degree(site, page) for page in pages],
            "steps": links,
        },
        "findings": described,
    }


def _kind(check: Check) -> dict[str, object]:
    return {
        **{name: getattr(check, name) for name in ("severity", "heading", "why", "fix")},
        "relation": check.related and {"duplicates": "=", "hops": "→"}[check.related],
        "isOfPage": check.is_of_page,
    }


def _finding(finding: Finding, named: Callable[[str], int]) -> dict[str, object]:
    return {
        "kind": finding.kind,
        "url": named(finding.url),
        "detail": with_readable_urls(finding.detail),
        "status": finding.response_status,
        "referrers": [*map(named, finding.referrers)],
        "texts": finding.anchor_texts,
        "related": [*map(named, finding.related)],
    }


def _parents(site: Site) -> dict[int, int]:
    """The step before each URL on the path that `explain` gives.

    For a URL with no depth, such as a skipped one, that is the shallowest page that links to it.
    """
    reached = [page for page in site.pages.values() if page.depth is not None]
    parents = {p.id: site.node_of.get(p.parent, p.parent) for p in reached if p.parent is not None}
    waiting = {page.id for page in site.pages.values() if page.depth is None}
    for page in sorted(reached, key=attrgetter("depth", "id")):
        linked = waiting.intersection(site.targets[page.id])
        parents.update(dict.fromkeys(linked, page.id))
        waiting -= linked
    return parents


def _links(
    site: Site, pages: list[SiteUrl], place_of: dict[int, int]
) -> tuple[list[list[int]], int]:
    """Each page's targets as differences between indexes, and how many links did not fit."""
    steps: list[list[int]] = [[] for _ in pages]
    room, left_out = MOST_LINKS, 0
    for source in sorted(site.pages, key=lambda node: -site.pagerank[node]):
        places = sorted(map(place_of.__getitem__, set(site.targets[source]) - {source}))
        if len(places) > room:
            left_out += len(places)
        else:
            room -= len(places)
            steps[place_of[source]] = list(map(sub, places, [0, *places]))
    return steps, left_out


def _out_degree(site: Site, page: SiteUrl) -> int:
    targets = site.targets[page.id]
    return len(targets) - (page.id in targets)


def _admission(site: Site, page: SiteUrl) -> str:
    """Why a node is in the crawl. Empty if it is only that no rule refused it."""
    parts = ["a start URL"] if page.id in site.starts else []
    parts += [f"listed in {sitemap}" for sitemap in site.sitemaps_of.get(page.id, ())]
    if page.state != "skipped" and site.settings.url_rules:
        ruling = site.sieve.ruling(page.url)
        if ruling.rule:
            verb = "admitted by" if ruling.rule.should_scan else "matches"
            parts.append(f"{verb} {ruling.label}")
    return "; ".join(parts)


def _without_scripts(findings: Sequence[Finding], caveats: Sequence[str]) -> Iterator[str]:
    """What a mail program's preview shows."""
    yield from (f"<p>{html_text(caveat)}</p>" for caveat in caveats)
    counts = Counter(finding.kind for finding in findings)
    for name, group in itertools.groupby(findings, attrgetter("kind")):
        yield f"<h2>{CHECKS[name].heading}: {counts[name]:,}</h2><ul>"
        for finding in itertools.islice(group, _LISTED_WITHOUT_SCRIPTS):
            yield f"<li>{html_text(finding.url)}: {html_text(finding.detail)}</li>"
        if (more := counts[name] - _LISTED_WITHOUT_SCRIPTS) > 0:
            yield f"<li>and {more:,} more</li>"
        yield "</ul>"


def html_text(text: str) -> str:
    return html.escape(inert(with_readable_urls(text)))


def _asset(name: str) -> str:
    return (files("linksieve.reports.audit") / "assets" / name).read_text(encoding="utf-8")


def policy_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
