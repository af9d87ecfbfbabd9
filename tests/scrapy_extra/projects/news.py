"""A SitemapSpider, with a feed in its settings."""

from scrapy.spiders import SitemapSpider

SPIDER_MODULES = ["news"]
FEEDS = {"stories.csv": {"format": "csv"}}


class Stories(SitemapSpider):
    name = "news"
    sitemap_rules = [("/story/", "parse_story")]

    def __init__(self, origin, **arguments):
        super().__init__(**arguments)
        self.sitemap_urls = [f"{origin}/sitemap.xml"]

    def parse_story(self, response):
        yield {"title": response.css("title::text").get()}
