"""What a site's pages load or link to, other than pages of the crawl."""

from collections.abc import Iterator
from dataclasses import dataclass

from linksieve.core.rules.verdicts import REQUESTED
from linksieve.core.store.audit import Reference
from linksieve.reports.audit.site import Site


@dataclass(slots=True)
class Resource:
    url: str
    kind: str  # that of an asset, "outside link" or "file"
    referrer: str  # the first that was met
    referrer_count: int = 0


def resources(site: Site) -> list[Resource]:
    """In the order of their URLs."""
    found: dict[str, Resource] = {}
    for source, url, kind, _ in _references(site):
        found.setdefault(url, Resource(url, kind, source)).referrer_count += 1
    return [found[url] for url in sorted(found)]


def awaiting_check(site: Site) -> Iterator[Resource]:
    """Those that a link check would request, and has not."""
    for resource in resources(site):
        page = site.by_url.get(resource.url)
        is_answered = resource.url in site.probes or (page and page.state in REQUESTED)
        if not (is_answered or site.sieve.ruling(resource.url).bar_to_link_check):
            yield resource


def _references(site: Site) -> Iterator[Reference]:
    yield from (asset for asset in site.assets() if asset.kind != "link" or _is_other(site, asset))
    kinds = {
        page.id: "outside link" if site.sieve.is_outside(page.url) else "file"
        for page in site.pages.values()
        if page.state == "not_html"
        or page.reason == "extension"
        or (page.state == "skipped" and site.sieve.is_outside(page.url))
    }
    for link in site.queries.links_to(kinds):
        yield link._replace(kind=kinds[site.by_url[link.url].id])


def _is_other(site: Site, link: Reference) -> bool:
    """A feed, say, and not a translation that was crawled."""
    page = site.by_url.get(link.url)
    return page is None or page.state != "fetched"
