"""Noticing that a crawl's login has lapsed, before its queue is spent on requests to log in."""

from collections.abc import Callable, Iterable

from linksieve.core import urls
from linksieve.core.engine.dispatcher import Dispatcher
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.queues import Job
from linksieve.core.rules.walls import is_login_wall

# Counts of pages in a row that ask for a login. At the first, a page that answered before is
# requested again, since a few may just be closed to this account. That page may be public, so the
# second count is taken for a lapsed login once the other pages are done, and the third at once.
_SUSPECT, _LIKELY, _CERTAIN = 3, 5, 20


class Logins:
    def __init__(
        self, dispatcher: Dispatcher, start_urls: Iterable[str], on_lapse: Callable[[], None]
    ) -> None:
        self.walled: list[tuple[Job, FetchResult]] = []
        self._dispatcher = dispatcher
        self._hosts = set(map(_site, start_urls))
        self._on_lapse = on_lapse
        self._good_url: str | None = None
        self._in_a_row = self._most_in_a_row = 0

    def holds_back(self, job: Job, result: FetchResult) -> bool:
        url = job.task.url
        if _site(url) not in self._hosts:
            return False
        if not is_login_wall(url, result.facts.status, result.location):
            if result.facts.state == "fetched" or result.unchanged:
                self._in_a_row = 0
                if not (self.walled and self._good_url) and not (job.record and job.record.variant):
                    self._good_url = url
            return False
        self.walled.append((job, result))
        self._in_a_row += 1
        self._most_in_a_row = max(self._most_in_a_row, self._in_a_row)
        if self._in_a_row == _SUSPECT:
            self._dispatcher.spawn(self._ask_again())
        elif self._in_a_row == _CERTAIN:
            self._on_lapse()
        return True

    async def decide(self, release: Callable[[Job, FetchResult], None]) -> None:
        """With no other page left: a lapse, or pages that this account may not see."""
        walled, self.walled = self.walled, []
        if self._good_url is None or self._most_in_a_row >= _LIKELY:
            self._on_lapse()
        elif await self._ask_again():
            for job, result in walled:
                release(job, result)

    async def _ask_again(self) -> bool:
        if url := self._good_url:
            result = await self._dispatcher.ask(FetchTask(url, "probe-get"))
            if is_login_wall(url, result.facts.status, result.location):
                self._on_lapse()
                return False
        return True


def _site(url: str) -> str:
    return urls.host_of(url).removeprefix("www.")
