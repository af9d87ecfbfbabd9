"""Downloader and spider middlewares, an errback and a depth limit."""

import scrapy
from scrapy.exceptions import IgnoreRequest
from scrapy.utils.httpobj import urlparse_cached

SPIDER_MODULES = ["filtered"]
DEPTH_LIMIT = 2
DOWNLOADER_MIDDLEWARES = {"filtered.Sign": 300, "filtered.BePatient": 560}
SPIDER_MIDDLEWARES = {"filtered.Tidy": 500}


class Sign:
    def process_request(self, request):
        if request.url.endswith("/advert"):
            raise IgnoreRequest("an advert")
        request.headers["X-Signed"] = urlparse_cached(request).path


class BePatient:
    def process_response(self, request, response):
        if b"Slow down" not in response.body:
            return response
        return request.replace(headers={"X-Patient": "yes"}, dont_filter=True)


class Tidy:
    async def process_spider_output(self, response, result):
        async for each in result:
            if isinstance(each, dict):
                yield each | {"depth": response.meta["depth"]}
            elif not each.url.endswith("/print"):
                yield each


class Tree(scrapy.Spider):
    name = "filtered"

    async def start(self):
        yield scrapy.Request(f"{self.origin}/")

    def parse(self, response):
        yield {"title": response.css("title::text").get()}
        yield from response.follow_all(css="a", errback=self.refused)

    def refused(self, failure):
        yield {"refused": urlparse_cached(failure.request).path}
