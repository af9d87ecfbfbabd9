"""Keeping `spider.state` between runs, as Scrapy does with JOBDIR."""

import inspect
import logging
from typing import Any

from linksieve.scrapy.crawlfile import CrawlFile
from linksieve.scrapy.packing import Packer
from linksieve.spider.values import LostValue

logger = logging.getLogger(__name__)


class SavedSpiderState:
    def __init__(self, spider: Any, file: CrawlFile, packer: Packer) -> None:
        self._spider = spider
        self._file = file
        self._packer = packer

    def restore(self) -> None:
        # Not for every spider: `state` is also a common name for an optional argument.
        if not hasattr(self._spider, "state") and _reads_attribute(type(self._spider), "state"):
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


def _reads_attribute(spider: type, name: str) -> bool:
    methods = inspect.getmembers(spider, inspect.isfunction)
    return any(name in method.__code__.co_names for _, method in methods)
