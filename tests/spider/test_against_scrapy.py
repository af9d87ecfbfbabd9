"""The same spiders give the same items here and in Scrapy."""

import json
import re
import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from loopback import ROOT
from needs import needs_scrapy

import linksieve

TWINS = Path(__file__).with_name("twins.py")
SPIDERS = {
    each.name: each
    for each in runpy.run_path(str(TWINS)).values()
    if isinstance(each, type) and getattr(each, "name", None)
}

SCRAPY_IMPORTS = """
from scrapy import FormRequest, Request, Spider
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.spiders import CrawlSpider, Rule
"""
RUN_ALL = """
import sys
import job, twins
from scrapy.crawler import AsyncCrawlerProcess
process = AsyncCrawlerProcess({
    "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "HTTPPROXY_ENABLED": False,
    "LOG_LEVEL": "ERROR", "FEEDS": {"%(name)s.jsonl": {"format": "jsonl"}},
})
for spider in vars(twins).values():
    if isinstance(spider, type) and getattr(spider, "name", None):
        process.crawl(spider, origin=sys.argv[1])
process.crawl(job.Headings, start=sys.argv[1] + "/")
process.start()
"""


@pytest.fixture(scope="module")
def scrapy_items(lasting_quotes, tmp_path_factory):
    needs_scrapy()
    folder = tmp_path_factory.mktemp("scrapy")
    for source, name in ((TWINS, "twins.py"), (ROOT / "bench/spider_job.py", "job.py")):
        ours = r"(?m)^from linksieve import (\([^)]*\)|.*)"
        (folder / name).write_text(re.sub(ours, SCRAPY_IMPORTS, source.read_text()))
    command = [sys.executable, "-c", RUN_ALL, lasting_quotes.origin]
    subprocess.run(command, cwd=folder, check=True, timeout=120)
    return lambda name: map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines())


def in_order(items):
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


@pytest.mark.parametrize("name", SPIDERS)
def test_items_equal_scrapys(name, lasting_quotes, scrapy_items, either_way):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", linksieve.LinksieveWarning)
        graph = linksieve.run_spider(SPIDERS[name], {"origin": lasting_quotes.origin})
    assert graph.items, [str(each.message) for each in heard]
    assert len(graph.problems) == (name == "raising"), graph.problems
    assert in_order(graph.items) == in_order(scrapy_items(name))


def test_the_benchmarks_spider_is_also_scrapys(lasting_quotes, scrapy_items):
    spider = runpy.run_path(str(ROOT / "bench/spider_job.py"))["Headings"]
    graph = linksieve.run_spider(spider, {"start": lasting_quotes.url()})
    assert len(graph.items) == 28
    assert in_order(graph.items) == in_order(scrapy_items("headings"))
