"""The path from a start URL that `explain` gives, for all of a site's URLs at once."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from linksieve.core.store.audit import SiteUrl
from linksieve.reports.audit.finding import Finding
from linksieve.reports.audit.site import Site


class StepBack(NamedTuple):
    """A URL's path is that of `parent`, then `via` from its last to its first, then the URL.

    `via` has the URLs that were requested again later, as a redirect for a cookie makes them.
    Their own paths are those of the later request.
    """

    parent: str | None
    via: tuple[str, ...] = ()


def steps_back(site: Site, findings: Iterable[Finding]) -> dict[str, StepBack]:
    """A URL with no depth, such as a skipped one, comes after the shallowest page that names it."""
    reached = sorted(
        (page for page in site.pages.values() if page.depth is not None),
        key=attrgetter("depth", "id"),
    )
    steps = {page.url: _step_before(site, page) for page in reached}
    waiting = {page.id for page in site.pages.values() if page.depth is None}
    for page in reached:
        linked = waiting.intersection(_targets(site, page))
        steps.update({site.pages[node].url: StepBack(page.url) for node in linked})
        waiting -= linked

    order = {page.url: place for place, page in enumerate(reached)}
    for finding in findings:  # of images, scripts and the like
        sources = order.keys() & finding.referrers if finding.url not in site.by_url else None
        if sources:
            steps.setdefault(finding.url, StepBack(min(sources, key=order.__getitem__)))
    return steps


def _step_before(site: Site, page: SiteUrl) -> StepBack:
    variants: list[int] = []
    task = page.parent
    while task is not None and task in site.parent_of_variant and task not in variants:
        variants.append(task)
        task = site.parent_of_variant[task]
    parent = None if task is None else site.pages.get(task)
    via = tuple(site.pages[site.node_of[variant]].url for variant in variants)
    return StepBack(parent.url if parent and parent.depth is not None else None, via)


def _targets(site: Site, page: SiteUrl) -> Iterator[int]:
    yield from site.targets[page.id]
    named = page.canonical_url if site.settings.audit else None  # which only an audit follows
    if named and (canonical := site.by_url.get(site.sieve.meant_by(named))):
        yield canonical.id
