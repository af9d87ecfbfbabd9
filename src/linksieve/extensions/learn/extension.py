"""`learn_rules`: the learner joins a crawl, and keeps its rules in the crawl file."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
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
        writer = self.crawl.writer
        self._learner = learner = Learner(read_evidence(writer))
        self._saved = writer.extension_state(_NAME)
        for value in self._saved.values():
            learner.restore(LearnedRule(**json.loads(value)))
        by_detail = {rule.detail: rule for rule in learner.rules.values()}
        for url, detail in answers.learned_refusals(writer):
            if rule := by_detail.get(detail):  # an unfinished update may have withdrawn it
                learner.refused[learner.evidence.pages[url]] = rule

    def rank(self, record: UrlRecord) -> int:
        return self._learner.rank(self._candidate(record))

    def refusal(self, record: UrlRecord) -> Verdict | None:
        is_exempt = record.variant or self.crawl.state.ruling(record).is_asked_for
        decision = self._learner.decide(self._candidate(record), may_refuse=not is_exempt)
        if isinstance(decision, Turn):
            return _WAITS if decision is Turn.WAIT else None
        if decision.detail not in self._saved:
            self._save()  # a refusal is never committed without its rule
        return refusal(Step.TURN, LEARNED, decision.detail)

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        answer = answers.PageAnswer.of(result.facts, has_spider=bool(self.crawl.plan.meta.spider))
        links = self._linked(result.facts.links)
        self._reopen(self._learner.record(self._candidate(record), answer, links))
        if len(self._learner.rules) < len(self._saved):
            self._save()

    async def committed(self) -> None:
        self._save()

    async def drained(self) -> None:
        self._reopen(self._learner.stop_waiting())

    async def closed(self) -> None:
        self._save()

    def _candidate(self, record: UrlRecord) -> Candidate:
        return self._learner.evidence.add_url(record.url, is_seed=record.level == 0)

    def _linked(self, links: Links) -> Iterator[Candidate]:
        state, known = self.crawl.state, self._learner.evidence.pages.get
        for url, kind, said in zip(links.urls, links.kinds, links.annotations, strict=True):
            if page := known(url):
                yield page
                continue
            target = state.target(state.table.find(url, said.variant if said else ""), kind)
            if isinstance(target, UrlRecord) and target.level < FAR:
                yield self._candidate(target)

    def _reopen(self, pages: Iterable[Candidate]) -> None:
        state = self.crawl.state
        for page in pages:
            if (record := state.table.find(page.url)).verdict.reason == LEARNED:
                state.reopen(record)

    def _save(self) -> None:
        rules = {rule.detail: json.dumps(asdict(rule)) for rule in self._learner.rules.values()}
        if rules != self._saved:
            self._saved = rules
            self.crawl.writer.forget_extension_state(_NAME)
            for detail, value in rules.items():
                self.crawl.writer.set_extension_state(_NAME, detail, value)
