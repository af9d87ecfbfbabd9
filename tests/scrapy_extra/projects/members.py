"""A form login, with a session cookie."""

import scrapy

SPIDER_MODULES = ["members"]


class Orders(scrapy.Spider):
    name = "members"
    password = "correct-horse"

    async def start(self):
        yield scrapy.Request(f"{self.origin}/login", self.log_in)

    def log_in(self, response):
        fields = {"user": "ada", "password": self.password}
        return scrapy.FormRequest.from_response(response, formdata=fields, callback=self.parse)

    def parse(self, response):
        yield {"title": response.css("title::text").get()}
        yield from response.follow_all(css="a")
