"""Signals and stats: an extension that feeds the spider whenever it is idle."""

import json
from pathlib import Path

import scrapy
from scrapy import signals

SPIDER_MODULES = ["counted"]
EXTENSIONS = {"counted.Feeder": 0}


class Feeder:
    def __init__(self, crawler):
        self.crawler = crawler
        self.batches = [range(start, start + 4) for start in (4, 8, 12)]

    @classmethod
    def from_crawler(cls, crawler):
        feeder = cls(crawler)
        crawler.signals.connect(feeder.feed, signals.spider_idle)
        crawler.signals.connect(feeder.count, signals.item_scraped)
        crawler.signals.connect(feeder.report, signals.spider_closed)
        return feeder

    def feed(self, spider):
        for number in self.batches.pop() if self.batches else ():
            self.crawler.engine.crawl(spider.request(number))

    def count(self, item):
        self.crawler.stats.inc_value(f"feeder/{item['kind']}")

    def report(self, reason):
        stats = self.crawler.stats.get_stats()
        counts = {name: stats[name] for name in stats if name.startswith("feeder/")}
        Path("report.json").write_text(json.dumps({"reason": reason, **counts}, sort_keys=True))


class Numbers(scrapy.Spider):
    name = "counted"

    def request(self, number):
        return scrapy.Request(f"{self.origin}/{number}", dont_filter=True)

    async def start(self):
        for number in range(4):
            yield self.request(number)

    def parse(self, response):
        name = response.url.rpartition("/")[2]
        yield {"name": name, "kind": "notes" if "-" in name else "number"}
        yield from response.follow_all(css="a", dont_filter=True)
