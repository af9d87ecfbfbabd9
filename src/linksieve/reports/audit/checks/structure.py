"""A page's place among the site's links."""

import sys
from collections.abc import Iterator

from linksieve.core import urls
from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.site import Site

_MOST_CLICKS = 4


@Check(
    "notice",
    "Deep pages",
    why="Few visitors click this far, and search engines come by less often.",
    fix="Link to them from higher up.",
)
def deep(site: Site) -> Iterator[Defect]:
    """A page is over 4 clicks from a start URL."""
    for page in site.content:
        if (page.depth or 0) > _MOST_CLICKS:
            yield Defect(page.url, sys.intern(f"{page.depth} clicks from a start URL"))


@Check(
    "notice",
    "Dead ends",
    why="Visitors have nowhere to go from here.",
    fix="Add the site's navigation, or links to related pages.",
)
def dead_end(site: Site) -> Iterator[Defect]:
    """A page links to nothing else on the site, and is not the content of a frame."""
    for page in site.content:
        origin = urls.origin_of(page.url)
        targets = (site.pages[node] for node in site.targets[page.id] if node != page.id)
        leads_on = any(t.state != "skipped" or urls.origin_of(t.url) == origin for t in targets)
        if not leads_on and page.url not in site.framed:
            yield Defect(page.url, "it links to nothing else on the site")
