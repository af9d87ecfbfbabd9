"""Showing a parsed page to the plugins, and turning what they did into facts."""

import math
from typing import Any

from linksieve.core import urls
from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import FoundLink, Links, PageProblem
from linksieve.core.text import inert
from linksieve.extensions.plugins.base import NodePluginType, Pipeline, PluginRun

PAGE_STAGES = (NodePluginType.ON_HTML_PARSED, NodePluginType.ON_AFTER_SCAN)
_METADATA = ("title", "description", "h1", "canonical_url", "language", "robots")


async def show_page(pipeline: Pipeline, run: PluginRun, page: Page, facts: PageFacts) -> None:
    context = run.context
    context.html, context.html_tree, context.response_status = page.html, page.tree, facts.status
    context.extracted_links = list(dict.fromkeys(facts.links.urls))
    context.user_data["text_content"] = page.text
    context.metadata |= {n: value for n in _METADATA if (value := getattr(facts, n)) is not None}
    for stage in PAGE_STAGES:
        await pipeline.run(stage, run)

    context = run.context
    for name in _METADATA:
        if isinstance(value := context.metadata.get(name), str):
            del context.metadata[name]
            if value != getattr(facts, name):
                setattr(facts, name, inert(value))
    facts.links = _steered_links(run, page, facts.links)


def _steered_links(run: PluginRun, page: Page, found: Links) -> Links:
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
