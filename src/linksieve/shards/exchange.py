"""What the supervisor does with a shard's messages: it stores them, or passes them to another."""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from linksieve.core.engine.coordinator import Coordinator
from linksieve.core.fetch.session import Entry
from linksieve.core.fetch.task import FetchTask
from linksieve.core.store.batches import Merger
from linksieve.core.workers.protocol import Done
from linksieve.shards.assignment import Assignments
from linksieve.shards.messages import News, Renewal, Report, Request, Response
from linksieve.shards.slot import Slot

LEASE = 10.0  # seconds


class Exchange:
    def __init__(self, crawl: Coordinator, assignments: Assignments, slots: list[Slot]) -> None:
        self.is_merging = True  # until the coordinator has the crawl file back
        # A new shard judges its links again, since another's may have brought its pages nearer.
        self.needs_judging = crawl.plan.meta.unsettled
        self._crawl = crawl
        self._assignments = assignments
        self._slots = slots
        self._numbers = itertools.count()
        self._warned: set[str] = set()

    def take(self, message: object, slot: Slot, merger: Merger) -> None:
        match message:
            case Report():
                self._take_report(message, slot, merger)
            case Request(number, task, crawl_delay):
                self.request(task, crawl_delay, partial(slot.respond, slot.generation, number))
            case Response(number, result, session):
                self._take_session(session, slot)
                slot.requests.pop(number)[1](result)
            case BaseException():
                raise message

    def request(self, task: FetchTask, crawl_delay: float, done: Done) -> None:
        owner = self._slots[self._assignments.ownership.of(task.url)]
        request = Request(next(self._numbers), task, crawl_delay)
        owner.requests[request.number] = request, done
        owner.post(request)

    def _take_report(self, report: Report, slot: Slot, merger: Merger) -> None:
        crawl = self._crawl
        self._take_session(report.session, slot)
        slot.leased_until = max(slot.leased_until, time.monotonic() + LEASE)
        if crawl.plan.settings.cluster:  # a shard on this machine ends with this process
            crawl.plan.meta.leased_until = time.time() + LEASE
        if self.is_merging:
            self._note_outcomes(report, slot)
        crawl.recorder.commit()  # first, since the pages need their secrets and the wider scope
        if self.is_merging and report.batch:
            crawl.recorder.judge.table.counts.update(merger.merge(report.batch))
            self.needs_judging = True
            for owner, links in report.links.items():
                self._slots[owner].post(News(links=links))
        slot.post(Renewal(report.stamp, LEASE))
        slot.note(report)

    def _note_outcomes(self, report: Report, slot: Slot) -> None:
        crawl, meta = self._crawl, self._crawl.plan.meta
        crawl.dispatcher.requests += report.requests
        crawl.results.answers += report.answers
        crawl.hosts.note_answers(report.went_down)
        meta.shut_out_by += [each for each in report.shut_out_by if each not in meta.shut_out_by]
        for host, left in report.retry_after.items():
            meta.retry_after[host] = max(meta.retry_after.get(host, 0), time.time() + left)
        if joined := list(filter(crawl.plan.sieve.widen_scope, report.joined_origins)):
            meta.joined_origins += joined
            for each in self._slots:
                each.post(News(joined_origins=joined))
        if report.stop:
            crawl.context.stop(*report.stop)
        for warning in set(report.warnings) - self._warned:
            self._warned.add(warning)
            crawl.context.warn(warning)
        for name, level, message in report.log:
            logging.getLogger(name).log(level, "%s", message)

    def _take_session(self, entries: Sequence[Entry], slot: Slot) -> None:
        self._crawl.recorder.session.apply(entries)
        by_owner: defaultdict[int | None, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_owner[self._assignments.ownership.of_entry(entry)].append(entry)
        for owner, theirs in by_owner.items():
            if owner is not None and owner != slot.number:
                marks = self._assignments.marks_for(theirs)
                self._slots[owner].post(News(session=theirs, marks=marks))
