"""Spiders that run on both linksieve and Scrapy, with only the import from linksieve replaced."""

import asyncio
import dataclasses
import datetime
import json
import re
from functools import partial

import pydantic

from linksieve import (
    CloseSpider,
    CrawlSpider,
    FormRequest,
    HttpError,
    IgnoreRequest,
    LinkExtractor,
    Request,
    Rule,
    Spider,
)


class OnSite:
    allowed_domains = ["127.0.0.1"]
    start_paths = ["/"]

    def __init__(self, origin, **arguments):
        super().__init__(**arguments)
        self.origin = origin
        self.start_urls = [origin + path for path in self.start_paths]

    def note(self, response, **more):
        return {"url": response.url, "rule": response.meta.get("rule"), **more}


class Everything(OnSite, CrawlSpider):
    name = "everything"
    rules = (Rule(LinkExtractor(allow=""), callback="note", follow=True),)


class OneHop(OnSite, CrawlSpider):
    name = "one-hop"
    rules = (Rule(callback="seen"),)

    def seen(self, response):
        keys = ("depth", "link_text", "redirect_urls", "redirect_reasons")
        referer = response.request.headers.get("referer").decode()
        yield self.note(response, referer=referer, **{k: response.meta.get(k) for k in keys})


class AuthorsAndTags(OnSite, CrawlSpider):
    name = "authors-and-tags"
    rules = (
        Rule(LinkExtractor(deny=("author", "tag"))),
        Rule(LinkExtractor(allow="author"), callback="note", cb_kwargs={"kind": "author"}),
        Rule(LinkExtractor(allow=re.compile("TAG", re.I)), callback="note"),
    )


def born(response):
    return [{"born": response.css(".author-born-date::text").re_first(r"\d+")}]


class Callables(OnSite, CrawlSpider):
    name = "callables"
    rules = (
        Rule(LinkExtractor(restrict_text=r"\(about\)"), callback=born),
        Rule(
            LinkExtractor(restrict_xpaths="//li[@class='next']"),
            callback=lambda response: [{"page": response.url}],
            follow=True,
        ),
    )

    def parse_start_url(self, response):
        yield {"start": response.url, "meta": sorted({"rule", "link_text"} & response.meta.keys())}

    def process_results(self, response, results):
        return [{**item, "processed": True} for item in results]


class Hooks(OnSite, CrawlSpider):
    name = "hooks"
    rules = (
        Rule(LinkExtractor("/tag/"), "note", process_links="without_love"),
        Rule(LinkExtractor("/tag/|/author/"), "note", {"a": 1, "b": 1}, process_request="marked"),
        Rule(LinkExtractor("/author/|/page/2/"), "note", process_request="rerouted"),
    )

    def without_love(self, links):
        return [link for link in links if "love" not in link.url]

    def marked(self, request, response):
        request.cb_kwargs["b"] = response.url
        return None if "Bo" in request.url else request

    def rerouted(self, request, response):
        return request.replace(url=f"{self.origin}/page/3/", callback=self.elsewhere)

    def elsewhere(self, response):
        return self.note(response, elsewhere=True)


class Asynchronous(OnSite, CrawlSpider):
    name = "asynchronous"
    rules = (
        Rule(LinkExtractor("/author/"), "listed"),
        Rule(LinkExtractor(r"\d/page/\d"), "generated", follow=True),
    )

    async def listed(self, response):
        await asyncio.sleep(0.01)
        return [self.note(response)]

    async def generated(self, response):
        for text in response.css("span.text::text").getall():
            await asyncio.sleep(0)
            yield {"text": text}


@dataclasses.dataclass
class Quote:
    text: str
    tags: tuple
    born: int | None = None


class Author(pydantic.BaseModel):
    name: str
    quotes: list[str] = []


class Following(OnSite, Spider):
    name = "following"

    def parse(self, response):
        for quote in response.css("div.quote"):
            item = Quote(quote.css(".text::text").get(), tuple(quote.css(".tag::text").extract()))
            carried = {"item": item, "when": datetime.date(2020, 1, 2), "keys": {1: b"x"}}
            link = quote.xpath("a[1]")[0]
            yield response.follow(link, self.author, meta=carried, dont_filter=True)
        yield from response.follow_all(css="li.next a")

    def author(self, response):
        item, name = response.meta["item"], response.css("h3::text").extract_first()
        item.born = int(response.css(".author-born-date::text").get())
        yield item
        yield Author(name=name, quotes=[item.text])
        yield {"kept": repr([item.tags, response.meta["when"], response.meta["keys"]])}


class Closures(OnSite, Spider):
    name = "closures"

    def parse(self, response):
        links = LinkExtractor("/author/").extract_links(response)
        for place, link in enumerate(links):
            yield response.follow(link, lambda r, place=place: self.note(r, place=place))
        yield from response.follow_all(["login"], partial(self.note, by="partial"))
        yield response.follow(response.css("li.next a::attr(href)")[0], self.note, priority=3)


class Errors(OnSite, CrawlSpider):
    name = "errors"
    start_paths = ["/odd/"]
    custom_settings = {"RETRY_TIMES": 0, "ROBOTSTXT_OBEY": True}
    rules = (Rule(callback="seen", errback="failed", follow=True),)

    def seen(self, response):
        text = response.text if hasattr(response, "text") else None
        yield self.note(
            response,
            size=len(response.body),
            text=text,
            type=response.headers["content-type"].decode(),
            hops=response.meta.get("redirect_reasons"),
        )

    def failed(self, failure):
        if failure.check(HttpError):
            response = failure.value.response
            yield {"status": response.status, "title": response.css("title::text").get()}
            yield Request(f"{self.origin}/page/5/", self.note, cb_kwargs={"after": "an error"})
        else:
            yield {"refused": failure.request.url, "ignored": bool(failure.check(IgnoreRequest))}


