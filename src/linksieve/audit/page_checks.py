"""Faults in the pages themselves, and in their place on the site."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from linksieve import urls
from linksieve.audit.kinds import MOST_CLICKS, Finding
from linksieve.audit.site import Page, Site


def content_faults(site: Site) -> Iterator[Finding]:
    """A page that is noindex, or names another as canonical, has dealt with being a duplicate."""
    pages = _real_pages(site)
    yield from (Finding("missing-title", p.url, "it has no title") for p in pages if not p.title)
    indexable = [page for page in pages if not (page.is_noindex or _defers(site, page))]
    # Copies share their title and description too, so one of them speaks for all from here on.
    originals = []
    for copies in _groups(indexable, "content_hash"):
        originals.append(copies[0])
        if len(copies) > 1:
            yield _duplicates("duplicate-content", copies, "are the same, byte for byte")
    for page in originals:
        if not page.description:
            yield Finding("missing-description", page.url, "it has no meta description")
    for name in ("title", "description"):
        for alike in _groups(originals, name):
            if len(alike) > 1:
                shared = f"have the {name} '{getattr(alike[0], name)}'"
                yield _duplicates(f"duplicate-{name}", alike, shared)


def place_faults(site: Site) -> Iterator[Finding]:
    yield from _orphans(site)
    framed = {url for url, _, _ in site.frames}
    for page in _real_pages(site):
        if page.depth is not None and page.depth > MOST_CLICKS:
            yield Finding("deep", page.url, f"{page.depth} clicks from a start URL")
        if page.url not in framed and not _leads_on(site, page):
            yield Finding("dead-end", page.url, "it links to nothing else on the site")


def _orphans(site: Site) -> Iterator[Finding]:
    """A link that the rules did not follow gives a page no depth, but still leads to it."""
    depthless = {page.id for page in site.nodes if page.depth is None}
    waiting = [page.id for page in site.nodes if page.depth is not None] if depthless else []
    while waiting:
        reached = depthless.intersection(site.targets.get(waiting.pop(), ()))
        depthless -= reached
        waiting += reached
    for page in site.fetched:
        if page.id in depthless:
            sitemaps = sorted(site.sitemaps_of.get(page.id, ()))
            known_by = "a sitemap lists it" if sitemaps else "a sitemap entry leads to it"
            detail = f"{known_by}, but no path of links from a start URL does"
            yield Finding("orphan", page.url, detail, sitemaps, [""] * len(sitemaps))


def _defers(site: Site, page: Page) -> bool:
    canonical = page.canonical_url or page.url
    return canonical != page.url and site.rewritten(canonical) != page.url


def _leads_on(site: Site, page: Page) -> bool:
    origin = urls.origin_of(page.url)
    return any(
        target is not page and (target.state != "skipped" or urls.origin_of(target.url) == origin)
        for target in map(site.pages.__getitem__, site.targets.get(page.id, ()))
    )


def _real_pages(site: Site) -> list[Page]:
    return [page for page in site.fetched if page.id not in site.stubs]


def _groups(pages: Iterable[Page], field: str) -> Iterator[list[Page]]:
    """The pages that share each value, the nearest to the start first."""
    groups: defaultdict[str, list[Page]] = defaultdict(list)
    for page in pages:
        if value := getattr(page, field):
            groups[value].append(page)
    for group in groups.values():
        if len(group) > 1:
            group.sort(key=lambda p: (p.depth is None, p.depth, len(p.url), p.url))
        yield group


def _duplicates(kind: str, pages: list[Page], what: str) -> Finding:
    others = [page.url for page in pages[1:]]
    return Finding(kind, pages[0].url, f"{len(pages):,} pages {what}", related=others)
