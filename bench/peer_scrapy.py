"""A whole crawl in Scrapy: scrapy runspider peer_scrapy.py -a starts=FILE -a within=REGEX"""

from pathlib import Path
from typing import Any

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Site(CrawlSpider):
    name = "site"

    def __init__(self, starts: str, within: str, skip: str = "", **arguments: Any) -> None:
        self.start_urls = Path(starts).read_text().split()
        self.rules = [Rule(LinkExtractor(allow=within, deny=skip or ()))]
        super().__init__(**arguments)
