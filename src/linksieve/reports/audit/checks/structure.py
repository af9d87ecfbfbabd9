"""What it costs a search engine to crawl the site: its depth, its speed and its extent."""

import sys
from collections.abc import Iterator

from linksieve.core import urls
from linksieve.extensions.learn.endless import endless_groups
from linksieve.reports.audit.check import CRAWLING, Check, Defect
from linksieve.reports.audit.patterns import pattern_of
from linksieve.reports.audit.site import Site

_MOST_CLICKS = 4
_MANY_USELESS = 20
_SLOWEST = 1.8  # seconds; Google calls a later first byte poor


@Check(
    "notice",
    "Deep pages",
    why="Few visitors click this far, and search engines come by less often.",
    fix="Link to them from higher up.",
    source=f"{CRAWLING}links-crawlable",
    is_of_page=True,
)
def deep(site: Site) -> Iterator[Defect]:
    """A page is over 4 clicks from a start URL."""
    general = f"it is over {_MOST_CLICKS} clicks from a start URL"
    for page in site.content:
        if (page.depth or 0) > _MOST_CLICKS:
            detail = sys.intern(f"{page.depth} clicks from a start URL")
            yield Defect(page.url, detail, in_general=general)


@Check(
    "notice",
    "Dead ends",
    why="Visitors have nowhere to go from here.",
    fix="Add the site's navigation, or links to related pages.",
    source=f"{CRAWLING}links-crawlable",
    is_of_page=True,
)
def dead_end(site: Site) -> Iterator[Defect]:
    """A page links to nothing else on the site, and is not the content of a frame."""
    for page in site.content:
        origin = urls.origin_of(page.url)
        targets = (site.pages[node] for node in site.targets[page.id] if node != page.id)
        leads_on = any(t.state != "skipped" or urls.origin_of(t.url) == origin for t in targets)
        if not leads_on and page.url not in site.framed:
            yield Defect(page.url, "it links to nothing else on the site")


@Check(
    "notice",
    "Slow pages",
    why="Visitors leave, and search engines crawl less of a slow site.",
    fix="Cache these pages, or find what takes the server so long.",
    source="https://web.dev/articles/ttfb",
    audit_only=True,
    is_of_page=True,
    is_unsteady=True,
)
def slow_page(site: Site) -> Iterator[Defect]:
    """A page took over 1.8 seconds to arrive."""
    general = f"it took over {_SLOWEST} s"
    for page, seconds in site.fact("elapsed", site.content):
        if seconds and seconds > _SLOWEST:
            yield Defect(page.url, f"it took {seconds:.1f} s", in_general=general)


@Check(
    "warning",
    "Endless indexable URLs",
    why="Search engines spend their visits on these, and find the real pages later.",
    fix="Disallow them in robots.txt, stop linking to them, or name a canonical URL.",
    source=f"{CRAWLING}url-structure",
    audit_only=True,
    is_unsteady=True,
)
def endless_urls(site: Site) -> Iterator[Defect]:
    """A URL is one of many that add nothing, are indexable, and link to ever more of their like."""
    left = [page for page in site.pages.values() if page.reason in ("learned", "trap")]
    if not left and all(page.state != "queued" for page in site.nodes):
        return

    def is_open(url: str) -> bool:
        return site.indexability(site.by_url[url]) == "indexable"

    for useless, unrequested in endless_groups(site.reader):
        pages = list(filter(is_open, useless))
        more = [url for url in unrequested if not site.googlebot.disallows(url)]
        if more and len(pages) >= _MANY_USELESS:
            detail = f"{len(pages):,} pages add nothing to others, and link to more like them"
            pattern = pattern_of(pages + more)
            yield Defect(more[0], detail, dict.fromkeys(pages, ""), pattern=pattern)
    guarded = {page.id for page in left if page.reason == "trap" and page.state == "skipped"}
    links = (link for link in site.queries.links_to(guarded) if is_open(link.source))
    if found := [link for link in links if not site.googlebot.disallows(link.url)]:
        first, sources = site.by_url[found[0].url], {link.source: link.text for link in found}
        detail = f"its URL grows with each link that is followed: {first.detail}"
        yield Defect(first.url, detail, sources, pattern=pattern_of([link.url for link in found]))
