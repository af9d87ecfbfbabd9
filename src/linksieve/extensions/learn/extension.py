"""`learn_rules`: the learner joins a crawl, and keeps its rules in the crawl file."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Stop
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.record import FAR, UrlRecord
from linksieve.core.parse.records import Links
from linksieve.core.rules.verdicts import LEARNED, Step, Verdict, hold, refusal
from linksieve.core.store import answers
from linksieve.core.store.writer import Writer
from linksieve.extensions.learn.candidates import Candidate
from linksieve.extensions.learn.learner import LearnedRule, Learner, Turn
from linksieve.extensions.learn.stored import read_evidence

_NAME = "learn"
_WAITS = hold(LEARNED, "it waits for the answers to URLs like it")


class Learning(Extension):
    def outdate(self, plan: Plan, writer: Writer) -> None:
        # A run without the setting has requested what the stored rules refused.
        if "learn_rules" in plan.changed:
            writer.forget_extension_state(_NAME)

    async def opened(self) -> None:
        writer = self.crawl.store
        self._saved = writer.extension_state(_NAME)
        stored = (LearnedRule(**json.loads(value)) for value in self._saved.values())
        graph = self.crawl.published or writer  # a draft's graph begins anew
        self._learner = learner = Learner(read_evidence(graph), stored)
        by_detail = {rule.detail: rule for rule in learner.rules.values()}
        for url, detail in answers.learned_refusals(graph):
            if rule := by_detail.get(detail):  # an unfinished update may have withdrawn it
                learner.refused[learner.evidence.pages[url]] = rule

    def rank(self, record: UrlRecord) -> int:
        return self._learner.rank(self._candidate(record))

    def refusal(self, record: UrlRecord) -> Verdict | None:
        is_exempt = record.variant or record.ruling_by(self.crawl.plan.sieve).is_asked_for
        decision = self._learner.decide(self._candidate(record), may_refuse=not is_exempt)
        if isinstance(decision, Turn):
            return _WAITS if decision is Turn.WAIT else None
        if decision.detail not in self._saved:
            self._save()  # a refusal is never committed without its rule
        return refusal(Step.FETCH, LEARNED, decision.detail)

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        answer = answers.PageAnswer.of(result.facts, has_spider=self.crawl.plan.links_are_chosen)
        links = self._linked(result.facts.links)
        self._reopen(self._learner.record(self._candidate(record), answer, links))
        if len(self._learner.rules) < len(self._saved):
            self._save()

    async def committed(self) -> None:
        self._save()

    async def drained(self) -> None:
        self._reopen(self._learner.stop_waiting())

    async def closed(self, stop: Stop) -> None:
        self._save()

    def _candidate(self, record: UrlRecord) -> Candidate:
        return self._learner.evidence.add_url(record.url, is_seed=record.level == 0)

    def _linked(self, links: Links) -> Iterator[Candidate]:
        crawl, known = self.crawl, self._learner.evidence.pages.get
        for url, kind, said in zip(links.urls, links.kinds, links.annotations, strict=True):
            if page := known(url):
                yield page
                continue
            meant = crawl.plan.sieve.meant_by(url, kind)
            target = crawl.look_up(meant, said.variant if said else "")
            if target and target.level < FAR:
                yield self._candidate(target)

    def _reopen(self, pages: Iterable[Candidate]) -> None:
        for page in pages:
            if (record := self.crawl.look_up(page.url)) and record.verdict.reason == LEARNED:
                self.crawl.reopen(record)

    def _save(self) -> None:
        rules = {rule.detail: json.dumps(asdict(rule)) for rule in self._learner.rules.values()}
        if rules != self._saved:
            self._saved = rules
            self.crawl.store.forget_extension_state(_NAME)
            for detail, value in rules.items():
                self.crawl.store.set_extension_state(_NAME, detail, value)
