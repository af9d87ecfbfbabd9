"""A files pipeline."""

import scrapy
from scrapy.pipelines.files import FilesPipeline
from scrapy.utils.httpobj import urlparse_cached

SPIDER_MODULES = ["library"]
ITEM_PIPELINES = {"library.Shelve": 0}
FILES_STORE = "files"


class Shelve(FilesPipeline):
    def file_path(self, request, response=None, info=None, *, item=None):
        return urlparse_cached(request).path.lstrip("/")

    def item_completed(self, results, item, info):
        # Not the status, which says "uptodate" of a file that a killed run had saved.
        return {"title": item["title"], "files": [file["path"] for _, file in results]}


class Books(scrapy.Spider):
    name = "library"

    async def start(self):
        yield scrapy.Request(f"{self.origin}/books/0")

    def parse(self, response):
        following, file = map(response.urljoin, response.css("a::attr(href)").getall())
        yield {"title": response.css("title::text").get(), "file_urls": [file]}
        yield scrapy.Request(following)
