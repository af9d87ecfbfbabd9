"""Checking the status of the links and assets that the crawl itself does not request."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.redirects import follow_redirects
from linksieve.core.fetch.response import HttpResponse
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier import health
from linksieve.core.frontier.health import Diagnosis
from linksieve.core.parse import assets, references
from linksieve.core.parse.resolver import Resolver
from linksieve.core.rules.actions import ACTION
from linksieve.core.rules.challenges import challenge_in
from linksieve.core.rules.verdicts import REQUESTED, Step, Verdict
from linksieve.core.store import probes
from linksieve.core.store.records import Probe
from linksieve.core.store.writer import Writer
from linksieve.extensions.action_watch import ActionWatch

_SHEET = "style sheet"  # the source of its problems
# What a browser sends for each kind of asset. Some servers answer 404 or 406 to anything else.
_ACCEPT = {
    "link": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    **dict.fromkeys(("image", "preview"), "image/avif,image/webp,image/svg+xml,image/*,*/*;q=0.8"),
    "style": "text/css,*/*;q=0.1",
}


class _Hop(NamedTuple):
    location: str | None


class LinkChecks(Extension):
    def __init__(self, actions: ActionWatch) -> None:
        self._actions = actions

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if not plan.settings.check_links:  # nothing would ever bring them up to date
            probes.forget_all_probes(writer)
        probes.outdate_probes(writer, None if plan.begins_update else "skipped")
        if plan.settings.retry_failed or (plan.meta.credentials and not plan.stored.credentials):
            probes.outdate_probes(writer, "failed")

    async def after_pages(self) -> None:
        if self.crawl.plan.settings.check_links:
            self.crawl.spawn(self._check_all())

    async def _check_all(self) -> None:
        crawl = self.crawl
        crawl.commit()
        self._stored = probes.stored_probes(crawl.store)
        self._is_upgraded = probes.all_pages_upgrade(crawl.store)
        # Every URL probed or being probed, and the Location that it redirects to, if any.
        self._locations = {url: p.location for url, p in self._stored.items() if not p.outdated}
        await self._check(probes.unrequested_urls(crawl.store))
        while await self._check(probes.assets_of_sheets(crawl.store)):
            pass  # those may have been sheets that import others
        probes.forget_probes(crawl.store, self._stored.keys() - self._locations.keys())

    async def _check(self, found: Iterable[tuple[str, str]]) -> bool:
        """Probe each URL with the Accept header for its kind. False if none needed a probe."""
        crawl = self.crawl
        by_domain: defaultdict[str, deque[tuple[str, str]]] = defaultdict(deque)
        for url, kind in found:
            if self._is_due(url):
                by_domain[crawl.host(url).domain].append((url, kind))
        checks = [
            crawl.spawn(self._check_each(waiting))
            for waiting in by_domain.values()
            for _ in range(min(crawl.host(waiting[0][0]).max_in_flight, len(waiting)))
        ]
        await asyncio.gather(*checks)
        return bool(checks)

    async def _check_each(self, waiting: deque[tuple[str, str]]) -> None:
        while waiting:
            url, kind = waiting.popleft()
            if self._is_due(url):  # a redirect may have led there since
                record = self.crawl.look_up(url)
                await self._follow(record.request_url if record else url, _ACCEPT.get(kind, "*/*"))

    def _is_due(self, url: str) -> bool:
        if url in self._locations:
            return False
        record = self.crawl.look_up(url)
        verdict = record and self.crawl.node(record).verdict
        if verdict and (verdict.state in REQUESTED or verdict.reason in ("plugin", ACTION)):
            return False
        return not self.crawl.plan.sieve.ruling(url).bar_to_link_check

    async def _follow(self, request_url: str, accept: str) -> None:
        """Probe a URL and each hop of its redirects. A redirect loop is followed twice."""
        second_round: set[str] = set()
        has_gone_round = False

        async def probe(request_url: str) -> _Hop:
            nonlocal second_round, has_gone_round
            url = urls.identity(request_url)
            if not has_gone_round and (second_round := self._cycle_through(url)):
                has_gone_round = True  # a cookie check answers differently this time
            if url not in second_round and not self._is_due(url):
                return _Hop(None)
            second_round.discard(url)
            self._locations[url] = None
            self._locations[url] = await self._probe(request_url, accept)
            return _Hop(self._locations[url])

        _, last = await follow_redirects(request_url, probe, self.crawl.plan.settings.max_redirects)
        if last.location and self._is_due(url := urls.identity(last.location)):
            self._locations[url] = None
            probes.add_probe(self.crawl.store, Probe(url, "skipped", detail="over max_redirects"))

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
        for _ in range(health.MOST_OUTAGES + 1):
            result = await self._ask(request_url, accept)
            if isinstance(result, Verdict):
                return self._record_refusal(url, result)
            response = result.response or HttpResponse()
            challenge = challenge_in(response.status, response.headers)
            is_suspect = health.may_be_outage(result.facts) and not challenge
            diagnosis = await self.crawl.diagnose(request_url) if is_suspect else None
            if diagnosis not in (Diagnosis.HOST_DOWN, Diagnosis.RECOVERED):
                break
        assert isinstance(result, FetchResult)
        facts, location = result.facts, result.location and self.crawl.redacted(result.location)
        detail = None if facts.state == "not_html" else facts.detail
        probe = Probe(url, facts.state, facts.status, location and urls.identity(location), detail)
        probe = probe._replace(size=_declared_size(response), wall=challenge)
        if health.got_no_answer(facts) and not challenge:
            # If an outage may be the cause, the next run asks once more.
            is_doubtful = diagnosis is not Diagnosis.OWN_FAULT and url not in self._stored
            return self._record_failure(probe, asks_again=is_doubtful)
        is_sheet = response.ok and response.media_type == "text/css"
        if is_sheet and not self.crawl.plan.sieve.is_outside(url):
            probe = probe._replace(outdated=not await self._read_style_sheet(request_url))
            self.crawl.leave_for_next_run(probe.outdated)
        probes.add_probe(self.crawl.store, probe)
        return location

    async def _ask(self, request_url: str, accept: str) -> FetchResult | Verdict:
        """A link to one of the site's own pages may act, and a link to a file does not."""
        crawl = self.crawl
        ask = partial(crawl.request, FetchTask(request_url, "probe", accept=accept))
        record = crawl.look_up(urls.identity(request_url))
        is_file = record and record.verdict.step == Step.EXTENSION
        if record and not (is_file or crawl.plan.sieve.is_outside(record.url)):
            return await self._actions.probe(record, ask)
        return await ask()

    async def _read_style_sheet(self, request_url: str) -> bool:
        """Store what it loads. False if it got no answer."""
        crawl, url = self.crawl, urls.identity(request_url)
        settings = crawl.plan.settings
        task = FetchTask(request_url, "file", max_size=settings.max_body, accept=_ACCEPT["style"])
        result = await crawl.request(task)
        if isinstance(result, Verdict) or health.got_no_answer(result.facts):
            return False
        crawl.store.forget_problems(_SHEET, url)
        if result.facts.reason == "limit":
            crawl.store.add_problem(url, _SHEET, "it was read only as far as max_body")
        found = await asyncio.to_thread(assets.of_style_sheet, result.body)
        kinds = references.resolved(found, Resolver(request_url, "utf-8").resolve, len(found))
        loaded = urls.upgraded if self._is_upgraded else str
        kinds = {crawl.redacted(loaded(asset)): kind for asset, kind in kinds.items()}
        probes.set_sheet_assets(crawl.store, url, kinds)
        return True

    def _record_refusal(self, url: str, refused: Verdict) -> str | None:
        host = self.crawl.host(url)
        if refused.state == "skipped" or (refused.reason == "robots" and not host.has_failed):
            probes.add_probe(self.crawl.store, Probe(url, "skipped", detail=refused.detail))
            return None
        # Links to a host that has never answered are broken. If it went down, they are unchecked.
        is_dead = refused.reason != "retry-after" and not host.has_answered
        probe = Probe(url, "failed" if is_dead else "skipped", detail=refused.detail)
        probe = probe._replace(wall=None if is_dead else refused.detail)
        return self._record_failure(probe, asks_again=True)

    def _record_failure(self, probe: Probe, *, asks_again: bool) -> str | None:
        """A temporary failure does not overwrite the answer that an earlier run stored."""
        old = self._stored.get(probe.url)
        if old and old.status and not health.is_unanswered(old.state, "status", old.status):
            probe, asks_again = old, True
        probes.add_probe(self.crawl.store, probe._replace(outdated=asks_again))
        self.crawl.leave_for_next_run(asks_again)
        return probe.location


def _declared_size(response: HttpResponse) -> int | None:
    length = response.header("content-length") or ""
    return int(length) if length.isdecimal() and len(length) < 19 else None
