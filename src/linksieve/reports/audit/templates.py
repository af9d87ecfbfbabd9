"""Merging findings: one for a fault of the site's template, and one for each other page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from linksieve.reports.audit.check import Defect
from linksieve.reports.audit.site import Site, shallowest_first

_TEMPLATE_PAGES = 5  # on a site of three or four pages, the fault must be on every page
_DETAILS_SHOWN = 3


def merged(site: Site, defects: Iterable[Defect]) -> Iterator[Defect]:
    """A template's fault is reported at its shallowest page, with all its pages as referrers."""
    by_detail: dict[str, tuple[Defect, dict[str, str]]] = {}
    for defect in defects:
        if defect.detail not in by_detail:
            by_detail[defect.detail] = defect, {}
        by_detail[defect.detail][1][defect.url] = ""

    own: defaultdict[str, list[Defect]] = defaultdict(list)
    for defect, pages in by_detail.values():
        if len(pages) >= min(_TEMPLATE_PAGES, max(3, len(site.content))):
            first = shallowest_first(map(site.by_url.__getitem__, pages))[0]
            detail = f"on {len(pages):,} pages: {defect.detail}"
            yield Defect(first.url, detail, pages, defect.related)
        else:
            for url in pages:
                own[url].append(defect)

    for url, faults in own.items():
        details = [fault.detail for fault in faults[:_DETAILS_SHOWN]]
        if more := len(faults[_DETAILS_SHOWN:]):
            details.append(f"and {more:,} more")
        related = dict.fromkeys(other for fault in faults for other in fault.related)
        yield Defect(url, "; ".join(details), related=list(related))
