"""Which cookies a request carries: all that the site has set, or only those of its redirects."""

from collections.abc import Sequence

from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.fetch.session import Session
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.queues import Job
from linksieve.core.rules.sieve import Sieve
from linksieve.core.rules.verdicts import REDIRECT


class SiteCookies:
    """As in a browser."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def for_request(self, job: Job) -> Sequence[Cookie]:
        return self._session.cookies(job.queue.domain)

    def take(self, job: Job, result: FetchResult) -> None:
        if result.cookies:
            self._session.change_cookies(job.queue.domain, result.cookies)


class ChainCookies:
    """As for a search engine, which comes to each page anew. A cookie check still passes."""

    def __init__(self, session: Session, sieve: Sieve) -> None:
        self._session = session
        self._sieve = sieve

    def for_request(self, job: Job) -> Sequence[Cookie]:
        record = job.record
        if record and not (record.hops or record.variant):  # a link leads here
            return ()
        return self._session.passed_on(self._sieve.meant_by(job.task.url, REDIRECT))

    def take(self, job: Job, result: FetchResult) -> None:
        if result.location:
            changes = result.cookies or CookieChanges()
            kept = (each for each in job.task.cookies if each not in changes.removed)
            cookies = {each.key: each for each in (*kept, *changes.added)}
            self._session.pass_on(self._sieve.meant_by(result.location, REDIRECT), cookies.values())
