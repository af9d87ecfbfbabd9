"""The part of field extraction that runs where a page is parsed. Workers import only this part."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from linksieve.core.fetch.hooks import Exchange, PageHook, Proceed
from linksieve.core.fetch.response import HttpRequest
from linksieve.core.fetch.task import FetchTask
from linksieve.core.parse.records import PageProblem
from linksieve.extensions.extract.fields import ItemSpec

NAME = "extract"  # of the extension, and as the source of its problems


class WantedFields(NamedTuple):
    fingerprint: str
    url: str  # as the graph has it


class FieldHook(PageHook):
    def __init__(self, specs: Mapping[str, ItemSpec]) -> None:
        self._specs = specs

    async def handle(self, task: FetchTask, request: HttpRequest, proceed: Proceed) -> Exchange:
        exchange = await proceed()
        if exchange.page and (wanted := task.contexts.get(WantedFields)):
            found = self._specs[wanted.fingerprint].extract(exchange.page.tree, wanted.url)
            facts = exchange.result.facts
            facts.items += map(json.dumps, found.items)
            facts.problems += (PageProblem(NAME, message) for message in found.problems)
        return exchange
