"""What search engines are told to index: sitemaps and canonical URLs."""

from collections.abc import Iterator

from linksieve.audit.check import Defect, check
from linksieve.audit.site import Site, is_noindex


@check(
    "orphan",
    "warning",
    "Orphan pages",
    "No path of links leads here. Link to them, or retire them.",
)
def orphan(site: Site) -> Iterator[Defect]:
    """A page is reached from a sitemap, and by no path of links from a start URL."""
    # A link that the rules did not follow gives a page no depth, but still leads to it.
    depthless = {page.id for page in site.nodes if page.depth is None}
    waiting = [page.id for page in site.nodes if page.depth is not None] if depthless else []
    while waiting:
        reached = depthless.intersection(site.targets.get(waiting.pop(), ()))
        depthless -= reached
        waiting += reached
    for page in site.fetched:
        if page.id in depthless:
            sitemaps = site.sitemaps_of.get(page.id, {})
            known_by = "a sitemap lists it" if sitemaps else "a sitemap entry leads to it"
            detail = f"{known_by}, but no path of links from a start URL does"
            yield Defect(page.url, detail, sitemaps)


@check(
    "sitemap-broken",
    "error",
    "Broken sitemap entries",
    "Take them out of the sitemap, or bring them back.",
)
def sitemap_broken(site: Site) -> Iterator[Defect]:
    """A sitemap entry is broken, or loops."""
    for url, chain, sitemaps in site.sitemap_entries():
        if chain.fails:
            yield Defect(url, chain.summary, sitemaps, chain.hops, chain.status)


@check(
    "sitemap-redirect",
    "warning",
    "Redirected sitemap entries",
    "List the final URL in the sitemap.",
)
def sitemap_redirect(site: Site) -> Iterator[Defect]:
    """A sitemap entry redirects."""
    for url, chain, sitemaps in site.sitemap_entries():
        if chain.hops and not chain.fails:
            yield Defect(url, chain.summary, sitemaps, chain.hops, chain.status)


@check(
    "sitemap-noindex",
    "warning",
    "Noindex sitemap entries",
    "The sitemap offers a page that refuses indexing.",
)
def sitemap_noindex(site: Site) -> Iterator[Defect]:
    """A sitemap entry has a robots meta or `X-Robots-Tag` that says `noindex` or `none`."""
    for url, chain, sitemaps in site.sitemap_entries():
        if not (chain.hops or chain.fails) and is_noindex(page := site.by_url[url]):
            yield Defect(
                url, f"its robots directives are '{page.robots}'", sitemaps, (), page.status
            )


@check(
    "canonical-broken", "error", "Broken canonicals", "Point rel=canonical at a page that loads."
)
def canonical_broken(site: Site) -> Iterator[Defect]:
    """A page's canonical URL is broken, or loops."""
    return _canonicals(site, failing=True)


@check(
    "canonical-redirect",
    "warning",
    "Redirected canonicals",
    "Point rel=canonical at the final URL.",
)
def canonical_redirect(site: Site) -> Iterator[Defect]:
    """A page's canonical URL redirects."""
    return _canonicals(site, failing=False)


def _canonicals(site: Site, *, failing: bool) -> Iterator[Defect]:
    for url, target, chain in site.canonicals():
        if chain.fails == failing and (failing or chain.hops):
            detail = f"its canonical is {target}: {chain.summary}"
            yield Defect(url, detail, related=[target, *chain.hops], status=chain.status)
