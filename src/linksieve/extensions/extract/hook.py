"""The part of field extraction that runs where a page is parsed. Workers import only this part."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from linksieve.core.fetch.hooks import Exchange, PageHook, Proceed
from linksieve.core.fetch.response import HttpRequest
from linksieve.core.fetch.task import FetchTask
from linksieve.core.parse import directives
from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.records import FoundLink, Links, PageProblem, links_were_left
from linksieve.core.rules.verdicts import SELECTED, LinkAnnotation
from linksieve.extensions.extract.fields import ItemSpec
from linksieve.extensions.extract.queries import FieldPage

NAME = "extract"  # of the extension, and as the source of its problems

_ACCEPT_JSON = {"Accept": "application/json, */*;q=0.8"}  # some APIs show a browser HTML


class WantedFields(NamedTuple):
    fingerprint: str
    url: str  # as the graph has it


class FieldHook(PageHook):
    def __init__(self, specs: Mapping[str, ItemSpec], *, may_set_accept: bool) -> None:
        self._specs = specs
        self._may_set_accept = may_set_accept

    async def handle(self, task: FetchTask, request: HttpRequest, proceed: Proceed) -> Exchange:
        if not (wanted := task.contexts.get(WantedFields)):
            return await proceed()
        spec = self._specs[wanted.fingerprint]
        if spec.reads_json and self._may_set_accept:
            request.headers = {**_ACCEPT_JSON, **request.headers}
        exchange = await proceed()
        if page := exchange.page:
            language = exchange.response.header("content-language")
            found = spec.extract(FieldPage(page.tree, wanted.url, language))
            facts = exchange.result.facts
            facts.items += map(json.dumps, found.items)
            facts.problems += (PageProblem(NAME, message) for message in found.problems)
            if found.links:
                _add_links(facts, found.links, page.max_links)
        return exchange


def _add_links(facts: PageFacts, selected: Sequence[str], max_links: int) -> None:
    """What the page says of a link, such as that it acts or is nofollow, holds for these too."""
    known = {link.url: link for link in facts.links if link.kind == "a"}
    said = LinkAnnotation(nofollow=True) if directives.says(facts.robots, "nofollow") else None
    links = (known.get(url, FoundLink(url, annotation=said)) for url in selected[:max_links])
    facts.links = Links.of([*facts.links, *(link._replace(kind=SELECTED) for link in links)])
    if len(selected) > max_links:
        facts.problems.append(links_were_left(max_links))
