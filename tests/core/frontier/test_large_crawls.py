"""The known URLs and the queues are in the crawl file, behind caches."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from loopback import Reply, page

import linksieve
from linksieve.core.frontier.table import UrlTable

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


def wide(hit):
    return page(*(f"{hit.path}{n}/" for n in range(12)), "/", f"{hit.path}a.pdf")


def stored_totals_are_true(store):
    with closing(sqlite3.connect(store)) as db:
        kept = db.execute("SELECT state, reason, detail, urls FROM totals WHERE urls")
        rows = db.execute("SELECT state, coalesce(reason, ''), coalesce(detail, '') FROM verdicts")
        return {row[:3]: row[3] for row in kept} == Counter(rows)


def test_the_order_and_the_reasons_do_not_depend_on_the_caches(serve, tmp_path, caches):
    site, store = serve({"*": wide, "/robots.txt": ""}), tmp_path / "s.crawl"
    for pages in (5, 20):
        graph = linksieve.crawl(site.url(), store=store, max_pages=pages, concurrency=1)
        assert {node.reason for node in graph if not node.scanned} == {"max-pages"}
        assert f"{11 * pages + 1}  max-pages: max_pages ({pages})" in linksieve.summary(graph)
        assert stored_totals_are_true(store)
    breadth_first = ["/", *(f"/{n}/" for n in range(12)), *(f"/0/{n}/" for n in range(7))]
    assert site.requested() == breadth_first


def test_the_queue_of_a_host_that_is_down_has_its_reason(serve, tmp_path, caches):
    site, store = serve({"/": wide, "/0/": wide, "*": Reply(status=502)}), tmp_path / "s.crawl"
    site.routes["/robots.txt"] = lambda hit: "" if len(site.log) < 2 else Reply(status=502)
    graph = linksieve.crawl(site.url(), store=store, retries=0, concurrency=1)
    assert Counter(node.reason for node in graph) == {None: 2, "host-down": 23}
    assert "23  host-down" in linksieve.summary(graph) and stored_totals_are_true(store)


def test_the_summary_of_a_large_crawl_samples_it(serve, monkeypatch):
    monkeypatch.setattr("linksieve.reports.diagnose.summary.LARGE", 100)
    monkeypatch.setattr("linksieve.reports.diagnose.summary._SAMPLE", 50)
    site = serve({"/": page(*(f"/shelf/{n}" for n in range(300)))})
    said = linksieve.summary(linksieve.crawl(site.url(), max_pages=1, exclude=["/never"]))
    assert re.search(r"~(29\d|30\d)  /shelf/", said)
    assert "check --against" in said and "never matched" not in said


def test_resuming_loads_no_more_urls_as_the_crawl_grows(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("linksieve.core.frontier.backlog.READ_AT_ONCE", 5)
    monkeypatch.setattr("linksieve.core.frontier.judge.MOST_SETTLED", 5)
    site, store = serve({"*": wide, "/robots.txt": ""}), tmp_path / "s.crawl"
    linksieve.crawl(site.url(), store=store, max_pages=100).close()
    loaded, cache = [], UrlTable._cache
    monkeypatch.setattr(
        UrlTable, "_cache", lambda self, record: cache(self, loaded.append(record) or record)
    )
    assert len(linksieve.crawl(site.url(), store=store, max_pages=101)) == 1213
    assert len(loaded) < 30
