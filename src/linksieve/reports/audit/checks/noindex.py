"""A site that tells search engines to leave it out. Of all warnings, this comes first."""

import re
from collections.abc import Iterator

from linksieve.core import urls
from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.site import Site

# Views with a query, and tools such as Special:Search, are noindex on purpose, and on a wiki or
# in a shop they far outnumber the pages.
_VIEW = re.compile(r"\?|/[^/]+(?::|%3A)")
_FEW = 2  # this many noindex pages, such as a cart and a login, are normal on even a tiny site


@Check(
    "warning",
    "Noindex site",
    why="Search engines drop these pages, and the cause is often a switch left on from staging.",
    fix="Remove noindex from the robots meta element or the X-Robots-Tag header.",
    by_template=True,
)
def noindex(site: Site) -> Iterator[Defect]:
    """A page is noindex, and it is a start page or most of the site is noindex too."""
    pages = [page for page in site.content if not _VIEW.search(urls.target_of(page.url))]
    hidden = [page for page in pages if site.indexability(page) == "noindex"]
    faulty = set(hidden) if len(hidden) > max(_FEW, len(pages) / 2) else set()
    for start in site.starts:
        page = site.by_url.get(site.final_url(site.pages[start].url))
        if page and site.is_content(page) and site.indexability(page) == "noindex":
            faulty.add(page)
    return (Defect(page.url, f"its robots directives are '{page.robots}'") for page in faulty)
