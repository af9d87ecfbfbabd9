"""A JSON API with POST paging. An item, and then a loader, are carried in `meta`."""

from dataclasses import dataclass
from datetime import date

import scrapy
from itemloaders.processors import TakeFirst
from scrapy.http import JsonRequest
from scrapy.loader import ItemLoader

SPIDER_MODULES = ["api"]


class Film(scrapy.Item):
    id = scrapy.Field()
    seen = scrapy.Field()
    details = scrapy.Field()
    cast = scrapy.Field()


@dataclass
class SearchPage:
    number: int


class FilmLoader(ItemLoader):
    default_output_processor = TakeFirst()


class Films(scrapy.Spider):
    name = "api"

    def search(self, number):
        data = {"page": number}
        return JsonRequest(f"{self.origin}/search", data=data, cb_kwargs={"number": number})

    async def start(self):
        yield self.search(0)

    def parse(self, response, number):
        yield SearchPage(number)
        for id in response.json()["ids"]:
            film = Film(id=id, seen=date(2020, 1, id + 1))
            yield response.follow(f"/films/{id}", self.details, meta={"film": film}, priority=-id)
        if following := response.json()["next"]:
            yield self.search(following)

    def details(self, response):
        loader = FilmLoader(response.meta["film"], response=response)
        loader.add_value("details", response.json()["of"])
        yield scrapy.Request(f"{response.url}/cast", self.cast, meta={"loader": loader})

    def cast(self, response):
        loader = response.meta["loader"]
        loader.add_value("cast", response.json()["of"])
        yield loader.load_item()
