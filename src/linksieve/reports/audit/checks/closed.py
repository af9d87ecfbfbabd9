"""What keeps search engines from pages: noindex, and robots.txt as Googlebot reads it."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from linksieve.core import urls
from linksieve.core.store.audit import SiteUrl
from linksieve.reports.audit.check import CRAWLING, Check, Defect
from linksieve.reports.audit.site import Site

_FEW = 2  # this many closed pages, such as a cart and a login, are normal on even a tiny site


@Check(
    "warning",
    "Noindex site",
    why="Search engines drop these pages, and the cause is often a switch left on from staging.",
    fix="Remove noindex from the robots meta element or the X-Robots-Tag header.",
    source=f"{CRAWLING}robots-meta-tag",
    is_of_page=True,
    unlists=True,
)
def noindex(site: Site) -> Iterator[Defect]:
    """A page is noindex, and it is a start page or most of the site is noindex too."""
    for page in _wrongly_closed(site, site.is_noindex):
        detail = f"its robots directives are '{page.robots}'"
        yield Defect(page.url, detail, in_general="its robots directives keep it from the index")


@Check(
    "warning",
    "Blocked site",
    why="Search engines may not read these pages, often by a rule left over from staging.",
    fix="Allow them in robots.txt.",
    source=f"{CRAWLING}robots/robots_txt",
    audit_only=True,
    is_of_page=True,
    unlists=True,
)
def blocked_site(site: Site) -> Iterator[Defect]:
    """A page is disallowed for Googlebot, and it is a start page or most of the site is too."""
    for page in _wrongly_closed(site, site.is_blocked):
        yield Defect(page.url, _disallowed(site, page.url))


@Check(
    "warning",
    "Blocked styles and scripts",
    why="Search engines cannot render the pages that need them, and may miss their content.",
    fix="Allow them in robots.txt.",
    source=f"{CRAWLING}javascript/javascript-seo-basics",
    audit_only=True,
)
def blocked_asset(site: Site) -> Iterator[Defect]:
    """A style sheet, or a script of the site's own, is disallowed for Googlebot."""
    referrers: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for source, url, kind, _ in () if "blocked" in site.closed_by else site.assets():
        # Other sites' scripts, such as counters, are blocked on purpose.
        is_needed = kind == "style" or (kind == "script" and not site.sieve.is_outside(url))
        if is_needed and (url in referrers or site.googlebot.disallows(url)):
            referrers[url][source] = ""
    return (Defect(url, _disallowed(site, url), pages) for url, pages in referrers.items())


@Check(
    "notice",
    "Blocked pages",
    why="Search engines may not read them, though they may still list their URLs.",
    fix="Allow in robots.txt those that should be found. To keep a page out, use noindex.",
    source=f"{CRAWLING}robots/intro",
    audit_only=True,
    is_of_page=True,
)
def blocked_page(site: Site) -> Iterator[Defect]:
    """A linked page of the site is disallowed for Googlebot."""
    reported = _wrongly_closed(site, site.is_blocked)
    blocked = {
        page.id: page
        for page in site.pages.values()
        if site.in_degree[page.id] and page.reason != "extension" and page not in reported
        if site.indexability(page) == "blocked" and not site.sieve.is_outside(page.url)
    }
    referrers = site.referrers(site.queries.links_to(blocked))
    for page in blocked.values():
        robots = [f"{urls.origin_of(page.url)}/robots.txt"]
        yield Defect(page.url, _disallowed(site, page.url), referrers[page.url], robots)


def _wrongly_closed(site: Site, is_closed: Callable[[SiteUrl], bool]) -> set[SiteUrl]:
    closed = list(filter(is_closed, site.own_pages))
    faulty = set(closed) if len(closed) > max(_FEW, len(site.own_pages) / 2) else set()
    return faulty.union(filter(is_closed, site.start_pages))


def _disallowed(site: Site, url: str) -> str:
    return f"Googlebot is kept out by {site.googlebot.disallows(url) or 'robots.txt'}"
