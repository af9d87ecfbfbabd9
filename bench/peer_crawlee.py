"""A whole-site crawl in crawlee: python peer_crawlee.py URL SKIP_REGEX"""

import asyncio
import logging
import re
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def crawl(start: str, skip: str) -> None:
    skipped = re.compile(f".*{skip}")

    async def follow(context: ParselCrawlingContext) -> None:
        await context.enqueue_links(strategy="same-origin", exclude=[skipped])

    crawler = ParselCrawler(
        request_handler=follow,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(16, 16, desired_concurrency=16),
        configure_logging=False,
    )
    await crawler.run([start])


if __name__ == "__main__":
    logging.disable()
    asyncio.run(crawl(*sys.argv[1:]))
