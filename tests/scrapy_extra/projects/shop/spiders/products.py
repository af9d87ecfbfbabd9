"""A CrawlSpider with a loader and pipelines."""

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from ..items import ProductLoader


class Shop(CrawlSpider):
    name = "shop"
    allowed_domains = ["127.0.0.1"]
    rules = (
        Rule(LinkExtractor(allow="offer"), callback="parse_product"),
        Rule(LinkExtractor(allow="/products/"), callback="parse_product", follow=True),
        Rule(LinkExtractor(allow="/(shelf|staff|cart|manuals)", deny="/cart$")),
    )

    def __init__(self, origin, **arguments):
        super().__init__(**arguments)
        self.start_urls = [f"{origin}/"]

    def parse_product(self, response):
        loader = ProductLoader(response=response)
        loader.add_css("name", "h1::text")
        loader.add_css("price", ".price::text")
        loader.add_css("tags", "li::text")
        return loader.load_item()
