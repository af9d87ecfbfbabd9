"""Async callbacks, a download inside one, and a slow pipeline that children overtake."""

import asyncio

import scrapy

SPIDER_MODULES = ["rates"]
ITEM_PIPELINES = {"rates.Slow": 0}


class Slow:
    async def process_item(self, item):
        await asyncio.sleep(0.1 if "rate" in item else 0)
        return item


class Rates(scrapy.Spider):
    name = "rates"

    async def start(self):
        yield {"source": "start"}
        yield scrapy.Request(f"{self.origin}/")

    async def parse(self, response):
        await asyncio.sleep(0)
        return list(response.follow_all(css="a", callback=self.parse_city))

    async def parse_city(self, response):
        rate = await self.crawler.engine.download_async(scrapy.Request(f"{response.url}/rate"))
        yield scrapy.Request(f"{response.url}/map", self.parse_map, dont_filter=True)
        yield {"rate": rate.css("title::text").get()}

    async def parse_map(self, response):
        yield {"map": response.css("title::text").get()}
