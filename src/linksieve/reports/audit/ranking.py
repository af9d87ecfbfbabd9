"""The order of findings: by their harm, and by how much of the site they touch."""

import math
from collections.abc import Mapping

from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.site import Site

# With the root of the share, a warning on every page equals an error on one page in 11, and a
# notice on every page equals an error on one in 1,100.
_HARM = {"error": 10.0, "warning": 3.0, "notice": 0.3}
_UNLISTING_HARM = 1000.0


def ranked(site: Site, defects: Mapping[str, list[Defect]]) -> dict[str, list[Defect]]:
    """The kinds that have findings. Within a kind, the one on the most pages comes first."""
    order = sorted(filter(defects.get, defects), key=lambda k: _weight(site, CHECKS[k], defects[k]))
    return {kind: _widest_first(CHECKS[kind], defects[kind]) for kind in order}


def _weight(site: Site, check: Check, defects: list[Defect]) -> tuple[bool, float]:
    """Lower for what comes first."""
    pages = {url for defect in defects for url in check.pages_with(defect)}
    share = min(1.0, len(pages) / max(1, len(site.fetched)))
    harm = _UNLISTING_HARM if check.unlists else _HARM[check.severity]
    return not (check.kind == "noindex" and "noindex" in site.closed_by), -harm * math.sqrt(share)


def _widest_first(check: Check, defects: list[Defect]) -> list[Defect]:
    return sorted(defects, key=lambda d: (-sum(1 for _ in check.pages_with(d)), d.url, d.detail))
