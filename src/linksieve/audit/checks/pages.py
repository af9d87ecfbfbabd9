"""Faults in the pages themselves, and in their place on the site."""

from collections import defaultdict
from collections.abc import Iterator

from linksieve import urls
from linksieve.audit.check import Defect, check
from linksieve.audit.site import Referrers, Site, groups
from linksieve.store.audit import SiteUrl

MOST_CLICKS = 4


@check(
    "mixed-content",
    "error",
    "Mixed content",
    "An https page loads these over http, which browsers may block.",
)
def mixed_content(site: Site) -> Iterator[Defect]:
    """An image, script, style, medium or frame is loaded over http by an https page."""
    users: defaultdict[str, Referrers] = defaultdict(dict)
    kinds: dict[str, str] = {}
    for resources in (site.queries.assets(), site.frames):
        for source, url, kind, _ in resources:
            if url.startswith("http:") and (page := site.pages[source].url).startswith("https:"):
                users[url][page], kinds[url] = "", kind
    return (Defect(url, f"{kinds[url]} loaded over http", pages) for url, pages in users.items())


@check(
    "missing-title",
    "warning",
    "Missing titles",
    "Tabs, bookmarks and search results all show the title.",
)
def missing_title(site: Site) -> Iterator[Defect]:
    """A page's title is absent or empty."""
    return (Defect(page.url, "it has no title") for page in site.content if not page.title)


@check(
    "duplicate-title",
    "warning",
    "Duplicate titles",
    "Give each page a title that tells it from the others.",
)
def duplicate_title(site: Site) -> Iterator[Defect]:
    """A page is the shallowest of several that have the same title."""
    for title, pages in groups(site.fact("title", site.originals)):
        yield _duplicates(pages, f"have the title '{title}'")


@check(
    "duplicate-content",
    "warning",
    "Duplicate content",
    "Redirect the copies to one URL, or name it as canonical.",
)
def duplicate_content(site: Site) -> Iterator[Defect]:
    """A page is the shallowest of several that have the same bytes."""
    return (_duplicates(pages, "are the same, byte for byte") for pages in site.copies)


@check(
    "missing-description",
    "notice",
    "Missing descriptions",
    "Search results may show it beneath the title.",
)
def missing_description(site: Site) -> Iterator[Defect]:
    """A page's meta description is absent or empty."""
    for page, description in site.fact("description", site.originals):
        if not description:
            yield Defect(page.url, "it has no meta description")


@check(
    "duplicate-description",
    "notice",
    "Duplicate descriptions",
    "Describe each page in words of its own.",
)
def duplicate_description(site: Site) -> Iterator[Defect]:
    """A page is the shallowest of several that have the same description."""
    for description, pages in groups(site.fact("description", site.originals)):
        yield _duplicates(pages, f"have the description '{description}'")


@check(
    "deep",
    "notice",
    "Deep pages",
    f"Over {MOST_CLICKS} clicks from the start. Link to them higher up.",
)
def deep(site: Site) -> Iterator[Defect]:
    """A page is over 4 clicks from a start URL."""
    for page in site.content:
        if (page.depth or 0) > MOST_CLICKS:
            yield Defect(page.url, f"{page.depth} clicks from a start URL")


@check("dead-end", "notice", "Dead ends", "These link to nothing else on the site.")
def dead_end(site: Site) -> Iterator[Defect]:
    """A page links to nothing else on the site, and is not the content of a frame."""
    framed = {frame.url for frame in site.frames}
    for page in site.content:
        origin = urls.origin_of(page.url)
        targets = (site.pages[node] for node in site.targets.get(page.id, ()) if node != page.id)
        leads_on = any(t.state != "skipped" or urls.origin_of(t.url) == origin for t in targets)
        if not leads_on and page.url not in framed:
            yield Defect(page.url, "it links to nothing else on the site")


def _duplicates(pages: list[SiteUrl], what: str) -> Defect:
    others = [page.url for page in pages[1:]]
    return Defect(pages[0].url, f"{len(pages):,} pages {what}", related=others)
