"""What a project keeps in memory, saved so that it outlives a kill: cookies and `spider.state`."""

import inspect
import json
import logging
from collections import defaultdict
from http.cookiejar import Cookie
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import Response

from linksieve.scrapy import internals
from linksieve.scrapy.crawlfile import CrawlFile
from linksieve.scrapy.packing import Packer, Unstorable
from linksieve.spider.values import LostValue

logger = logging.getLogger(__name__)

_PREFIX = "jar "


class SavedCookies:
    """Each jar's cookies for each domain are one secret, so only what changed is written."""

    def __init__(self, crawler: Crawler, file: CrawlFile, packer: Packer) -> None:
        middleware = crawler.get_downloader_middleware(CookiesMiddleware)
        self._jars = internals.cookie_jars(middleware) if middleware else None
        self._file = file
        self._packer = packer
        self._crawler = crawler
        self._with_cookies: list[Request] = []
        self._saved_domains: defaultdict[Any, set[str]] = defaultdict(set)
        crawler.signals.connect(self._note_response, signals.response_downloaded)

    def restore(self) -> None:
        for name, saved in self._file.secrets.items():
            if self._jars is not None and name.startswith(_PREFIX):
                key, domain = self._packer.unpack(name.removeprefix(_PREFIX))
                self._saved_domains[key].add(domain)
                for fields in json.loads(saved):
                    self._jars[key].jar.set_cookie(Cookie(**fields))

    def _note_response(self, response: Response, request: Request) -> None:
        if self._jars is not None and (request.cookies or "Set-Cookie" in response.headers):
            self._with_cookies.append(request)

    def save(self) -> None:
        """Raises `Unstorable` if a jar's key cannot be stored, after saving the other jars."""
        changed = {request.meta.get("cookiejar") for request in self._with_cookies}
        # The cookies of these may not have reached their jar yet.
        self._with_cookies = [
            each for each in self._with_cookies if internals.is_downloading(self._crawler, each)
        ]
        unstorable = None
        for key in changed:
            try:
                self._save_jar(key)
            except Unstorable as error:
                unstorable = error
        if unstorable:
            raise unstorable

    def _save_jar(self, key: Any) -> None:
        assert self._jars is not None
        by_domain: dict[str, list[Any]] = {domain: [] for domain in self._saved_domains[key]}
        for cookie in self._jars[key].jar:
            fields = {name.lstrip("_"): value for name, value in vars(cookie).items()}
            by_domain.setdefault(cookie.domain, []).append(fields)
        self._saved_domains[key].update(by_domain)
        for domain, cookies in by_domain.items():
            self._file.add_secret(_PREFIX + self._packer.pack([key, domain]), json.dumps(cookies))


class SavedSpiderState:
    """Keeps `spider.state` between runs, as Scrapy does with JOBDIR."""

    def __init__(self, spider: Any, file: CrawlFile, packer: Packer) -> None:
        self._spider = spider
        self._file = file
        self._packer = packer

    def restore(self) -> None:
        # Not for every spider: `state` is also a common name for an optional argument.
        if not hasattr(self._spider, "state") and _reads_state(type(self._spider)):
            self._spider.state = {}
        if isinstance(state := getattr(self._spider, "state", None), dict):
            try:
                state.update(self._packer.unpack(self._file.state("spider", "{}")))
            except LostValue as lost:
                logger.warning("spider.state cannot be restored: %s", lost)

    def save(self) -> None:
        """Raises `Unstorable`."""
        if isinstance(state := getattr(self._spider, "state", None), dict):
            self._file.set_state("spider", self._packer.pack(state))


def _reads_state(spider: type) -> bool:
    methods = inspect.getmembers(spider, inspect.isfunction)
    return any("state" in method.__code__.co_names for _, method in methods)
