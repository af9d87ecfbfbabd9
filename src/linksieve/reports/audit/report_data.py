"""The audit as the data that the report's script reads.

It has columns rather than rows, and URLs in order, since that packs several times smaller. A URL
is given as its index in `urls`, and a list of them as the differences between their indexes.
"""

import fnmatch
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter, sub
from typing import Any

from linksieve.core import urls
from linksieve.core.rules.readable import readable_url, with_readable_urls
from linksieve.core.store.audit import SiteUrl
from linksieve.reports.audit.check import Check
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.finding import Finding
from linksieve.reports.audit.history import RunChanges
from linksieve.reports.audit.report_paths import StepBack, steps_back
from linksieve.reports.audit.site import Site

# Packed, a link takes about a byte, and in the browser about ten.
MOST_LINKS = 5_000_000


def report_data(
    site: Site,
    findings: Sequence[Finding],
    partial: Sequence[str],
    notes: Sequence[str],
    changes: RunChanges | None,
) -> dict[str, Any]:
    pages = sorted(site.pages.values(), key=attrgetter("url"))
    # After the pages come the other URLs that were checked, and those that only a finding names.
    places = {page.url: place for place, page in enumerate(pages)}

    def place_of(url: str) -> int:
        return places.setdefault(url, len(places))

    checks = _link_checks(site, place_of)
    described = _findings(findings, place_of)
    changed = changes and {
        "since": changes.since,
        "wasComplete": changes.was_complete,
        "new": _findings(changes.new, place_of),
        "mended": _findings(changes.mended, place_of),
    }
    links, left_out = _links(site, {page.id: places[page.url] for page in pages})
    if left_out:
        notes = [*notes, f"This report leaves out {left_out:,} links of the least important pages."]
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
        "urls": list(places),
        "readable": [shown if (shown := readable_url(url)) != url else None for url in places],
        "pages": {**_pages(site, pages), "steps": links},
        "checks": checks,
        "paths": _paths(steps_back(site, _with_occurrences(findings)), places),
        "spelling": _spelling(site, places),
        "findings": described,
        "changes": changed,
    }


def _kind(check: Check) -> dict[str, object]:
    return {
        **{name: getattr(check, name) for name in ("severity", "heading", "why", "fix", "source")},
        "relation": check.related and {"duplicates": "=", "hops": "→"}[check.related],
        "isOfPage": check.is_of_page,
    }


def _findings(findings: Sequence[Finding], place_of: Callable[[str], int]) -> dict[str, object]:
    rows = list(_with_occurrences(findings))

    def url_lists(lists: list[list[str]]) -> dict[str, list[int]]:
        joined = itertools.chain.from_iterable(lists)
        return {"lengths": [*map(len, lists)], "steps": _differences(map(place_of, joined))}

    return {
        "kind": [row.kind for row in rows],
        "url": _differences(place_of(row.url) for row in rows),
        "detail": [with_readable_urls(row.detail) for row in rows],
        "status": [row.response_status for row in rows],
        "referrers": url_lists([row.referrers for row in rows]),
        "texts": [row.anchor_texts for row in rows],
        "related": url_lists([row.related for row in rows]),
        "pattern": [row.pattern and readable_url(row.pattern) for row in rows],
        "occurrences": [len(row.occurrences) for row in rows],
    }


def _with_occurrences(findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        yield finding
        yield from finding.occurrences


def _pages(site: Site, pages: Sequence[SiteUrl]) -> dict[str, object]:
    return {
        **{
            name: [getattr(page, name) for page in pages]
            for name in ("state", "reason", "depth", "status", "title")
        },
        "detail": [page.detail and with_readable_urls(page.detail) for page in pages],
        "why": [with_readable_urls(_admission(site, page)) for page in pages],
        "rank": [float(f"{site.pagerank[page.id]:.3g}") for page in pages],
        "linksIn": [site.in_degree[page.id] for page in pages],
        "linksOut": [_out_degree(site, page) for page in pages],
    }


def _link_checks(site: Site, place_of: Callable[[str], int]) -> dict[str, object]:
    """The answers for images, scripts, outside links and other URLs that were only checked."""
    checked = sorted(url for url in site.probes if site.answer_to(url).state != "unknown")
    answers = [site.answer_to(url) for url in checked]
    return {
        "url": _differences(map(place_of, checked)),
        "state": [answer.state for answer in answers],
        "status": [answer.status for answer in answers],
        "detail": [
            with_readable_urls(f"redirects to {a.location}" if a.location else a.detail or "")
            for a in answers
        ],
    }


def _paths(steps: dict[str, StepBack], places: dict[str, int]) -> dict[str, object]:
    parents = (step.parent if (step := steps.get(url)) else None for url in places)
    return {
        "parent": _differences(-1 if url is None else places[url] for url in parents),
        "via": {places[url]: [places[v] for v in s.via] for url, s in steps.items() if s.via},
    }


def _spelling(site: Site, places: dict[str, int]) -> dict[str, object]:
    """What lookup.js needs in order to read a typed URL as `explain` does."""
    # Each is (?s:...)\Z, and JavaScript has neither that form nor atomic groups.
    globs = (fnmatch.translate(glob)[4:-3] for glob in site.settings.drop_params)
    return {
        "start": site.meta.home,
        "hasRoutes": site.settings.renders,
        "dropped": [pattern.replace("(?>", "(?:") for pattern in globs],
        "normalized": {url: places[site.pages[node].url] for url, node in site.normalized.items()},
    }


def _links(site: Site, place_of: dict[int, int]) -> tuple[list[list[int]], int]:
    """Each page's targets, and how many links did not fit."""
    steps: list[list[int]] = [[] for _ in place_of]
    room, left_out = MOST_LINKS, 0
    for source in sorted(site.pages, key=lambda node: -site.pagerank[node]):
        places = sorted(map(place_of.__getitem__, set(site.targets[source]) - {source}))
        if len(places) > room:
            left_out += len(places)
        else:
            room -= len(places)
            steps[place_of[source]] = _differences(places)
    return steps, left_out


def _differences(numbers: Iterable[int]) -> list[int]:
    listed = list(numbers)
    return list(map(sub, listed, [0, *listed]))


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
