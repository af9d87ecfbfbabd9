"""What a shard gathers for its next report."""

import logging
import pickle
import time
from collections import defaultdict

from linksieve.core.engine.coordinator import Coordinator
from linksieve.core.frontier.record import Crossing, UrlRecord
from linksieve.core.store.batches import Changes
from linksieve.shards.messages import Report
from linksieve.shards.ownership import Ownership

# Seconds between reports. Each costs the supervisor time, and its links wait for it, so they come
# more often while the crawl is young.
_SHORTEST, _LONGEST, _SHARE_OF_AGE = 0.2, 4.0, 0.3
_MOST_REQUESTS = 500  # between reports, since a shard's death has them made again


class Reporter(logging.Handler):
    def __init__(self, crawl: Coordinator, number: int, ownership: Ownership) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self._crawl = crawl
        self._number = number
        self._ownership = ownership
        self._changes = Changes(crawl.recorder.writer)
        self._links: defaultdict[int, dict[int, Crossing]] = defaultdict(dict)
        self._log: list[tuple[str, int, str]] = []
        self._joined = len(crawl.plan.meta.joined_origins)
        self._retry_after = dict(crawl.plan.meta.retry_after)
        self._went_down: set[str] = set()
        self.due_at = 0.0

    @property
    def is_due(self) -> bool:
        """A Retry-After has to outlive this process."""
        has_pause = self._retry_after != self._crawl.plan.meta.retry_after
        is_full = self._crawl.dispatcher.requests >= _MOST_REQUESTS
        return has_pause or is_full or time.monotonic() >= self.due_at

    def hand_over(self, record: UrlRecord) -> bool:
        if (owner := self._ownership.of(record.url)) == self._number:
            return False
        distances = record.depth, record.level, record.hops
        self._links[owner][record.id] = (record.request_url, *distances, record.priority)
        return True

    def emit(self, record: logging.LogRecord) -> None:
        self._log.append((record.name, record.levelno, record.getMessage()))

    def report(self, idle_after: int | None, *, is_halted: bool) -> Report:
        crawl, meta, now = self._crawl, self._crawl.plan.meta, time.monotonic()
        crawl.recorder.commit()
        pauses = meta.retry_after.items() - self._retry_after.items()
        went_down = crawl.hosts.went_down() - self._went_down if crawl.dispatcher.is_idle else set()
        report = Report(
            stamp=now,
            idle_after=idle_after,
            is_unsettled=meta.unsettled,
            stop=None if is_halted else crawl.context.stopping,
            quotas=crawl.recorder.judge.policy.budgets.quotas(),
            batch=self._changes.take(),
            links={to: pickle.dumps([*links.values()]) for to, links in self._links.items()},
            session=crawl.recorder.session.take_changes(),
            joined_origins=meta.joined_origins[self._joined :],
            retry_after={host: until - time.time() for host, until in pauses},
            shut_out_by=meta.shut_out_by,
            went_down=went_down,
            requests=crawl.dispatcher.requests,
            answers=crawl.results.answers,
            warnings=self.warnings,
            log=self._log,
        )
        self._links.clear()
        self._went_down |= went_down
        self._joined, self._retry_after = len(meta.joined_origins), dict(meta.retry_after)
        meta.shut_out_by, self.warnings, self._log = [], [], []
        crawl.dispatcher.requests = crawl.results.answers = 0
        self.due_at = now + min(max(_SHORTEST, _SHARE_OF_AGE * (now - crawl.began)), _LONGEST)
        return report
