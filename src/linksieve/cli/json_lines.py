"""A crawl's pages on standard output."""

import asyncio
import sys

from linksieve.core.engine.recorder import Stop
from linksieve.extensions.streaming.delivery import Delivery
from linksieve.reports.export.crawled_page import CrawledPage, read_page
from linksieve.reports.export.formats import write_jsonl


class JsonLines(Delivery[CrawledPage]):
    _printing: asyncio.Task[None]

    def __init__(self) -> None:
        super().__init__(read_page)

    async def opened(self) -> None:
        self._printing = asyncio.create_task(self._print_pages())
        await super().opened()

    async def closed(self, stop: Stop) -> None:
        await super().closed(stop)
        await self._printing  # which raises here if the pipe was closed

    async def _print_pages(self) -> None:
        try:
            while page := await self.next_page():
                await asyncio.to_thread(_print, page)  # a full pipe must not stall the requests
                self.acknowledge()
        except Exception:
            self.crawl.stop("interrupted")
            self.leave()
            raise


def _print(page: CrawledPage) -> None:
    write_jsonl([{**vars(page), "markdown": page.markdown}], sys.stdout)
    sys.stdout.flush()