class HandledStatuses(OnSite, CrawlSpider):
    name = "handled-statuses"
    start_paths = ["/odd/"]
    handle_httpstatus_list = [404, 301]
    rules = (Rule(LinkExtractor("missing|hop|behind"), "seen", follow=True),)

    def seen(self, response):
        location = response.headers.get("Location", "").decode()
        return self.note(response, status=response.status, location=location)


class OtherTypes(OnSite, Spider):
    name = "other-types"

    async def start(self):
        yield Request(f"{self.origin}/odd/data.json", self.data)
        yield Request(f"{self.origin}/odd/feed.xml", self.feed)
        yield Request(f"{self.origin}/odd/korean", self.korean)
        yield Request(f"{self.origin}/odd/korean", self.data)

    def data(self, response):
        yield from response.json()["rows"]
        yield {"picked": response.jmespath("rows[*].n").getall()}

    def feed(self, response):
        yield {
            "entry": response.xpath("//Entry/text()").get(),
            "joined": response.urljoin("../a b"),
        }

    def korean(self, response):
        yield {"title": response.css("title::text").get(), "encoding": response.encoding}
        changed = response.replace(body=response.text.replace("문", "구"))
        yield {"changed": changed.css("title::text").get()}
        yield {"query": response.follow("/echo?q=인용").url}


class Posting(OnSite, Spider):
    name = "posting"

    def parse(self, response):
        echo = f"{self.origin}/echo"
        for number in (1, 2, 2):
            body, headers = json.dumps({"page": number}), {"X-Token": "k3y"}
            yield Request(echo, self.echoed, "POST", headers, body)
        yield Request(echo, self.echoed, "PUT", body=b"\0raw")
        yield Request(echo, self.echoed)
        yield Request(f"{self.origin}/odd/resend", self.echoed, "POST", body="again")
        yield FormRequest(echo, self.echoed, formdata={"a": ["1", "é"], "b": "x y"})
        yield FormRequest(f"{echo}?old=1", self.echoed, method="GET", formdata={"q": "é"})

    def echoed(self, response):
        return {key: response.json()[key] for key in ("method", "path", "body", "X-Token")}


class LoggingIn(OnSite, Spider):
    name = "logging-in"

    async def start(self):
        yield Request(f"{self.origin}/login", cookies={"theme": "dark"})

    def parse(self, response):
        filled = {"user": "ada", "password": "hunter2", "stay": None}
        return FormRequest.from_response(response, formid="in", formdata=filled, callback=self.seen)

    def seen(self, response):
        said = response.json()
        return {"method": said["method"], "cookies": sorted(said["Cookie"].split("; "))}


class Extractors(OnSite, Spider):
    name = "extractors"
    start_paths = ["/odd/links"]
    choices = {
        "default": {},
        "allow and deny": {"allow": ["one", "two"], "deny": "#part"},
        "allow_domains": {"allow_domains": "other.test"},
        "deny_domains": {"deny_domains": ["other.test"], "allow": r"\.test"},
        "regions": {"restrict_css": ["#menu", "a[rel]"], "restrict_xpaths": "//map"},
        "tags": {"tags": ("img", "iframe"), "attrs": ("src", "data-full"), "deny_extensions": []},
        "any": {"tags": "*", "attrs": "*", "deny_tags": "a", "deny_attrs": ["id", "class"]},
        "canonicalize": {"canonicalize": True},
        "not unique": {"unique": False, "restrict_css": "#menu"},
        "process_value": {"process_value": lambda v: (m := re.search("'(.*)'", v)) and m[1]},
        "deny_extensions": {"deny_extensions": "gz"},
        "restrict_text": {"restrict_text": ["again", "^T"]},
        "no strip": {"strip": False, "allow": "two"},
    }

    def parse(self, response):
        for name, options in self.choices.items():
            links = LinkExtractor(**options).extract_links(response)
            yield {name: [[link.url, link.text, link.fragment, link.nofollow] for link in links]}


class Raising(OnSite, CrawlSpider):
    name = "raising"
    rules = (Rule(LinkExtractor(r"\d/page/\d"), "seen", follow=True),)

    def seen(self, response):
        yield self.note(response)
        if "/3/" in response.url:
            raise KeyError("price")


class Closing(OnSite, Spider):
    name = "closing"

    def parse(self, response):
        yield self.note(response)
        if "/3/" in response.url:
            raise CloseSpider("enough")
        yield from response.follow_all(xpath="//li/a/@href")


class Shallow(OnSite, CrawlSpider):
    name = "shallow"
    custom_settings = {"DEPTH_LIMIT": 2, "DEFAULT_REQUEST_HEADERS": {"X-Token": "all"}}
    rules = (Rule(LinkExtractor(r"\d/page/\d"), "seen", follow=True),)

    def seen(self, response):
        yield self.note(response, depth=response.meta["depth"])
        yield response.follow("/echo", lambda echoed: {"token": echoed.json()["X-Token"]})


class BackToTheRules(OnSite, CrawlSpider):
    name = "back-to-the-rules"
    start_paths = ["/login", "/login"]
    rules = (Rule(LinkExtractor("/author/"), "note"),)

    def parse_start_url(self, response, hint=None):
        yield self.note(response, hint=hint)
        yield response.follow("/page/2/", cb_kwargs={"hint": "no callback"})
        yield response.follow("/page/5/", self.note)
