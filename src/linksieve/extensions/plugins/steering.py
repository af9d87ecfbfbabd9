"""A page's links after the plugins have removed, added, reordered, forced or prioritized some."""

import math
from typing import Any

from linksieve.core import urls
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import FoundLink, Links, PageProblem
from linksieve.extensions.plugins.pipeline import PluginRun


def steered_links(run: PluginRun, page: Page, found: Links) -> Links:
    def by_identity(said: dict[str, Any]) -> dict[str, Any]:
        resolved = ((urls.resolve(href, page.base), value) for href, value in said.items())
        return {urls.identity(url): value for url, value in resolved if url}

    context, known = run.context, set(found.urls)
    kept = (to if to in known else urls.resolve(to, page.base) for to in context.extracted_links)
    places = {url: place for place, url in enumerate(dict.fromkeys(filter(None, kept)))}
    links = [*found, *(FoundLink(url, "plugin") for url in places if url not in known)]
    links.sort(key=lambda link: places.get(link.url, len(places)))
    priorities = by_identity(context.user_data.get("child_priorities") or {})
    decisions = by_identity(dict(context.user_data.get("explicit_scan_decisions") or {}))
    if not all(1 <= priority <= 10 for priority in priorities.values()):
        message = "child_priorities outside 1 to 10 were taken as 1 or 10"
        run.problems.append(PageProblem("plugin", message))

    steered = []
    for link in links:
        url = link.url
        changes: dict[str, Any] = {}
        decision = decisions.get(identity := urls.identity(url))
        if url not in places:
            changes |= {"refused": "plugin", "detail": f"removed by {run.removed_by.get(url)}"}
        elif decision is not None and not decision:
            changes |= {"refused": "plugin", "detail": "refused in explicit_scan_decisions"}
        elif decision:
            changes["forced"] = True
        if identity in priorities and not math.isnan(priorities[identity]):
            changes["priority"] = round(min(10, max(1, priorities[identity])))
        steered.append(link.annotated(**changes) if changes else link)
    return Links.of(steered)
