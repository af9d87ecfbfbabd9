"""Making requests politely: pacing, cookies, retries with backoff, and slowing down when told."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from typing import Any

from linksieve.core import urls
from linksieve.core.engine.cookie_jars import ChainCookies, SiteCookies
from linksieve.core.engine.plan import Plan
from linksieve.core.fetch.session import Session
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.frontier import Frontier
from linksieve.core.frontier.health import BUSY
from linksieve.core.frontier.queues import DomainQueue, Job
from linksieve.core.parse.facts import PageFacts
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.tokens import without_tokens
from linksieve.core.workers.pools import Pool

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 60.0  # seconds; it doubles with each try
_FAST_FOR = 2.0  # seconds after its next request was due

_log = logging.getLogger("linksieve.requests")


class Dispatcher:
    def __init__(self, frontier: Frontier, pool: Pool, session: Session, plan: Plan) -> None:
        self.in_flight = 0
        self.requests = 0
        # Told of the result of every try.
        self.on_attempt: Callable[[Job, FetchResult], None] = lambda job, result: None
        self._frontier = frontier
        self._pool = pool
        self._session = session
        self._cookies = (
            SiteCookies(session) if plan.keeps_cookies else ChainCookies(session, plan.sieve)
        )
        self._settings = plan.settings
        self._redactor = plan.redactor
        self._loop = asyncio.get_running_loop()
        self._open_jobs = self._slow_in_flight = 0
        # Each fast domain, with the time until which it counts as being crawled.
        self._fast: dict[DomainQueue, float] = {}
        self._returned: deque[tuple[Job, FetchResult]] = deque()
        self._background: set[asyncio.Task[Any]] = set()
        self._failure: BaseException | None = None
        self._news = asyncio.Event()
        pool.on_failure = self.fail

    @property
    def has_room(self) -> bool:
        return self.in_flight < self._settings.concurrency

    @property
    def has_room_for_slow(self) -> bool:
        """Up to a quarter of the slots are kept for the fast domains that are being crawled."""
        slots = self._settings.concurrency
        if self._slow_in_flight < slots - slots // 4:
            return True
        now = time.monotonic()
        self._fast = {queue: until for queue, until in self._fast.items() if until > now}
        return self._slow_in_flight < slots - min(
            slots // 4, sum(q.max_in_flight for q in self._fast)
        )

    @property
    def is_idle(self) -> bool:
        return not (self._open_jobs or self._background)

    def start(self, job: Job) -> None:
        queue, task = job.queue, job.task
        self._open_jobs += not (job.started or job.answer)
        self.in_flight += 1
        queue.start(job, time.monotonic())
        self._slow_in_flight += not job.is_fast
        task.is_paced = job.unsent
        task.cookies = self._cookies.for_request(job)
        if not job.is_relayed:
            task.last_try = job.tries >= self._settings.retries
        on_send = partial(self._sent, job) if job.unsent else None
        self._pool.start(task, partial(self._came_back, job), on_send)

    def abandon(self, job: Job, instead: PageFacts) -> None:
        """Drop a job that has not started."""
        self._open_jobs -= 1
        if job.answer:
            job.answer.set_result(FetchResult(instead))

    def start_over(self, job: Job, last: FetchResult) -> None:
        """Give a page that has had all its tries as many again."""
        job.tries, job.outages = 0, job.outages + 1
        job.task.contexts |= last.contexts or {}
        self._open_jobs += 1
        self._line_up(job)

    async def ask(self, task: FetchTask, *, is_check: bool = False) -> FetchResult:
        """Make a side request, as politely as a page's."""
        task.url = self._session.secrets.get(task.url, task.url)
        return await self._answer_to(Job(task, self._queue_of(task), is_check=is_check))

    async def relay(self, task: FetchTask, crawl_delay: float) -> FetchResult:
        """Make one try for another coordinator, at this one's pace and with its cookies."""
        (queue := self._queue_of(task)).keep_delay(crawl_delay)
        return await self._answer_to(Job(task, queue, is_check=True, is_relayed=True))

    def _queue_of(self, task: FetchTask) -> DomainQueue:
        return self._frontier.queue(urls.origin_of(task.url))

    def _answer_to(self, job: Job) -> asyncio.Future[FetchResult]:
        job.answer = self._loop.create_future()
        self._open_jobs += 1
        self._line_up(job)
        return job.answer

    def spawn(self, background: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        """Run a background task. The crawl lasts until it ends, and fails with it."""
        task = self._loop.create_task(background)
        self._background.add(task)
        task.add_done_callback(self._background_ended)
        return task

    def finished_pages(self) -> Iterator[tuple[Job, FetchResult]]:
        """Deal with what has come back, and give the pages that need no further try."""
        while self._returned:
            job, result = self._returned.popleft()
            self._account(job, result)
            if (result.retry or result.ask_as) and not job.is_relayed:
                self._try_again(job, result)
                continue
            self._open_jobs -= 1
            if job.answer is None:
                yield job, result
            else:
                job.answer.set_result(result)

    async def wait(self, until: float) -> None:
        """Sleep until something comes back, a domain's delay ends, or the given time."""
        if self.has_room:
            until = min(until, self._frontier.next_wake)
        timer = self._loop.call_later(until - time.monotonic(), self._news.set)
        try:
            await (asyncio.sleep(0) if self._news.is_set() else self._news.wait())
        finally:
            timer.cancel()
        self._news.clear()
        if self._failure:
            raise self._failure

    def wake(self) -> None:
        self._news.set()

    def fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._news.set()

    async def close(self) -> None:
        for background in self._background:
            background.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    def _sent(self, job: Job) -> None:
        job.queue.sent(job, time.monotonic())
        self._news.set()

    def _came_back(self, job: Job, result: FetchResult) -> None:
        if result.sent_ago is not None:
            job.queue.sent(job, time.monotonic() - result.sent_ago)
        self._returned.append((job, result))
        self._news.set()

    def _account(self, job: Job, result: FetchResult) -> None:
        queue = job.queue
        self.in_flight -= 1
        self._slow_in_flight -= not job.is_fast
        self.requests += result.sent_ago is not None and not job.is_relayed
        if result.facts.reason in ("no-answer", "tls"):  # an attempt to connect is paced too
            queue.sent(job, job.started)
        self._cookies.take(job, result)
        if not job.is_relayed and (result.sent_ago is not None or result.facts.state == "failed"):
            _log_request(job.task, result.facts, self._redactor)
        if result.facts.status in BUSY or result.retry_after:
            wait = result.retry_after or 0.0
            # A longer wait than max_wait is left to a later run.
            queue.slow_down(job.started, time.monotonic(), wait * (wait <= self._settings.max_wait))
        elif result.facts.status:
            queue.answered(job.started, result.facts.elapsed or 0.0)
            if queue.is_fast:
                self._note_fast(queue, job.started + queue.gap + _FAST_FOR)
        elif result.facts.reason == "no-answer":
            queue.unanswered(job.started, time.monotonic())
        queue.finish(job)
        self.on_attempt(job, result)

    def _note_fast(self, queue: DomainQueue, until: float) -> None:
        """Only the latest are kept: as many as it takes to fill their slots."""
        self._fast.pop(queue, None)
        self._fast[queue] = until
        if len(self._fast) > self._settings.concurrency // 4:
            del self._fast[next(iter(self._fast))]

    def _try_again(self, job: Job, result: FetchResult) -> None:
        task, wait = job.task, 0.0
        task.contexts |= result.contexts or {}
        if result.ask_as:
            task.purpose, task.validators = result.ask_as, None
        else:
            wait = min(FIRST_BACKOFF * 2.0 ** min(job.tries, 16), LONGEST_BACKOFF)
            job.tries += 1
        self._loop.call_later(wait, self._line_up, job)

    def _line_up(self, job: Job) -> None:
        if not job.queue.origins:  # it was idle while the job waited, and has been forgotten
            job.queue = self._queue_of(job.task)
        job.queue.add_job(job)
        self._news.set()

    def _background_ended(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
        self._news.set()


def _log_request(task: FetchTask, facts: PageFacts, redactor: Redactor) -> None:
    if _log.isEnabledFor(logging.INFO):
        milliseconds = 1000 * (facts.elapsed or 0)
        outcome = facts.status or facts.detail
        _log.info("%s %s (%.0f ms)", outcome, without_tokens(redactor.text(task.url)), milliseconds)
