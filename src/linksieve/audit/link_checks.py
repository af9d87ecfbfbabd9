"""Faults in what pages and sitemaps point at."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from urllib.parse import unquote

from linksieve.audit.chains import Chain, Chains
from linksieve.audit.kinds import Finding
from linksieve.audit.site import Referrers, Site


def link_faults(site: Site, chains: Chains) -> Iterator[Finding]:
    """Each is reported at the URL that a page names, and not again at the hops after it."""
    faulty: dict[str, Chain] = {}
    referrers: defaultdict[str, Referrers] = defaultdict(dict)
    for page in site.pages.values():
        if page.state != "fetched" and _is_faulty(chain := chains.follow(page.url)):
            faulty[page.url] = chain
    for url, source, text in site.links_to([site.by_url[url].id for url in faulty]):
        referrers[url][source] = referrers[url].get(source) or text
    sound: set[str] = set()
    for url, source, _ in site.assets():
        if url not in faulty and url not in sound:
            if _is_faulty(chain := chains.follow(url)):
                faulty[url] = chain
            else:
                sound.add(url)
        if url in faulty:
            referrers[url].setdefault(source, "")

    for url, chain in faulty.items():
        known = site.by_url.get(url)
        if not (referrers[url] or (known and known.id in site.starts)):
            continue
        if chain.outcome == "loop":
            yield _finding("redirect-loop", url, _fate(chain), referrers[url], chain)
            continue
        if chain.outcome == "broken":
            yield _finding("broken", url, _fate(chain), referrers[url], chain)
        if len(chain.hops) > 1:
            detail = f"{len(chain.hops)} redirects in a row"
            yield _finding("redirect-chain", url, detail, referrers[url], chain)


def sitemap_faults(site: Site, chains: Chains) -> Iterator[Finding]:
    for node, sitemaps in site.sitemaps_of.items():
        page = site.pages[node]
        chain = chains.follow(page.url)
        if chain.outcome in ("broken", "loop"):
            yield _finding("sitemap-broken", page.url, _fate(chain), sitemaps, chain)
        elif chain.hops:
            yield _finding("sitemap-redirect", page.url, _fate(chain), sitemaps, chain)
        elif page.is_noindex:
            detail = f"its robots directives are '{page.robots}'"
            yield _finding("sitemap-noindex", page.url, detail, sitemaps, chain)


def canonical_chains(site: Site, chains: Chains) -> Iterator[tuple[str, str, Chain]]:
    """Each page that names another URL as canonical, that URL, and where it leads."""
    for page in site.fetched:
        if (target := page.canonical_url) and target != page.url:
            chain = chains.follow(target)
            if chain.outcome == "unknown" and not chain.hops:
                chain = chains.follow(site.rewritten(target))
            yield page.url, target, chain


def canonical_faults(site: Site, chains: Chains) -> Iterator[Finding]:
    for url, target, chain in canonical_chains(site, chains):
        is_broken = chain.outcome in ("broken", "loop")
        if is_broken or chain.hops:
            yield Finding(
                "canonical-broken" if is_broken else "canonical-redirect",
                url,
                f"its canonical is {target}: {_fate(chain)}",
                related=[target, *chain.hops],
                response_status=chain.status,
            )


def mixed_content(site: Site) -> Iterator[Finding]:
    users: defaultdict[str, Referrers] = defaultdict(dict)
    kinds: dict[str, str] = {}
    for url, source, kind in itertools.chain(site.assets(), site.frames):
        if url.startswith("http:") and source.startswith("https:"):
            users[url][source], kinds[url] = "", kind
    for url, referrers in users.items():
        yield _finding("mixed-content", url, f"{kinds[url]} loaded over http", referrers)


def fragment_faults(site: Site, chains: Chains) -> Iterator[Finding]:
    sql = """SELECT url, fragment, node, anchor_text
             FROM visited CROSS JOIN fragment_links ON source = task ORDER BY url, fragment"""
    for url, rows in itertools.groupby(site.crawl.reader.rows(sql), itemgetter(0)):
        if (names := _anchor_names(site, chains, url)) is None:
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


def _anchor_names(site: Site, chains: Chains, url: str) -> frozenset[str] | None:
    """None where they cannot be known: the page was not read, or a script has the last word."""
    url = site.rewritten(url)
    page = site.by_url.get([url, *chains.follow(url).hops][-1])
    if page is None or page.state != "fetched" or page.script_shell or page.id in site.stubs:
        return None
    names = site.crawl.reader.value("SELECT names FROM anchors WHERE task = ?", page.id)
    return None if names is None else frozenset(json.loads(names))


def _is_faulty(chain: Chain) -> bool:
    return chain.outcome in ("broken", "loop") or len(chain.hops) > 1


def _fate(chain: Chain) -> str:
    if chain.outcome == "loop" or not chain.hops:
        return chain.detail
    return f"redirects to {chain.hops[-1]}" + (f" ({chain.detail})" if chain.detail else "")


def _finding(
    kind: str, url: str, detail: str, referrers: Referrers, chain: Chain | None = None
) -> Finding:
    hops, status = (chain.hops, chain.status) if chain else ([], None)
    sources = sorted(referrers)
    texts = [referrers[source] for source in sources]
    return Finding(kind, url, detail, sources, texts, list(hops), status)
