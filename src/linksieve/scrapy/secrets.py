"""The credentials that a project sends, which its crawl file, feeds and log must not repeat."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler

from linksieve.core.rules import secrets
from linksieve.core.rules.redactor import Redactor

logger = logging.getLogger(__name__)

# Each value costs a search of all that is stored, and some spiders send a new one with every page.
_MOST_VALUES = 500


class ProjectSecrets(logging.Filter):
    """Collects credentials as requests are made, since a project may create them at any time."""

    def __init__(self, crawler: Crawler, on_login: Callable[[], None]) -> None:
        super().__init__()
        self.redactor = Redactor()
        self._on_login = on_login
        self._values: set[str] = set()
        self._hosts: set[str] = set()
        settings = crawler.settings
        passwords = (settings["HTTPAUTH_PASS"], getattr(crawler.spider, "http_pass", None))
        self._add(each for each in passwords if each and isinstance(each, str))
        headers = settings.getdict("DEFAULT_REQUEST_HEADERS").items()
        self._add(
            each for name, v in headers for each in secrets.secrets_of_header(str(name), str(v))
        )

    def learn(self, request: Request, *, is_start: bool = False) -> None:
        """Only a host's first start URL is searched for tokens. In the others they may be ids."""
        self._add(_sent_with(request))
        if is_start and (host := urlsplit(request.url).netloc) not in self._hosts:
            self._hosts.add(host)
            self._add(secrets.secrets_of_url(request.url))

    def learn_from_middlewares(self, request: Request) -> None:
        """For a request that was sent. Its Cookie header is skipped, since the site set that."""
        self._add(_sent_with(request, but=b"Cookie"))

    def filter(self, record: logging.LogRecord) -> bool:
        if self.redactor:
            record.msg, record.args = self.redactor.text(record.getMessage()), None
            if record.exc_info:
                trace = logging.Formatter().formatException(record.exc_info)
                record.exc_text = self.redactor.text(trace)
        return True

    def _add(self, found: Iterable[str]) -> None:
        if not (new := set(found) - self._values) or len(self._values) > _MOST_VALUES:
            return
        if not self._values:
            self._on_login()
        self._values |= new
        self.redactor = self.redactor.including(new)
        if len(self._values) > _MOST_VALUES:
            logger.warning("Credentials after the first %d are not redacted", _MOST_VALUES)


def _sent_with(request: Request, but: bytes | None = None) -> Iterator[str]:
    """Secrets are recognized only by name, since another header may carry a page's own data."""
    for url in (request.url, request.meta.get("proxy")):
        if isinstance(url, str) and "@" in url and (password := urlsplit(url).password):
            yield unquote(password)
    for name, values in request.headers.items():
        for value in values if name != but else ():
            header = name.decode("latin-1"), value.decode("latin-1")
            yield from secrets.secrets_of_header(*header, by_name_only=True)
    given: Any = request.cookies
    pairs = given.items() if isinstance(given, dict) else ((c["name"], c["value"]) for c in given)
    for pair in pairs:
        key, text = (v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in pair)
        if secrets.is_secret(key, text):
            yield text
    yield from secrets.secrets_of_body(request.body)
