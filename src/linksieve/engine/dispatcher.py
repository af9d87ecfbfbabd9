"""Making requests politely: pacing, cookies, retries with backoff, and slowing down when told."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from typing import Any

from linksieve import urls
from linksieve.engine.frontier import Frontier, Job
from linksieve.engine.pools import Pool
from linksieve.engine.session import Session
from linksieve.settings.model import Settings
from linksieve.store.records import Notes
from linksieve.visit.task import Purpose, Task, Visit

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 60.0  # seconds; it doubles with each try
_SLOW_DOWN = (429, 503)
_AFTER_HEAD: dict[Purpose, Purpose] = {"head": "page", "probe": "probe-get"}


class Dispatcher:
    def __init__(
        self, frontier: Frontier, pool: Pool, session: Session, settings: Settings
    ) -> None:
        self.in_flight = 0
        self.requests = 0
        # Told of every answer, and of every lack of one.
        self.on_attempt: Callable[[Job, Visit], None] = lambda job, visit: None
        self._frontier = frontier
        self._pool = pool
        self._session = session
        self._settings = settings
        self._loop = asyncio.get_running_loop()
        self._open_jobs = 0
        self._returned: deque[tuple[Job, Visit]] = deque()
        self._chores: set[asyncio.Task[None]] = set()
        self._failure: BaseException | None = None
        self._news = asyncio.Event()
        pool.on_failure = self.fail

    @property
    def has_room(self) -> bool:
        return self.in_flight < self._settings.concurrency

    @property
    def is_idle(self) -> bool:
        return not (self._open_jobs or self._chores)

    def start(self, job: Job) -> None:
        lane, task = job.lane, job.task
        self._open_jobs += not job.started
        self.in_flight += 1
        lane.in_flight += 1
        job.started = time.monotonic()
        job.unsent = task.is_paced = lane.is_paced
        lane.unsent += job.unsent
        task.cookies = self._session.cookies(lane.domain)
        task.last_try = job.tries >= self._settings.retries
        on_send = partial(self._sent, job) if job.unsent else None
        self._pool.start(task, partial(self._came_back, job), on_send)

    def abandon(self, job: Job) -> None:
        """Drop a page's job that was waiting for another try."""
        self._open_jobs -= 1

    async def ask(self, task: Task) -> Visit:
        """Run an errand, ahead of the pages in its lane but as politely."""
        lane = self._frontier.lane(urls.origin_of(task.url))
        answer: asyncio.Future[Visit] = self._loop.create_future()
        self._line_up(Job(task, lane, answer=answer))
        return await answer

    def spawn(self, chore: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a coroutine that makes errands. The crawl lasts until it ends, and fails with it."""
        task = self._loop.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chore_ended)
        return task

    def finished_pages(self) -> Iterator[tuple[Job, Visit]]:
        """Deal with what has come back, and give the pages that need no further try."""
        while self._returned:
            job, visit = self._returned.popleft()
            self._account(job, visit)
            if visit.retry or visit.inconclusive:
                self._try_again(job, visit)
                continue
            self._open_jobs -= 1
            if job.answer is None:
                yield job, visit
            else:
                job.answer.set_result(visit)

    async def wait(self, until: float) -> None:
        """Sleep until something comes back, a lane's delay ends, or the given time."""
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

    def fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._news.set()

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)

    def _sent(self, job: Job) -> None:
        job.lane.last_sent = time.monotonic()
        self._stop_awaiting_send(job)
        self._frontier.file(job.lane)
        self._news.set()

    def _came_back(self, job: Job, visit: Visit) -> None:
        if visit.sent_ago is not None:
            job.lane.last_sent = max(job.lane.last_sent, time.monotonic() - visit.sent_ago)
        self._returned.append((job, visit))
        self._news.set()

    def _stop_awaiting_send(self, job: Job) -> None:
        job.lane.unsent -= job.unsent
        job.unsent = False

    def _account(self, job: Job, visit: Visit) -> None:
        lane = job.lane
        self.in_flight -= 1
        lane.in_flight -= 1
        self.requests += visit.sent_ago is not None
        self._stop_awaiting_send(job)
        if visit.facts.reason in ("no-answer", "tls"):  # an attempt to connect is paced too
            lane.last_sent = max(lane.last_sent, job.started)
        if visit.cookies:
            self._session.change_cookies(lane.domain, *visit.cookies)
        if visit.facts.status in _SLOW_DOWN:
            lane.slow_down(job.started, time.monotonic(), visit.retry_after or 0.0)
        elif lane.penalty and visit.facts.status:
            lane.speed_up(job.started)
        self.on_attempt(job, visit)
        self._frontier.file(lane)

    def _try_again(self, job: Job, visit: Visit) -> None:
        task, wait = job.task, 0.0
        task.screened, task.notes = True, Notes(visit.facts.user_data, visit.facts.metadata)
        task.problems = visit.facts.problems
        if visit.inconclusive:
            task.purpose = _AFTER_HEAD[task.purpose]
        else:
            wait = min(FIRST_BACKOFF * 2.0 ** min(job.tries, 16), LONGEST_BACKOFF)
            job.tries += 1
        self._loop.call_later(max(wait, visit.retry_after or 0.0), self._line_up, job)

    def _line_up(self, job: Job) -> None:
        (job.lane.errands if job.answer else job.lane.retries).append(job)
        self._frontier.file(job.lane)
        self._news.set()

    def _chore_ended(self, task: asyncio.Task[None]) -> None:
        self._chores.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
        self._news.set()
