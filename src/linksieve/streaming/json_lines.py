"""A crawl's pages on standard output."""

import asyncio
import sys

from linksieve.export.formats import write_jsonl
from linksieve.streaming.delivery import Delivery
from linksieve.streaming.page import CrawledPage


class JsonLines(Delivery):
    _printing: asyncio.Task[None]

    async def opened(self) -> None:
        self._printing = asyncio.create_task(self._print_pages())
        await super().opened()

    async def closed(self) -> None:
        await super().closed()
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
