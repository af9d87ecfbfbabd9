"""Checking links: asking for the status of what the crawl itself does not request."""

from collections import defaultdict, deque

from linksieve import urls
from linksieve.engine.coordinator import Coordinator
from linksieve.engine.plan import Plan
from linksieve.fetch.task import FetchTask
from linksieve.frontier.queues import DomainQueue
from linksieve.frontier.state import CrawlState
from linksieve.rules.verdicts import REQUESTED, Step
from linksieve.store.records import PageFacts
from linksieve.store.writer import Writer

# Later steps than these are robots.txt, the address guard and a plugin's veto, which all hold.
_UNFOLLOWED = f"""
    SELECT url FROM verdicts JOIN tasks ON id = task
    WHERE state = 'skipped' AND step < {Step.TURN} AND node = task
    UNION SELECT url FROM assets WHERE source IN (SELECT task FROM visited)
    UNION SELECT canonical_url FROM urls WHERE canonical_url != url
    UNION SELECT location FROM probes WHERE location IS NOT NULL
"""


class Prober:
    def __init__(
        self, plan: Plan, coordinator: Coordinator, state: CrawlState, writer: Writer
    ) -> None:
        self._plan = plan
        self._coordinator = coordinator
        self._state = state
        self._writer = writer
        # Every URL probed or being probed, and where it redirects, as its Location spells that.
        self._locations: dict[str, str | None] = {}

    async def probe_all(self) -> None:
        self._coordinator.commit()
        self._locations = dict(self._writer.rows("SELECT url, location FROM probes"))
        by_queue: defaultdict[DomainQueue, deque[str]] = defaultdict(deque)
        for (url,) in self._writer.rows(_UNFOLLOWED):
            if self._is_due(url):
                by_queue[self._coordinator.frontier.queue(urls.origin_of(url))].append(url)

        async def work_off(waiting: deque[str]) -> None:
            while waiting:
                if self._is_due(url := waiting.popleft()):  # a redirect may have led there since
                    record = self._state.table.by_key.get(url)
                    await self._follow(self._state.table.spelling(record) if record else url)

        for queue, waiting in by_queue.items():
            for _ in range(min(queue.max_in_flight, len(waiting))):
                self._coordinator.dispatcher.spawn(work_off(waiting))

    def _is_due(self, url: str) -> bool:
        if url in self._locations:
            return False
        record = self._state.table.by_key.get(url)
        verdict = record and self._state.table.node(record).verdict
        if verdict and (verdict.state in REQUESTED or verdict.reason == "plugin"):
            return False
        refusals = self._plan.sieve.ruling(url).refusals
        return not any(refused.step in (Step.TRAP, Step.URL_RULE) for refused in refusals)

    async def _follow(self, spelled: str) -> None:
        """Probe a URL and each hop of its redirects. A cycle gets a second round."""
        second_round: set[str] = set()
        has_gone_round = False
        for _ in range(self._plan.settings.max_redirects + 1):
            url = urls.identity(spelled)
            if not has_gone_round and (second_round := self._cycle_through(url)):
                has_gone_round = True  # a cookie check answers differently this time
            if url in second_round:
                second_round.remove(url)
            elif not self._is_due(url):
                return
            self._locations[url] = None
            location = self._locations[url] = await self._probe(spelled)
            if location is None:
                return
            spelled = location
        if self._is_due(url := urls.identity(spelled)):
            self._writer.add_probe(url, PageFacts("skipped", detail="over max_redirects"), None)

    def _cycle_through(self, start: str) -> set[str]:
        passed: set[str] = set()
        url = start
        while url not in passed and (location := self._locations.get(url)):
            passed.add(url)
            url = urls.identity(location)
        return passed if url == start else set()

    async def _probe(self, spelled: str) -> str | None:
        """Record one URL's answer, and give the URL that it redirects to."""
        url = urls.identity(spelled)
        if refused := await self._coordinator.origins.forbids(spelled):
            # A host that does not even answer for robots.txt is as broken as its links.
            origin = self._state.policy.origins[urls.origin_of(url)]
            is_dead = refused.state == "queued" and not origin.answered
            facts = PageFacts("failed" if is_dead else "skipped", detail=refused.detail)
            self._writer.add_probe(url, facts, None)
            return None
        result = await self._coordinator.dispatcher.ask(FetchTask(spelled, "probe"))
        if result.facts.state == "not_html":
            result.facts.detail = None
        self._writer.add_probe(
            url, result.facts, result.location and urls.identity(result.location)
        )
        return result.location
