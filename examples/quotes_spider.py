"""Quotes and their authors, from a site that is laid out like quotes.toscrape.com.

linksieve runspider examples/quotes_spider.py -a start=URL -O quotes.jsonl
"""

from linksieve import CrawlSpider, LinkExtractor, Rule


class Quotes(CrawlSpider):
    name = "quotes"
    rules = (
        Rule(LinkExtractor(allow=r"/author/"), callback="parse_author"),
        Rule(LinkExtractor(restrict_css="li.next"), callback="parse_quotes", follow=True),
    )

    def __init__(self, start):
        super().__init__(start_urls=[start])

    def parse_start_url(self, response):
        return self.parse_quotes(response)

    def parse_quotes(self, response):
        for quote in response.css("div.quote"):
            yield {
                "quote": quote.css("span.text::text").get(),
                "author": quote.css("small.author::text").get(),
                "tags": quote.css("a.tag::text").getall(),
            }

    def parse_author(self, response):
        yield {
            "author": response.css("h3.author-title::text").get(),
            "born": response.css("span.author-born-date::text").get(),
        }
