"""Calling a spider's code, and sorting what it gives into items, requests and problems."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from typing import Any

from pydantic_core import to_json

from linksieve.core.parse.records import PageProblem
from linksieve.core.text import describe_error
from linksieve.spider.requests import Request
from linksieve.spider.spiders import CloseSpider
from linksieve.spider.values import fields_of


async def results_of(given: Any) -> AsyncIterator[Any]:
    """Each thing that a function, a generator or an async one of either gave."""
    if inspect.isawaitable(given):
        given = await given
    if hasattr(given, "__aiter__"):
        async for each in given:
            yield each
    elif isinstance(given, Iterable) and not (isinstance(given, str | bytes) or _is_item(given)):
        for each in given:
            yield each
    elif given is not None:
        yield given


class CallbackOutput:
    """What came of one response. A bad item or request is reported, and the rest are kept."""

    def __init__(self, on_request: Callable[[Request], None]) -> None:
        self.items: list[str] = []  # JSON
        self.problems: list[PageProblem] = []
        self.stop: str | None = None
        self._on_request = on_request

    async def gather(self, source: str, call: Callable[[], Any]) -> bool:
        """False if the spider's code raised an exception. What it gave before that is kept."""
        try:
            async for result in results_of(call()):
                try:
                    self._take(result)
                except (TypeError, ValueError, RecursionError) as error:
                    self.problems.append(PageProblem(source, f"{error!s:.1000}"))
        except CloseSpider as closing:
            self.stop = str(closing.reason) or "cancelled"
        except Exception as error:
            self.problems.append(PageProblem(source, describe_error(error)))
            return False
        return True

    def _take(self, result: Any) -> None:
        # At once, since a generator may change an item or a request and yield it again.
        if isinstance(result, Request):
            self._on_request(result)
        elif _is_item(result):
            self.items.append(_item_json(result))
        elif result is not None:
            kind = type(result)
            if kind.__module__.startswith("scrapy."):
                raise TypeError(f"it gave Scrapy's {kind.__name__}; import that from linksieve")
            raise TypeError(f"it gave a {kind.__name__}, which is neither an item nor a Request")


def _is_item(value: Any) -> bool:
    return isinstance(value, Mapping) or fields_of(value) is not None


def _item_json(item: Any) -> str:
    try:
        return to_json(item, by_alias=False, inf_nan_mode="null", fallback=_plain).decode()
    except (TypeError, ValueError) as error:
        raise ValueError(f"an item cannot be written as JSON: {error}") from None


def _plain(value: Any) -> Any:
    fields = dict(value) if isinstance(value, Mapping) else fields_of(value)
    if fields is None:
        kind = type(value).__name__
        hint = "; call get() or getall() on it" if kind.startswith("Selector") else ""
        raise TypeError(f"it contains a {kind}{hint}")
    return fields
