"""Learned rules in a running crawl."""

import asyncio
from collections.abc import Iterator
from itertools import filterfalse, islice

from linksieve.core.engine.context import CrawlContext
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.record import FAR, UrlRecord
from linksieve.core.parse.records import Links
from linksieve.core.rules.verdicts import LEARNED, Step, Verdict, hold, refusal
from linksieve.core.store import answers
from linksieve.core.store.answers import AdmittedUrl
from linksieve.extensions.learn import STATE
from linksieve.extensions.learn.groups import Group
from linksieve.extensions.learn.learner import Turn
from linksieve.extensions.learn.stored import locator, new_learner, replay

_WAITS = hold(LEARNED, "it waits for the answers to URLs like it")
_QUEUED_AT_ONCE = 20_000
_WAITING_FOR_AN_ANSWER = 20


class Learning:
    def __init__(self, crawl: CrawlContext) -> None:
        self._crawl = crawl
        self._graph = crawl.published or crawl.store  # a draft's graph begins anew
        self._learner = new_learner(self._graph, is_bold=bool(crawl.plan.settings.learn_rules))
        self._reviewed_at = 0
        self._waiting = self._answers = 0  # since the waiting URLs were last queued

    async def catch_up(self) -> None:
        """Learn from the pages that the file has."""
        self._crawl.flush()
        for _ in replay(self._graph, self._learner):
            await asyncio.sleep(0)  # the requests in flight go on
        self._learner.keep_refusing(answers.kept_back(self._graph, "skipped"))
        self._learner.evidence.locate = self._crawl.task

    def rank(self, record: UrlRecord) -> int:
        return self._learner.rank(record)

    def refusal(self, record: UrlRecord) -> Verdict | None:
        if record.variant or record.ruling_by(self._crawl.plan.sieve).is_asked_for:
            return None
        is_early = record.rank < self.rank(record)  # it was queued before learning began
        decision = Turn.WAIT if is_early else self._learner.decide(record)
        if isinstance(decision, Turn):
            self._waiting += decision is Turn.WAIT
            return _WAITS if decision is Turn.WAIT else None
        return refusal(Step.FETCH, LEARNED, self._rule_of(decision))

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        self._answers += 1
        answer = answers.PageAnswer.of(result.facts, has_spider=self._crawl.plan.links_are_chosen)
        found = list(self._linked(result.facts.links))
        labels = ((target.id, text, rel) for target, text, rel in found)
        self._learner.record(record, answer, [target for target, _, _ in found], lambda: labels)

    def committed(self) -> None:
        """Ask again about the URLs that wait, but not so often that it would slow the crawl."""
        if self._waiting and self._answers * _WAITING_FOR_AN_ANSWER >= self._waiting:
            self._queue_waiting()

    def drained(self) -> None:
        """Queue what waited, or else what the evidence no longer refuses."""
        crawl, learner = self._crawl, self._learner
        learner.stop_waiting()
        if self._queue_waiting() or self._reviewed_at == learner.news:
            return
        learner.evidence.locate = locator(crawl.store)  # or the crawl's cache would fill
        refused = answers.kept_back(crawl.store, "skipped")
        if self._queue(filterfalse(learner.objection, refused)) < _QUEUED_AT_ONCE:
            self._reviewed_at = learner.news
        learner.evidence.locate = crawl.task

    def _queue_waiting(self) -> int:
        self._crawl.flush()
        self._waiting = self._answers = 0
        return self._queue(answers.kept_back(self._crawl.store, "queued"))

    def _queue(self, pages: Iterator[AdmittedUrl]) -> int:
        for page in (some := list(islice(pages, _QUEUED_AT_ONCE))):
            self._crawl.reopen(self._crawl.task(page.id))
        return len(some)

    def _rule_of(self, group: Group) -> str:
        """It keeps the wording that it first had, so that its URLs are counted together."""
        store, label = self._crawl.store, group.label
        if (rule := store.extension_value(STATE, label)) is None:
            rule = f"{label}, after {group.evidence}"
            store.set_extension_state(STATE, label, rule)
        return rule

    def _linked(self, links: Links) -> Iterator[tuple[UrlRecord, str, str]]:
        crawl, sieve = self._crawl, self._crawl.plan.sieve
        for url, kind, text, rel, said in links:
            variant = said.variant if said else ""
            target = None if sieve.rewrites else crawl.look_up(url, variant)
            target = target or crawl.look_up(sieve.meant_by(url, kind), variant)
            if target and target.level < FAR:
                yield target, text, rel
