"""A whole-site crawl in Scrapy: scrapy runspider peer_scrapy.py -a start=URL -a skip=REGEX"""

import re
from typing import Any

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Site(CrawlSpider):
    name = "site"

    def __init__(self, start: str, skip: str, **arguments: Any) -> None:
        self.start_urls = [start]
        within = "^" + re.escape(start.rpartition("/")[0] + "/")
        self.rules = [Rule(LinkExtractor(allow=within, deny=skip))]
        super().__init__(**arguments)
