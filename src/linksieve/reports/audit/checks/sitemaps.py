"""Whether the sitemaps list the site's indexable pages, and nothing else."""

import re
from collections.abc import Iterator

from linksieve.core.store.audit import SiteUrl
from linksieve.extensions.sitemaps import ALL_READ
from linksieve.reports.audit.check import CRAWLING, Check, Defect
from linksieve.reports.audit.site import Referrers, Site

_SOURCE = f"{CRAWLING}sitemaps/build-sitemap"
_NO_PATH = "but no path of links from a start URL does"
_LATER_PAGE = re.compile(r"\?|/page/\d+/?$")  # of a listing, or one of its views


@Check(
    "error",
    "Broken sitemap entries",
    why="Search engines are sent to pages that do not load.",
    fix="Take them out of the sitemap, or bring them back.",
    source=_SOURCE,
    is_of_page=True,
)
def sitemap_broken(site: Site) -> Iterator[Defect]:
    """A sitemap entry is broken, or loops."""
    for page, sitemaps in _entries(site):
        if page.state != "fetched" and (chain := site.follow(page.url)).fails:
            general = "a sitemap lists it, and it is broken"
            yield Defect(page.url, chain.summary, sitemaps, chain.hops, chain.status, general)


@Check(
    "warning",
    "Orphan pages",
    why="Visitors cannot get here by clicking, and search engines rank such pages low.",
    fix="Link to them, or retire them.",
    source=f"{CRAWLING}links-crawlable",
    is_of_page=True,
)
def orphan(site: Site) -> Iterator[Defect]:
    """A page is in a sitemap or a built folder, and no links lead to it from a start URL."""
    # A link that the rules did not follow gives a page no depth, but still leads to it.
    depthless = {page.id for page in site.nodes if page.depth is None}
    waiting = [page.id for page in site.nodes if page.depth is not None] if depthless else []
    while waiting:
        reached = depthless.intersection(site.targets[waiting.pop()])
        depthless -= reached
        waiting += reached
    for page in site.fetched:
        if page.id in depthless:
            if sitemaps := site.sitemaps_of.get(page.id):
                yield Defect(page.url, f"a sitemap lists it, {_NO_PATH}", sitemaps)
            elif not site.settings.site_url:
                yield Defect(page.url, f"a sitemap entry leads to it, {_NO_PATH}")
            elif site.is_content(page) and site.indexability(page) == "indexable":
                yield Defect(page.url, f"the folder has it, {_NO_PATH}")


@Check(
    "warning",
    "Redirected sitemap entries",
    why="The sitemap offers a URL that is no longer the page's own.",
    fix="List the final URL.",
    source=_SOURCE,
    is_of_page=True,
)
def sitemap_redirect(site: Site) -> Iterator[Defect]:
    """A sitemap entry redirects."""
    for page, sitemaps in _entries(site):
        if page.state != "fetched" and (chain := site.follow(page.url)).hops and not chain.fails:
            general = "a sitemap lists it, and it redirects"
            yield Defect(page.url, chain.summary, sitemaps, chain.hops, chain.status, general)


@Check(
    "warning",
    "Noindex sitemap entries",
    why="The sitemap offers a page that refuses indexing.",
    fix="Take it out of the sitemap, or remove its noindex.",
    source=_SOURCE,
    is_of_page=True,
)
def sitemap_noindex(site: Site) -> Iterator[Defect]:
    """A sitemap entry has a robots meta or `X-Robots-Tag` that says `noindex`, or has expired."""
    for page, sitemaps in _entries(site):
        if site.indexability(page) == "noindex":
            detail = f"its robots directives are '{page.robots}'"
            yield Defect(page.url, detail, sitemaps, status=page.status)


@Check(
    "warning",
    "Blocked sitemap entries",
    why="The sitemap offers a page that robots.txt forbids crawlers to read.",
    fix="Take it out of the sitemap, or allow it in robots.txt.",
    source=_SOURCE,
    audit_only=True,
    is_of_page=True,
)
def sitemap_blocked(site: Site) -> Iterator[Defect]:
    """A sitemap entry is disallowed for Googlebot."""
    for page, sitemaps in _entries(site):
        if site.indexability(page) == "blocked":
            yield Defect(
                page.url, site.googlebot.disallows(page.url) or page.detail or "", sitemaps
            )


@Check(
    "warning",
    "Non-canonical sitemap entries",
    why="The sitemap and the page disagree on which URL should be indexed.",
    fix="List the canonical URL instead.",
    source=_SOURCE,
    audit_only=True,
    is_of_page=True,
)
def sitemap_not_canonical(site: Site) -> Iterator[Defect]:
    """A sitemap entry names another URL as canonical."""
    for page, sitemaps in _entries(site):
        if (target := page.canonical_url) and site.indexability(page) == "canonicalized":
            detail, general = f"its canonical is {target}", "its canonical is another URL"
            yield Defect(page.url, detail, sitemaps, [target], page.status, general)


@Check(
    "notice",
    "Pages missing from the sitemap",
    why="Search engines find these, and their changes, later.",
    fix="Add them to the sitemap, or mark them noindex.",
    source=_SOURCE,
    audit_only=True,
    is_of_page=True,
)
def not_in_sitemap(site: Site) -> Iterator[Defect]:
    """A page is indexable, and no sitemap lists it. Queries and `/page/2` need no entry."""
    is_ours = any(page.state == "fetched" for page, _ in _entries(site))
    if not (is_ours and site.meta[ALL_READ]) or site.queries.problems("sitemap"):
        return
    listed = {site.final_url(page.url) for page, _ in _entries(site) if page.state == "redirect"}
    for copies in site.copies:
        if any(page.id in site.sitemaps_of for page in copies):
            listed.update(page.url for page in copies)
    for page in site.originals:
        if not (page.id in site.sitemaps_of or page.url in listed or _LATER_PAGE.search(page.url)):
            yield Defect(page.url, "it is indexable, and no sitemap lists it")


def _entries(site: Site) -> Iterator[tuple[SiteUrl, Referrers]]:
    return ((site.pages[node], sitemaps) for node, sitemaps in site.sitemaps_of.items())
