"""What an extension may do to the crawl that it has joined."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from linksieve.core.engine.dispatcher import Dispatcher
from linksieve.core.engine.hosts import Hosts
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Recorder, Stop
from linksieve.core.engine.results import Results
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store import refresh
from linksieve.core.store.records import Listing, Seed


class Progress(NamedTuple):
    counts: Mapping[str, int]  # by state
    requests: int  # in this run
    seconds: float
    pages_left: int = 0  # that are known so far
    waits_for: float = 0.0  # the delay that keeps the next request back


@dataclass(frozen=True)
class Listener:
    on_warning: Callable[[str], None]
    on_progress: Callable[[Progress], None] = lambda progress: None


class CrawlContext:
    def __init__(
        self,
        plan: Plan,
        recorder: Recorder,
        results: Results,
        hosts: Hosts,
        dispatcher: Dispatcher,
        listener: Listener,
    ) -> None:
        self.plan = plan  # to read
        self.store = recorder.writer  # for the extension's own state, tables and problems
        self.published = recorder.files.published  # the crawl file, if `store` is its draft
        self.warn = listener.on_warning
        self.host = hosts.status
        self.robots_of = hosts.robots_of
        self.diagnose = hosts.diagnosis
        self.stopping: Stop | None = None
        self.wants_commit = False
        self._recorder = recorder
        self._results = results
        self._hosts = hosts
        self._dispatcher = dispatcher

    # URLs

    @property
    def counts(self) -> Mapping[str, int]:
        """Of all tasks, by state."""
        return self._recorder.judge.table.counts

    @property
    def pages_left(self) -> float:
        """Of max_pages."""
        return self._recorder.judge.policy.budgets.remaining

    def look_up(self, url: str, variant: str = "") -> UrlRecord | None:
        return self._recorder.judge.table.lookup(url, variant)

    def task(self, task: int) -> UrlRecord:
        return self._recorder.judge.table.get(task)

    def node(self, record: UrlRecord) -> UrlRecord:
        """Of the tasks for this record's URL, the one that the graph shows."""
        return self._recorder.judge.table.node(record)

    def add_seeds(self, source: str, listed: Mapping[str, Listing | None]) -> None:
        """URLs that are listed, as by a sitemap, and need not be linked."""
        found = zip(self._recorder.judge.table.find_all(list(listed)), listed.values(), strict=True)
        self._recorder.add_seeds([Seed(task, source, None, *said or ()) for task, said in found])

    def drop_old_seeds(self, sources: Iterable[str] | None) -> None:
        """Those that earlier runs had from these sources, or from any. The others count again."""
        self.plan.meta.refreshing |= refresh.forget_outdated_entries(self.store, sources)
        if not self.plan.is_new:
            refresh.forget_repeated_entries(self.store)
        self._recorder.judge.add_seeds(self.store.seeds(outdated=True))

    def reopen(self, record: UrlRecord) -> None:
        """Queue a URL again that the extension's `refusal` kept back."""
        self._recorder.judge.reopen(record)

    def request_again(self, tasks: Sequence[int]) -> None:
        """In a draft, queue pages whose stored copy had been taken as up to date."""
        self._recorder.request_again(tasks)

    def record(self, record: UrlRecord, result: FetchResult) -> None:
        """Give a URL its result, in place of a request."""
        self._results.record(record, result)

    # Requests beside the pages

    async def request(self, task: FetchTask) -> FetchResult | Verdict:
        """As politely as a page's. A verdict says why none was made."""
        return await self._hosts.forbids(task.url) or await self._dispatcher.ask(task)

    def spawn(self, background: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        """The run lasts until this task ends, and fails with it."""
        return self._dispatcher.spawn(background)

    def leave_for_next_run(self, requests: int) -> None:
        """So many got no answer, and the crawl is not finished without them."""
        self.plan.meta.unanswered += requests

    def redacted(self, url: str) -> str:
        """The URL as it may be stored. A request for that goes to the real one."""
        if (kept := self.plan.redactor.text(url)) != url:
            self._recorder.keep_secrets({kept: url})
        return kept

    def secret(self, stored: str) -> str | None:
        """The real text for what the crawl file holds in its place."""
        return self._recorder.session.secrets.get(stored)

    # The run

    def commit(self) -> None:
        self._recorder.commit()

    def flush(self) -> None:
        """Let queries of `store` see the latest verdicts."""
        self._recorder.judge.table.flush()

    def commit_soon(self) -> None:
        """In this round of the loop, which then calls `committed`."""
        self.wants_commit = True

    def stop(self, reason: str, detail: str | None = None) -> None:
        """End the run once the requests in flight are done. It can be resumed."""
        self.stopping = self.stopping or Stop(reason, detail)
