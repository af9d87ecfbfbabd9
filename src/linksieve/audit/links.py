"""Faults in what pages and sitemaps point at."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from urllib.parse import unquote

from linksieve.audit.kinds import Finding
from linksieve.audit.site import Referrers, Site
from linksieve.audit.trails import Trail, Trails


def link_faults(site: Site, trails: Trails) -> Iterator[Finding]:
    """Each is reported at the URL that a page names, and not again at the hops after it."""
    faulty: dict[str, Trail] = {}
    referrers: defaultdict[str, Referrers] = defaultdict(dict)
    for page in site.pages.values():
        if page.state != "fetched" and _is_faulty(trail := trails.follow(page.url)):
            faulty[page.url] = trail
    for url, source, text in site.links_to([site.by_url[url].id for url in faulty]):
        referrers[url][source] = referrers[url].get(source) or text
    sound: set[str] = set()
    for url, source, _ in site.assets():
        if url not in faulty and url not in sound:
            if _is_faulty(trail := trails.follow(url)):
                faulty[url] = trail
            else:
                sound.add(url)
        if url in faulty:
            referrers[url].setdefault(source, "")

    for url, trail in faulty.items():
        known = site.by_url.get(url)
        if not (referrers[url] or (known and known.id in site.starts)):
            continue
        if trail.outcome == "loop":
            yield _finding("redirect-loop", url, _fate(trail), referrers[url], trail)
            continue
        if trail.outcome == "broken":
            yield _finding("broken", url, _fate(trail), referrers[url], trail)
        if len(trail.hops) > 1:
            detail = f"{len(trail.hops)} redirects in a row"
            yield _finding("redirect-chain", url, detail, referrers[url], trail)


def sitemap_faults(site: Site, trails: Trails) -> Iterator[Finding]:
    for node, sitemaps in site.sitemaps_of.items():
        page = site.pages[node]
        trail = trails.follow(page.url)
        if trail.outcome in ("broken", "loop"):
            yield _finding("sitemap-broken", page.url, _fate(trail), sitemaps, trail)
        elif trail.hops:
            yield _finding("sitemap-redirect", page.url, _fate(trail), sitemaps, trail)
        elif page.is_noindex:
            detail = f"its robots directives are '{page.robots}'"
            yield _finding("sitemap-noindex", page.url, detail, sitemaps, trail)


def canonical_trails(site: Site, trails: Trails) -> Iterator[tuple[str, str, Trail]]:
    """Each page that names another URL as canonical, that URL, and where it leads."""
    for page in site.fetched:
        if (target := page.canonical_url) and target != page.url:
            trail = trails.follow(target)
            if trail.outcome == "unknown" and not trail.hops:
                trail = trails.follow(site.rewritten(target))
            yield page.url, target, trail


def canonical_faults(site: Site, trails: Trails) -> Iterator[Finding]:
    for url, target, trail in canonical_trails(site, trails):
        is_broken = trail.outcome in ("broken", "loop")
        if is_broken or trail.hops:
            yield Finding(
                "canonical-broken" if is_broken else "canonical-redirect",
                url,
                f"its canonical is {target}: {_fate(trail)}",
                related=[target, *trail.hops],
                response_status=trail.status,
            )


def mixed_content(site: Site) -> Iterator[Finding]:
    users: defaultdict[str, Referrers] = defaultdict(dict)
    kinds: dict[str, str] = {}
    for url, source, kind in itertools.chain(site.assets(), site.frames):
        if url.startswith("http:") and source.startswith("https:"):
            users[url][source], kinds[url] = "", kind
    for url, referrers in users.items():
        yield _finding("mixed-content", url, f"{kinds[url]} loaded over http", referrers)


def fragment_faults(site: Site, trails: Trails) -> Iterator[Finding]:
    sql = """SELECT url, fragment, node, anchor_text
             FROM visited CROSS JOIN fragment_links ON source = task ORDER BY url, fragment"""
    for url, rows in itertools.groupby(site.crawl.reader.rows(sql), itemgetter(0)):
        if (names := _anchor_names(site, trails, url)) is None:
            continue
        for fragment, links in itertools.groupby(rows, itemgetter(1)):
            if not names_a_place(fragment, names):
                referrers = {site.pages[node].url: text for _, _, node, text in links}
                detail = f"the page has no anchor named '{unquote(fragment)}'"
                yield _finding("broken-fragment", f"{url}#{fragment}", detail, referrers)


def names_a_place(fragment: str, names: frozenset[str]) -> bool:
    """By the HTML standard's "indicated part". A route is for a script to judge, and passes."""
    name = fragment.partition(":~:")[0]  # what follows selects text
    decoded = unquote(name)
    return (
        name in names
        or decoded in names
        or decoded.lower() in ("", "top")
        or name.startswith(("!", "/"))
    )


def _anchor_names(site: Site, trails: Trails, url: str) -> frozenset[str] | None:
    """None where they cannot be known: the page was not read, or a script has the last word."""
    url = site.rewritten(url)
    page = site.by_url.get([url, *trails.follow(url).hops][-1])
    if page is None or page.state != "fetched" or page.script_shell or page.id in site.stubs:
        return None
    names = site.crawl.reader.value("SELECT names FROM anchors WHERE task = ?", page.id)
    return None if names is None else frozenset(json.loads(names))


def _is_faulty(trail: Trail) -> bool:
    return trail.outcome in ("broken", "loop") or len(trail.hops) > 1


def _fate(trail: Trail) -> str:
    if trail.outcome == "loop" or not trail.hops:
        return trail.detail
    return f"redirects to {trail.hops[-1]}" + (f" ({trail.detail})" if trail.detail else "")


def _finding(
    kind: str, url: str, detail: str, referrers: Referrers, trail: Trail | None = None
) -> Finding:
    hops, status = (trail.hops, trail.status) if trail else ([], None)
    sources = sorted(referrers)
    texts = [referrers[source] for source in sources]
    return Finding(kind, url, detail, sources, texts, list(hops), status)
