"""Which of a crawl's pages belong in a sitemap, and when each was last changed."""

import itertools
from collections import Counter
from datetime import UTC, datetime

from linksieve.core import urls
from linksieve.core.errors import InputError, warn
from linksieve.core.fetch.response import timestamp
from linksieve.core.store.audit import SiteUrl
from linksieve.core.text import counted
from linksieve.extensions.folder.extension import DEFAULT_URL
from linksieve.reports.audit import coverage
from linksieve.reports.audit.site import Site, shallowest_first
from linksieve.reports.export.sitemap import Sitemap
from linksieve.reports.graph.graph import Graph

_LONGEST_URL = 2047  # in the sitemaps.org protocol
_LEAST_AGE = 60  # seconds. A generated page gives the time of the request as its Last-Modified.
# The web's first year. Reproducible builds date their files 1970 or 1980.
_EARLIEST = datetime(1991, 1, 1, tzinfo=UTC).timestamp()


def sitemap_of(graph: Graph) -> Sitemap:
    with graph.stored.reader.snapshot():
        site = Site(graph.stored, {})
        for gap in coverage.gaps(site):
            warn(f"the sitemap is partial. {gap}")
        pages = _listed_pages(site)
        lastmods = _lastmods(site, pages)
    root = site.settings.site_url or f"{urls.origin_of(pages[0].url)}/"
    return Sitemap(root, {page.url: lastmods.get(page.id) for page in pages})


def _listed_pages(site: Site) -> list[SiteUrl]:
    # The audit takes a site that is closed throughout as live, and a search engine does not.
    is_open = (not (site.is_noindex(page) or site.is_blocked(page)) for page in site.originals)
    pages = shallowest_first(itertools.compress(site.originals, is_open))
    pages = _without(pages, [page for page in pages if "#" in page.url], "a URL has a fragment")
    too_long = [page for page in pages if len(page.url) > _LONGEST_URL]
    pages = _without(pages, too_long, f"a URL has over {_LONGEST_URL:,} characters")
    if not pages:
        raise InputError("the crawl has no indexable page to list, so no sitemap was written")
    counts = Counter(urls.origin_of(page.url) for page in pages)
    home = site.meta.home and urls.origin_of(site.final_url(site.meta.home))
    origin = max(counts, key=lambda origin: (origin == home, counts[origin]))
    if site.settings.site_url == DEFAULT_URL:
        warn(f"the sitemap's URLs begin {DEFAULT_URL}; crawl the folder with --site-url")
    elsewhere = [page for page in pages if urls.origin_of(page.url) != origin]
    return _without(pages, elsewhere, f"it can list only URLs of {origin}")


def _without(pages: list[SiteUrl], unfit: list[SiteUrl], why: str) -> list[SiteUrl]:
    if unfit:
        left_out = f"{counted(len(unfit), 'page')}, such as {unfit[0].url[:200]}"
        warn(f"the sitemap leaves out {left_out}: {why}")
    ids = {page.id for page in unfit}
    return [page for page in pages if page.id not in ids]


def _lastmods(site: Site, pages: list[SiteUrl]) -> dict[int, str]:
    """By id. The header of a rendered page says nothing of what its scripts loaded."""
    if site.settings.renders:
        return {}
    fetched_at = {page.id: time for page, time in site.fact("fetched_at", pages)}
    return {
        page.id: datetime.fromtimestamp(time, UTC).isoformat()
        for page, header in site.fact("last_modified", pages)
        if (time := timestamp(header or ""))
        and _EARLIEST <= time < (fetched_at[page.id] or 0) - _LEAST_AGE
    }
