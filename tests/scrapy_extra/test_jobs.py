"""Which runs are one job, and when a job has finished."""

import pytest
from loopback import Reply, page
from scrapy_chain import CHAIN, PAGES, items_in

import linksieve

CLOSING = CHAIN.replace(
    "yield {",
    """if response.url.endswith("/2"):
                raise scrapy.exceptions.CloseSpider("caught up")
            yield {""",
)
SCRIPT = """
    import sys, scrapy
    from scrapy.crawler import CrawlerProcess

    SETTINGS = {"ADDONS": {"linksieve.scrapy.Addon": 0}}

    class Section(scrapy.Spider):
        name = "section"

        async def start(self):
            yield scrapy.Request(f"{sys.argv[1]}/{self.section}")

        def parse(self, response):
            yield {"section": self.section}
"""


@pytest.mark.parametrize(
    ("code", "flags"), [(CLOSING, ()), (CHAIN, ("-s", "CLOSESPIDER_PAGECOUNT=2"))], ids=["1", "2"]
)
def test_under_the_addon_a_spider_that_closed_itself_starts_over(chain, site, code, flags):
    chain.folder.write("chain.py", code)
    for _ in range(2):
        chain(*flags, "-o", "items.jsonl", addon=True)
        assert site.requested()[:2] == ["/0", "/1"]
    assert [item["page"] for item in items_in(chain.folder)].count(0) == 2
    assert (chain.folder / "c.previous.crawl").exists()


def test_runspider_resumes_what_a_limit_closed_under_the_addon(chain, site):
    chain("-s", "CLOSESPIDER_PAGECOUNT=2", addon=True)
    chain("-O", "items.jsonl")
    assert "/0" not in site.requested()
    assert items_in(chain.folder) == PAGES


def test_a_failed_run_does_not_push_out_the_last_good_crawl(chain):
    chain(addon=True)
    chain.folder.write("chain.py", CHAIN.replace("yield {", "yield 1 / 0 or {"))
    for _ in range(2):
        chain(addon=True)
    with linksieve.open_graph(chain.folder / "c.crawl") as graph:
        assert list(graph.items) == PAGES


def test_runspider_refuses_a_store_that_has_other_arguments(chain, site):
    chain("-a", "currency=EUR", "-a", "password=hunter2", "--max-pages", "2")
    error = chain("-a", "currency=USD", "-a", "password=hunter2", status=2).stderr
    assert "c.crawl was made with other arguments" in error
    assert not site.log
    assert b"hunter2" not in (chain.folder / "c.crawl").read_bytes()
    chain("-a", "password=hunter2", "-a", "currency=EUR")
    assert "/0" not in site.requested()


def test_under_the_addon_each_job_has_its_file_and_resumes_from_it(chain, site):
    chain.folder.write("chain.py", CHAIN.replace("yield {", "yield {'in': self.currency, "))
    euros, dollars = (("-a", f"currency={name}", "-O", f"{name}.jsonl") for name in ("EUR", "USD"))
    chain(*euros, "-a", "_job=1", killed_at=3, addon=True)
    chain(*dollars, addon=True)
    assert len(site.log) == 6
    chain(*euros, "-a", "_job=2", addon=True)
    assert site.requested() == ["/3", "/4", "/5"]
    for name in ("EUR", "USD"):
        assert items_in(chain.folder, f"{name}.jsonl") == [{"in": name, **each} for each in PAGES]
    chain(*dollars, addon=True)
    assert len(list(chain.folder.folder.glob("c-*.crawl"))) == 2  # with its previous one


def test_one_process_runs_a_spider_several_times_at_once(project, serve):
    site, folder = serve({"*": page()}), project()
    runs = """
    process = CrawlerProcess(SETTINGS)
    for section in ("tea", "coffee", "tea", "tea"):
        process.crawl(Section, section=section)
    process.start()
    """
    folder.write("script.py", SCRIPT + runs)
    folder.python("script.py", site.origin)
    assert sorted(site.requested()) == ["/coffee", "/tea", "/tea", "/tea"]
    sections = []
    for store in folder.folder.glob("section*.crawl"):
        with linksieve.open_graph(store) as graph:
            sections += [item["section"] for item in graph.items]
    assert sorted(sections) == ["coffee", "tea", "tea", "tea"]


def test_a_projects_tests_can_use_get_crawler(project, serve):
    site, folder = serve({"*": Reply("")}), project()
    uses = """
    import os
    from scrapy.utils.reactor import install_reactor
    install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
    from scrapy.utils.test import get_crawler
    from twisted.internet import reactor

    crawler = get_crawler(Section, SETTINGS | {"FEEDS": {"items.jsonl": {"format": "jsonl"}}})
    assert Section.from_crawler(crawler).name == "section"
    assert not os.path.exists("section.crawl")
    crawler.crawl(section="tea").addBoth(lambda _: reactor.stop())
    reactor.run()
    """
    folder.write("script.py", SCRIPT + uses)
    folder.python("script.py", site.origin)
    assert items_in(folder) == [{"section": "tea"}]
    assert (folder / "section.crawl").exists()
