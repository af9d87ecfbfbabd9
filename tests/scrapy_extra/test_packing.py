"""Requests and items as JSON and back."""

# ruff: noqa: E402
import json
import sys
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import Enum
from functools import partial

import pytest
from needs import needs_scrapy

needs_scrapy()

from scrapy import Field, Item, Request, Spider
from scrapy.http import HtmlResponse, JsonRequest
from scrapy.loader import ItemLoader

from linksieve.scrapy.exchange import PackedRequest
from linksieve.scrapy.packing import Packer, Unstorable
from linksieve.spider.values import LostValue

URL = "http://a.example/"
PAGE = HtmlResponse(URL, body="<h1>Чай</h1><ul><li>one<li>two</ul>", encoding="cp1251")


class Book(Item):
    title = Field()
    more = Field()


@dataclass
class Author:
    name: str


class Colour(Enum):
    RED = 1


class Rendered(Request):
    def __init__(self, url, wait):
        super().__init__(url)
        self.wait = wait


class Reader(Spider):
    name = "reader"

    def read(self, response, shelf=None):
        return shelf


SPIDER = Reader()
PACKER = Packer(SPIDER)


def carried(value):
    request = Request(URL, meta={"it": value})
    return PACKER.unpack_request(PACKER.pack_request(request)).meta["it"]


def test_a_request_keeps_every_attribute_and_its_secrets_are_set_apart():
    request = JsonRequest(
        "http://ada:pw1@a.example/?q=é#top",
        data={"key": "pw2"},
        headers={"X-Token": [b"pw3", b"\xff"], "Accept": "*/*"},
        cookies={"session": "pw4"},
        meta={"proxy": "http://me:pw5@proxy.example", "depth": 2, 7: (1, 2)},
        cb_kwargs={"shelf": 3, "password": "pw6"},
        callback=SPIDER.read,
        errback=SPIDER.parse,
        priority=-3,
        dont_filter=True,
        flags=["seen"],
        encoding="latin-1",
        dumps_kwargs={"indent": 1},
    )
    packed = PACKER.pack_request(request)
    assert PACKER.unpack_request(packed).to_dict(spider=SPIDER) == request.to_dict(spider=SPIDER)
    assert "pw" not in packed.public
    assert PACKER.pack_request(Request(URL, SPIDER.read, meta={"rule": 0})).secret is None


@pytest.mark.parametrize("key", ["pwd", "session_id", "jwt", "apiKey", "authorization", "cookies"])
def test_a_key_that_names_a_secret_anywhere_else_names_one_in_meta_too(key):
    packed = PACKER.pack_request(Request(URL, meta={key: "hunter2", "author": "Ada"}))
    assert "hunter2" not in packed.public and "Ada" in packed.public


def test_a_request_of_the_projects_own_class_keeps_its_state():
    back = PACKER.unpack_request(PACKER.pack_request(Rendered(URL, wait=3)))
    assert (type(back), back.url, back.wait) == (Rendered, URL, 3)


@pytest.mark.parametrize(
    "value",
    [
        Book(title="T", more=[Author("A"), Book(title=Decimal("1.10"))]),
        OrderedDict(b=1, a=Colour.RED),
        {"$": datetime(2020, 1, 2), (1, 2): {b"\xff"}},
    ],
)
def test_a_value_keeps_its_type(value):
    for back in (carried(value), PACKER.unpack_item(PACKER.pack_item(value))):
        assert (type(back), repr(back)) == (type(value), repr(value))


def test_a_callback_may_be_a_partial():
    assert carried(partial(SPIDER.read, shelf=4))(None) == 4


def test_a_loader_goes_on_where_it_was():
    loader = ItemLoader(Book(), response=PAGE, unit="cm")
    loader.add_css("title", "h1::text")
    back = carried(loader.nested_css("li:last-child"))
    back.add_xpath("more", "text() | preceding-sibling::li/text()")
    assert dict(back.parent.load_item()) == {"title": ["Чай"], "more": ["one", "two"]}
    assert back.parent.context["item"] is back.parent.item
    assert back.parent.context["unit"] == "cm"
    assert back.parent.context["response"].text == PAGE.text
    assert carried(PAGE.css("li::text")).getall() == ["one", "two"]


def test_what_cannot_be_stored_is_named():
    class Local(Item):
        pass

    endless = []
    endless.append(endless)
    for value, name in (
        (lambda: 0, "a lambda"),
        (iter([]), "list_iterator"),
        (Local(), "a Local"),
        (endless, "contains itself"),
    ):
        with pytest.raises(Unstorable, match=name):
            carried(value)


def test_an_item_is_stored_whatever_it_holds():
    packed = PACKER.pack_item(Book(title=range(3), more=[b"\xff", float("nan"), "\ud800"]))
    assert json.loads(packed.plain) == {"title": "range(0, 3)", "more": ["\\xff", None, "\ud800"]}
    assert type(PACKER.unpack_item(packed)) is Book
    assert PACKER.pack_item({"plain": [1, "a"]}).typed is None


@pytest.mark.parametrize(
    "tagged",
    [
        ["item", "subprocess:Popen", {"args": "true"}],
        ["loader", "subprocess:Popen", {}],
        ["response", "subprocess:Popen", {}, ""],
        ["member", "os:system", "true"],
        ["item", "this:Anything", {}],
        ["function", "eval"],
    ],
)
def test_unpacking_imports_and_calls_nothing_that_the_file_names(tagged):
    with pytest.raises(LostValue):
        PACKER.unpack_request(PackedRequest(json.dumps({"url": URL, "meta": {"a": {"$": tagged}}})))
    assert "this" not in sys.modules
