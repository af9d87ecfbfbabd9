"""Sending an item through a project's pipelines, and seeing what comes of it."""

import itertools
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from linksieve.core.parse.records import PageProblem
from linksieve.core.text import describe_error, inert
from linksieve.scrapy import internals
from linksieve.scrapy.exchange import ItemRecord
from linksieve.scrapy.packing import Packer
from linksieve.scrapy.reasons import raiser_of


@dataclass(slots=True)
class _InPipelines:
    record: ItemRecord
    is_replayed: bool
    has_left: bool = False  # a task that a pipeline started may outlive the item


# Scrapy's signals give what the pipelines returned, and not the item that it was made from.
_current: ContextVar[_InPipelines | None] = ContextVar("item", default=None)


@dataclass(eq=False, repr=False)
class Pipelines:
    _crawler: Crawler
    _packer: Packer
    _last_position: int
    # Gets an item for which the project sent `item_scraped` by itself.
    _on_unsent: Callable[[ItemRecord], None]

    def __post_init__(self) -> None:
        self.dropped: Counter[str] = Counter()  # by pipeline
        self.first_error: PageProblem | None = None
        self._process = internals.item_processor(self._crawler)
        self._positions = itertools.count(self._last_position + 1)
        self._crawler.signals.connect(self._on_scraped, signals.item_scraped)
        self._crawler.signals.connect(self._on_dropped, signals.item_dropped)
        self._crawler.signals.connect(self._on_error, signals.item_error)

    async def send(
        self, item: Any, source: internals.Downloaded | None, *, is_replayed: bool = False
    ) -> ItemRecord:
        record = ItemRecord(next(self._positions), self._packer.pack_exactly(item))
        token = _current.set(current := _InPipelines(record, is_replayed))
        try:
            await self._process(item, response=source)
        finally:
            current.has_left = True
            _current.reset(token)
        if not record.results:
            # So that it is replayed after any item that it was found to be a duplicate of.
            record.position = next(self._positions)
        return record

    def is_replaying(self) -> bool:
        """Whether the caller was reached from an item of an earlier run."""
        current = _current.get()
        return bool(current and current.is_replayed and not current.has_left)

    def _record(self) -> ItemRecord:
        if (current := _current.get()) and not current.has_left:
            return current.record
        self._on_unsent(record := ItemRecord(None, None))
        return record

    def _on_scraped(self, item: Any) -> None:
        record = self._record()
        try:
            record.results.append(self._packer.pack_item(item))
        except (RecursionError, ValueError) as error:
            record.problems.append(PageProblem("item", f"it cannot be stored: {error}"))

    def _on_dropped(self, exception: Exception) -> None:
        pipeline = raiser_of(exception, "process_item") or "a pipeline"
        self.dropped[pipeline] += 1
        message = f"dropped an item: {inert(str(exception)[:500])}"
        self._record().problems.append(PageProblem(pipeline, message))

    def _on_error(self, failure: Failure) -> None:
        assert failure.value
        pipeline = raiser_of(failure.value, "process_item") or "a pipeline"
        problem = PageProblem(pipeline, describe_error(failure.value))
        self._record().problems.append(problem)
        self.first_error = self.first_error or problem
