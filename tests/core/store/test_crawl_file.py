"""Running again on a file, files that are not ours, and format versions."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from loopback import Reply, in_turn, page

import linksieve
from linksieve import CrawlFileError, LinksieveWarning, URLRule


@pytest.fixture
def site(serve):
    return serve({"/": page("/a", "/b", "/private"), "/a": page("/deep"), "*": page()})


@pytest.fixture
def store(tmp_path):
    return tmp_path / "site.crawl"


def execute(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql).fetchall()


def test_settings_that_are_left_out_keep_their_stored_value(site, store):
    rules = [URLRule(pattern="/private", should_scan=False)]
    linksieve.crawl(site.url(), store=store, url_rules=rules, max_pages=1).close()
    linksieve.crawl(site.url(), store=store, max_pages=100).close()
    assert sorted(site.requested()) == ["/", "/a", "/b", "/deep"]


def test_a_finished_file_is_never_passed_off_as_a_new_crawl(site, store, cli):
    linksieve.crawl(site.url(), store=store).close()
    asked = len(site.log)
    with pytest.warns(LinksieveWarning, match="finished"):
        assert len(linksieve.crawl(site.url(), store=store)) == 5
    said = cli("crawl", site.url(), "--store", store, status=2).stderr
    assert "--update" in said and "--fresh" in said and len(site.log) == asked
    cli("crawl", site.url(), "--store", store, "--fresh")
    assert len(site.log) == 2 * asked


def test_retry_failed_asks_only_for_what_failed(site, store):
    site.routes["/a"] = in_turn(Reply(status=403), page("/deep"))
    linksieve.crawl(site.url(), store=store).close()
    site.log.clear()
    graph = linksieve.crawl(site.url(), store=store, retry_failed=True)
    assert site.requested() == ["/a", "/deep"] and graph.get_stats()["failed"] == 0


def truncate(path):
    path.write_bytes(path.read_bytes()[:9000])


def scribble(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xff" * 8192 + data[16384:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("my notes"), "is not a crawl file"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "is not a crawl file"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "is from a newer linksieve"),
        (truncate, "is damaged"),
        (scribble, "is damaged"),
    ],
)
def test_an_unusable_file_gets_one_line_and_is_left_untouched(site, store, cli, spoil, message):
    linksieve.crawl(site.url(), store=store, max_pages=1).close()
    spoil(store)
    before = store.read_bytes()
    for command in (
        ["crawl", site.url(), "--max-pages", 9, "--store", store],
        ["explain", store, "/"],
    ):
        (line,) = cli(*command, status=2).stderr.splitlines()
        assert message in line
    assert store.read_bytes() == before and list(store.parent.iterdir()) == [store]


def test_other_start_urls_are_refused_and_fresh_spares_a_strangers_file(site, store):
    linksieve.crawl(site.url(), store=store).close()
    before = store.read_bytes()
    with pytest.raises(CrawlFileError, match="has other start URLs"):
        linksieve.crawl(site.url("/a"), store=store)
    assert store.read_bytes() == before

    store.write_text("my notes")
    with pytest.raises(CrawlFileError, match="is not a crawl file"):
        linksieve.crawl(site.url(), store=store, fresh=True)
    assert store.read_text() == "my notes"


def test_a_copy_without_its_wal_is_not_taken_for_a_strangers_file(store):
    execute(store, "PRAGMA journal_mode = WAL")
    with pytest.raises(CrawlFileError, match="copy the -wal file"):
        linksieve.open_graph(store)


def test_a_finished_crawl_is_one_whole_file_with_a_reader_open(site, store, tmp_path):
    readers = []

    def open_a_reader(hit):
        readers.append(linksieve.open_graph(store))
        return page()

    site.routes["/deep"] = open_a_reader
    linksieve.crawl(site.url(), store=store).close()
    copy = shutil.copy(store, tmp_path / "copy.crawl")
    assert len(linksieve.open_graph(copy)) == len(readers[0]) == 5
    assert "Nothing is left" in linksieve.summary(readers[0])


@pytest.mark.parametrize("view", ["pages", "urls"])
def test_a_url_is_found_without_reading_the_others(site, store, view):
    linksieve.crawl(site.url(), store=store).close()
    plan = execute(store, f"EXPLAIN QUERY PLAN SELECT * FROM {view} WHERE url = '{site.url()}'")
    assert {step.split()[0] for *_, step in plan} == {"SEARCH"}
