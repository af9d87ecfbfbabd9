"""Checking links: asking for the status of what the crawl itself does not request."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import partial

from linksieve.core import urls
from linksieve.core.engine.action_watch import ActionWatch
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.fetch.response import HttpResponse
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.health import Diagnosis, got_no_answer, is_unanswered, may_be_outage
from linksieve.core.frontier.queues import DomainQueue
from linksieve.core.parse import assets, references
from linksieve.core.parse.resolver import Resolver
from linksieve.core.rules.actions import ACTION
from linksieve.core.rules.challenges import challenge_in
from linksieve.core.rules.verdicts import REQUESTED, Step, Verdict
from linksieve.core.store import probes
from linksieve.core.store.records import Probe
from linksieve.core.store.writer import Writer

_NEVER_CHECKED = (Step.LINK, Step.TRAP, Step.URL_RULE)
_SHEET = "style sheet"  # the source of its problems
_MOST_OUTAGES = 3  # that one link waits out in a run
# What a browser sends for each kind of asset. Some servers answer 404 or 406 to anything else.
_ACCEPT = {
    "link": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    **dict.fromkeys(("image", "preview"), "image/avif,image/webp,image/svg+xml,image/*,*/*;q=0.8"),
    "style": "text/css,*/*;q=0.1",
}


class LinkChecks(Extension):
    def __init__(self, actions: ActionWatch) -> None:
        self._actions = actions

    def outdate(self, plan: Plan, writer: Writer) -> None:
        probes.outdate_probes(writer, None if plan.begins_update else "skipped")
        if plan.settings.retry_failed or (plan.meta.credentials and not plan.stored.credentials):
            probes.outdate_probes(writer, "failed")

    async def after_pages(self) -> None:
        if self.crawl.plan.settings.check_links:
            self.crawl.dispatcher.spawn(self._check_all())

    async def _check_all(self) -> None:
        crawl = self.crawl
        crawl.commit()
        self._stored = probes.stored_probes(crawl.writer)
        # Every URL probed or being probed, and where it redirects, as its Location spells that.
        self._locations = {url: p.location for url, p in self._stored.items() if not p.outdated}
        await self._check(probes.unrequested_urls(crawl.writer))
        while await self._check(probes.assets_of_sheets(crawl.writer)):
            pass  # those may have been sheets that import others
        probes.forget_probes(crawl.writer, self._stored.keys() - self._locations.keys())

    async def _check(self, found: Iterable[tuple[str, str]]) -> bool:
        """Probe each URL as its kind of asset. False if none was due."""
        crawl = self.crawl
        by_queue: defaultdict[DomainQueue, deque[tuple[str, str]]] = defaultdict(deque)
        for url, kind in found:
            if self._is_due(url):
                by_queue[crawl.frontier.queue(urls.origin_of(url))].append((url, kind))
        await asyncio.gather(
            *(
                crawl.dispatcher.spawn(self._check_each(waiting))
                for queue, waiting in by_queue.items()
                for _ in range(min(queue.max_in_flight, len(waiting)))
            )
        )
        return bool(by_queue)

    async def _check_each(self, waiting: deque[tuple[str, str]]) -> None:
        table = self.crawl.state.table
        while waiting:
            url, kind = waiting.popleft()
            if self._is_due(url):  # a redirect may have led there since
                record = table.lookup(url)
                request_url = record.request_url if record else url
                await self._follow(request_url, _ACCEPT.get(kind, "*/*"))

    def _is_due(self, url: str) -> bool:
        if url in self._locations:
            return False
        table = self.crawl.state.table
        record = table.lookup(url)
        verdict = record and table.node(record).verdict
        if verdict and (verdict.state in REQUESTED or verdict.reason in ("plugin", ACTION)):
            return False
        refusals = self.crawl.plan.sieve.ruling(url).refusals
        return not any(refused.step in _NEVER_CHECKED for refused in refusals)

    async def _follow(self, request_url: str, accept: str) -> None:
        """Probe a URL and each hop of its redirects. A cycle gets a second round."""
        second_round: set[str] = set()
        has_gone_round = False
        for _ in range(self.crawl.plan.settings.max_redirects + 1):
            url = urls.identity(request_url)
            if not has_gone_round and (second_round := self._cycle_through(url)):
                has_gone_round = True  # a cookie check answers differently this time
            if url in second_round:
                second_round.remove(url)
            elif not self._is_due(url):
                return
            self._locations[url] = None
            location = self._locations[url] = await self._probe(request_url, accept)
            if location is None:
                return
            request_url = location
        if self._is_due(url := urls.identity(request_url)):
            self._locations[url] = None
            probes.add_probe(self.crawl.writer, Probe(url, "skipped", detail="over max_redirects"))

    def _cycle_through(self, start: str) -> set[str]:
        passed: set[str] = set()
        url = start
        while url not in passed and (location := self._locations.get(url)):
            passed.add(url)
            url = urls.identity(location)
        return passed if url == start else set()

    async def _probe(self, request_url: str, accept: str) -> str | None:
        """Record one URL's answer, and give the URL that it redirects to."""
        url, diagnosis = urls.identity(request_url), None
        for _ in range(_MOST_OUTAGES + 1):
            if refused := await self.crawl.hosts.forbids(request_url):
                return self._record_refusal(url, refused)
            result = await self._ask(request_url, accept)
            if isinstance(result, Verdict):
                return self._record_refusal(url, result)
            response = result.response or HttpResponse()
            challenge = challenge_in(response.status, response.headers)
            diagnosis = None if challenge else await self._diagnosis(request_url, result)
            if diagnosis not in (Diagnosis.HOST_DOWN, Diagnosis.RECOVERED):
                break
        assert isinstance(result, FetchResult)
        facts, location = result.facts, result.location and self.crawl.redacted(result.location)
        detail = None if facts.state == "not_html" else facts.detail
        probe = Probe(url, facts.state, facts.status, location and urls.identity(location), detail)
        probe = probe._replace(size=_declared_size(response), wall=challenge)
        if got_no_answer(facts) and not challenge:
            # One more run settles a doubt.
            is_doubtful = diagnosis is not Diagnosis.OWN_FAULT and url not in self._stored
            return self._record_failure(probe, asks_again=is_doubtful)
        if (
            response.ok
            and response.media_type == "text/css"
            and not self.crawl.plan.sieve.is_outside(url)
        ):
            probe = probe._replace(outdated=not await self._read_style_sheet(request_url))
            self.crawl.plan.meta.unanswered += probe.outdated
        probes.add_probe(self.crawl.writer, probe)
        return location

    async def _ask(self, request_url: str, accept: str) -> FetchResult | Verdict:
        """A link to one of the site's own pages may act, and a link to a file does not."""
        crawl = self.crawl
        ask = partial(crawl.dispatcher.ask, FetchTask(request_url, "probe", accept=accept))
        record = crawl.state.table.lookup(urls.identity(request_url))
        if (
            record
            and record.verdict.step != Step.EXTENSION
            and not crawl.plan.sieve.is_outside(record.url)
        ):
            return await self._actions.probe(record, ask)
        return await ask()

    async def _read_style_sheet(self, request_url: str) -> bool:
        """Store what it loads. False if it got no answer."""
        crawl, url = self.crawl, urls.identity(request_url)
        settings = crawl.plan.settings
        task = FetchTask(request_url, "file", max_size=settings.max_body, accept=_ACCEPT["style"])
        result = await crawl.dispatcher.ask(task)
        if got_no_answer(result.facts):
            return False
        crawl.writer.forget_problems(_SHEET, url)
        if result.facts.reason == "limit":
            crawl.writer.add_problem(url, _SHEET, "it was read only as far as max_body")
        found = await asyncio.to_thread(assets.of_style_sheet, result.body)
        kinds = references.resolved(found, Resolver(request_url, "utf-8").resolve, len(found))
        kinds = {crawl.redacted(asset): kind for asset, kind in kinds.items()}
        probes.set_sheet_assets(crawl.writer, url, kinds)
        return True

    async def _diagnosis(self, url: str, result: FetchResult) -> Diagnosis | None:
        if not may_be_outage(result.facts):
            return None
        told: asyncio.Queue[Diagnosis] = asyncio.Queue()
        self.crawl.hosts.diagnose(url, told.put_nowait, at_once=True)
        return await told.get()

    def _record_refusal(self, url: str, refused: Verdict) -> str | None:
        origin = urls.origin_of(url)
        facts = self.crawl.hosts.policy.origins.get(origin)
        if refused.state == "skipped" or (
            refused.reason == "robots" and facts and not facts.reason
        ):
            probes.add_probe(self.crawl.writer, Probe(url, "skipped", detail=refused.detail))
            return None
        # A host that has never answered is as broken as its links. One that went down is not.
        is_dead = refused.reason != "retry-after" and not self.crawl.hosts.has_ever_answered(origin)
        probe = Probe(url, "failed" if is_dead else "skipped", detail=refused.detail)
        probe = probe._replace(wall=None if is_dead else refused.detail)
        return self._record_failure(probe, asks_again=True)

    def _record_failure(self, probe: Probe, *, asks_again: bool) -> str | None:
        """An earlier run's answer stands."""
        old = self._stored.get(probe.url)
        if old and old.status and not is_unanswered(old.state, "status", old.status):
            probe, asks_again = old, True
        probes.add_probe(self.crawl.writer, probe._replace(outdated=asks_again))
        self.crawl.plan.meta.unanswered += asks_again
        return probe.location


def _declared_size(response: HttpResponse) -> int | None:
    length = response.header("content-length") or ""
    return int(length) if length.isdecimal() and len(length) < 19 else None
