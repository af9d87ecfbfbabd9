"""A Scrapy CrawlSpider with an item loader and pipelines, for a site such as postgresql-doc-15.

scrapy runspider bench/scrapy_project.py -a start=URL -O items.jsonl
linksieve runspider bench/scrapy_project.py -a start=URL -O items.jsonl --store docs.crawl
"""

import re
from urllib.parse import urldefrag

from itemloaders.processors import MapCompose, TakeFirst
from scrapy import Field, Item
from scrapy.exceptions import DropItem
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader
from scrapy.spiders import CrawlSpider, Rule


class Section(Item):
    url = Field(output_processor=TakeFirst())
    title = Field(input_processor=MapCompose(str.strip), output_processor=TakeFirst())
    headings = Field(input_processor=MapCompose(str.strip))
    heading_count = Field()


class RequireHeadings:
    def process_item(self, item):
        if not item.get("headings"):
            raise DropItem("no headings")
        return item


class CountHeadings:
    def process_item(self, item):
        item["heading_count"] = len(item["headings"])
        return item


class Sections(CrawlSpider):
    name = "sections"
    custom_settings = {
        "ITEM_PIPELINES": {RequireHeadings: 100, CountHeadings: 200},
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    def __init__(self, start, **arguments):
        self.start_urls = [start]
        within = "^" + re.escape(start.rpartition("/")[0] + "/")
        self.rules = [Rule(LinkExtractor(allow=within), callback="parse_section", follow=True)]
        super().__init__(**arguments)

    def parse_section(self, response):
        loader = ItemLoader(Section(), response.selector)
        # Scrapy keeps the fragment of whichever link it met first.
        loader.add_value("url", urldefrag(response.url).url)
        loader.add_css("title", "title::text")
        loader.add_css("headings", "h1::text, h2::text, h3::text")
        yield loader.load_item()
