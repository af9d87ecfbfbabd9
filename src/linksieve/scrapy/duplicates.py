"""Telling whether a request has been made before, in this run or an earlier one."""

import hashlib
from collections.abc import Callable

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter


class Duplicates:
    """The project's duplicate filter, with a memory of earlier runs."""

    def __init__(
        self, crawler: Crawler, project_filter: BaseDupeFilter, salt: Callable[[], bytes]
    ) -> None:
        # Scrapy's own filter goes by fingerprints, which can be stored. Any other is shown the
        # earlier requests again on resume.
        self.is_custom = type(project_filter) is not RFPDupeFilter
        self._crawler = crawler
        self._filter = project_filter
        self._salt = salt
        self._first_urls: dict[bytes, str] = {}
        self._of_earlier_runs: set[bytes] = set()

    def fingerprint(self, request: Request) -> bytes:
        """Salted if there is a body, or guesses at a password could be tried against the file."""
        assert self._crawler.request_fingerprinter
        plain = self._crawler.request_fingerprinter.fingerprint(request)
        if not request.body:
            return plain
        return hashlib.blake2b(plain, key=self._salt(), digest_size=20).digest()

    def is_duplicate(self, request: Request) -> bool:
        """Remembers the request if it is not."""
        if request.dont_filter:
            return False
        fingerprint = self.fingerprint(request)
        is_seen = self._filter.request_seen(request) or fingerprint in self._of_earlier_runs
        if is_seen:
            assert self._crawler.spider
            self._filter.log(request, self._crawler.spider)
        else:
            self._first_urls[fingerprint] = request.url
        return is_seen

    def first_url(self, request: Request) -> str | None:
        """The URL of the request that this one is a duplicate of."""
        return self._first_urls.get(self.fingerprint(request))

    def remember(self, fingerprint: bytes, url: str, request: Request | None) -> None:
        self._first_urls[fingerprint] = url
        if not self.is_custom:
            self._of_earlier_runs.add(fingerprint)
        elif request:
            self._filter.request_seen(request)
