"""The scraping job: the title and headings of every page of a site, such as postgresql-doc-15.

    linksieve runspider bench/spider_job.py -a start=URL -O items.jsonl

To make it Scrapy's, replace the import from linksieve with:

    from scrapy.linkextractors import LinkExtractor
    from scrapy.spiders import CrawlSpider, Rule
"""

from urllib.parse import urldefrag, urlsplit

from linksieve import CrawlSpider, LinkExtractor, Rule


class Headings(CrawlSpider):
    name = "headings"
    rules = (Rule(LinkExtractor(), callback="parse_page", follow=True),)

    def __init__(self, start, **arguments):
        super().__init__(**arguments)
        self.start_urls = [start]
        self.allowed_domains = [urlsplit(start).hostname]

    def parse_page(self, response):
        yield {
            # Scrapy keeps the fragment of whichever link it met first.
            "url": urldefrag(response.url).url,
            "title": response.css("title::text").get(),
            "headings": response.css("h1, h2, h3").xpath("normalize-space()").getall(),
        }
