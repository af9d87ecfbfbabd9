"""Checking links: asking for the status of what the crawl itself does not request."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable

from linksieve import urls
from linksieve.engine.coordinator import Coordinator
from linksieve.engine.frontier import Lane
from linksieve.engine.plan import Plan
from linksieve.replay.ledger import Ledger
from linksieve.rules.verdicts import REQUESTED, Step
from linksieve.store.records import PageFacts
from linksieve.store.writer import Writer
from linksieve.visit.task import Task

# Later steps than these are robots.txt, the address guard and a plugin's veto, which all hold.
_UNFOLLOWED = f"""
    SELECT url FROM verdicts JOIN tasks ON id = task
    WHERE state = 'skipped' AND step < {Step.TURN} AND node = task
    UNION SELECT url FROM assets WHERE source IN (SELECT task FROM visited)
    UNION SELECT location FROM probes WHERE location IS NOT NULL
"""


class Prober:
    def __init__(
        self, plan: Plan, coordinator: Coordinator, ledger: Ledger, writer: Writer
    ) -> None:
        self._plan = plan
        self._coordinator = coordinator
        self._ledger = ledger
        self._writer = writer
        self._seen: set[str] = set()
        self._locations: list[str] = []

    async def probe_all(self) -> None:
        self._coordinator.commit()
        self._seen = {url for (url,) in self._writer.rows("SELECT url FROM probes")}
        self._locations = [url for (url,) in self._writer.rows(_UNFOLLOWED)]
        for _ in range(self._plan.settings.max_redirects + 1):
            due, self._locations = self._locations, []
            await self._probe_many(filter(self._is_due, due))
        for url in filter(self._is_due, self._locations):
            facts = PageFacts("failed", detail="over max_redirects in a row")
            self._writer.add_probe(url, facts, None)

    def _is_due(self, url: str) -> bool:
        if url in self._seen:
            return False
        self._seen.add(url)
        entry = self._ledger.entries.by_key.get(url)
        verdict = entry and self._ledger.entries.node(entry).verdict
        if verdict and (verdict.state in REQUESTED or verdict.reason == "plugin"):
            return False
        refusals = self._plan.sieve.ruling(url).refusals
        return not any(refused.step in (Step.TRAP, Step.URL_RULE) for refused in refusals)

    async def _probe_many(self, due: Iterable[str]) -> None:
        by_lane: defaultdict[Lane, deque[str]] = defaultdict(deque)
        for url in due:
            by_lane[self._coordinator.frontier.lane(urls.origin_of(url))].append(url)

        async def work_off(waiting: deque[str]) -> None:
            while waiting:
                await self._probe(waiting.popleft())

        await asyncio.gather(
            *(
                work_off(waiting)
                for lane, waiting in by_lane.items()
                for _ in range(min(lane.width, len(waiting)))
            )
        )

    async def _probe(self, url: str) -> None:
        if refused := await self._coordinator.origins.forbids(url):
            # A host that does not even answer for robots.txt is as broken as its links.
            origin = self._ledger.gates.origins[urls.origin_of(url)]
            is_dead = refused.state == "queued" and not origin.answered
            facts = PageFacts("failed" if is_dead else "skipped", detail=refused.detail)
            self._writer.add_probe(url, facts, None)
            return
        visit = await self._coordinator.dispatcher.ask(Task(url, "probe"))
        location = visit.location and urls.identity(visit.location)
        if visit.facts.state == "not_html":
            visit.facts.detail = None
        self._writer.add_probe(url, visit.facts, location)
        if location:
            self._locations.append(location)
