"""Redirect cycles. One is followed once more, as a cookie check needs, and is then a loop."""

from collections.abc import Callable
from typing import NamedTuple

from linksieve.core.frontier.record import UrlRecord
from linksieve.core.frontier.table import UrlTable
from linksieve.core.rules.verdicts import REDIRECT, Step, Verdict
from linksieve.core.store.reader import Reader

LOOP = Verdict(Step.FETCH + 1, "redirect", "trap", "a redirect loop")
_AGAIN = "+again"  # ends the variant of a second request for a URL on a cycle


class Hop(NamedTuple):
    location: UrlRecord
    target: UrlRecord  # after rewriting


class Repeat(NamedTuple):
    task: UrlRecord
    first_round: UrlRecord  # the task that it repeats
    source: UrlRecord


class RedirectCycles:
    def __init__(
        self,
        table: UrlTable,
        facts: Reader,
        rewrite: Callable[[UrlRecord, str], UrlRecord | Verdict],
    ) -> None:
        self._table = table
        self._facts = facts
        self._rewrite = rewrite

    def second_round(self, page: UrlRecord, hop: Hop) -> Repeat | None:
        """The request that a page's redirect calls for again, if it is on a cycle.

        The second round starts at the URL that was found first, whichever hop closed the cycle.
        """
        table, target = self._table, hop.target
        is_first_round = not page.variant.endswith(_AGAIN)
        first = page if is_first_round else table.find(page.url, page.variant.removesuffix(_AGAIN))
        if not (cycle := self._cycle(first, hop if is_first_round else self._hop(first))):
            return None
        head = min(cycle, key=lambda record: record.id)
        if is_first_round:
            target, page = head, head
        elif target is head:
            # Every hop is marked, since which was found first depends on the order of requests.
            for each in cycle:
                if (
                    again := table.find(each.url, each.variant + _AGAIN)
                ).verdict.state == "redirect":
                    table.set_verdict(again, LOOP)
            return None
        elif target not in cycle:
            return None
        again = table.find(target.url, target.variant + _AGAIN, send_as=cycle[target].request_url)
        return Repeat(again, target, page)

    def _cycle(self, start: UrlRecord, hop: Hop | None) -> dict[UrlRecord, UrlRecord]:
        """Each task on the cycle through `start`, with the Location that leads to it."""
        cycle: dict[UrlRecord, UrlRecord] = {}
        while hop and hop.target not in cycle:
            cycle[hop.target] = hop.location
            if hop.target is start:
                return cycle
            hop = self._hop(hop.target)
        return {}

    def _hop(self, page: UrlRecord) -> Hop | None:
        if page.verdict.state != "redirect":
            return None
        links = self._facts.links_of(page.id)
        for task, kind in zip(links.targets, links.kinds, strict=True):
            if kind == REDIRECT:
                found = self._table.get(task)
                if isinstance(target := self._rewrite(found, kind), UrlRecord):
                    return Hop(found, target)
        return None
