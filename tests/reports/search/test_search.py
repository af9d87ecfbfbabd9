import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from loopback import Reply, page
from systems import posix_only

import linksieve
from linksieve.core.store import search_index
from linksieve.core.store.search_index import COMMON, Passage, SearchIndex

TEXTS = {
    "/tides": "<h1>Tides</h1><p>The sea rises twice a day.<h2 id=neap>Neap tides</h2><p>They are "
    "the weakest, and boats may not leave.<h2 id=gauge>The gauge</h2><p>Call os.read_level(3).",
    "/fees": "<h1>Fees</h1><p>A berth at the café costs more at neap tides AND at springs.",
    "/ja": "<p>今日の満潮は正午です。東京都の港。",
    "/zh": "<p>港口办公室五点关门。",
    "/ko": "<p>항구에서 배가 출발합니다.",
    "/uk": "<p>Об’єкти при́стані охороняють уночі.",
    "/hi": "<p>बंदरगाह पाँच बजे बंद होता है",
}


class Harbour:
    def __init__(self, serve, store):
        self.texts, self.store = dict(TEXTS), store
        self.site = serve({"*": self.answer})

    def answer(self, hit):
        if hit.path == "/":
            return page(body="".join(f"<nav><a href={path}>.</a></nav>" for path in self.texts))
        found = hit.path in self.texts
        return page(body=f"<main>{self.texts[hit.path]}</main>") if found else Reply(status=404)

    def crawl(self, **settings):
        linksieve.crawl(self.site.url(), store=self.store, **{"keep_html": True} | settings).close()

    def results(self, query):
        with linksieve.open_graph(self.store) as graph:
            return linksieve.search(graph, query)

    def links(self, query):
        return [self.site.path(result.link) for result in self.results(query)]


@pytest.fixture
def harbour(serve, tmp_path):
    harbour = Harbour(serve, tmp_path / "site.crawl")
    harbour.crawl()
    return harbour


def test_queries(harbour):
    expected = {
        "neap tides": ["/tides#neap", "/fees"],
        "weak boat leaving": ["/tides#neap"],
        "how weakest xylophone": ["/tides#neap"],
        "CAFE": ["/fees"],
        "read_level": ["/tides#gauge"],
        "満潮": ["/ja"],
        "東京都": ["/ja"],
        "潮": ["/ja"],
        "办公室": ["/zh"],
        "항구": ["/ko"],
        "항구는": ["/ko"],
        "об'єкт": ["/uk"],
        "ПРИСТАНЬ": ["/uk"],
        "बंदरगाह": ["/hi"],
        "xylophone": [],
    }
    assert {query: harbour.links(query) for query in expected} == expected


def test_a_query_is_text(harbour):
    for query in ['"berth', "berth*)", "text: berth", "-berth", "berth\0\ud800", "^berth NEAR/("]:
        assert harbour.links(query) == ["/fees"]
    assert harbour.links("AND springs") == ["/fees"]
    assert harbour.links("NOT") == ["/tides#neap"]
    assert harbour.links(" *\"' ") == []
    with pytest.raises(linksieve.InputError, match="at most 1,000 characters"):
        harbour.links("berth " * 1000)


def test_the_command_gives_each_sections_place_and_snippet(harbour, cli):
    filler = "The wind is light. " * 40
    harbour.texts["/long"] = (
        f"<h1>Log</h1><h2 id=may>May</h2><p>{filler}A \x1b[2J squall came. {filler}"
    )
    harbour.crawl(update=True)
    done = cli("search", "site.crawl", "--squall", "--json")
    row = json.loads(done.stdout)
    assert (row["url"], row["headings"]) == (harbour.site.url("/long"), ["Log", "May"])
    assert "squall came" in row["snippet"] and len(row["snippet"]) < 250
    again = cli("search", "site.crawl", "squall", "came")
    assert (
        again.stdout.startswith(f"Log > May\n  {row['link']}\n  …") and "\x1b" not in again.stdout
    )
    assert "Indexing" in done.stderr and not again.stderr


def test_the_index_follows_updates_that_it_did_not_see(harbour, monkeypatch):
    assert harbour.links("berth") == ["/fees"]
    del harbour.texts["/fees"]
    harbour.crawl(update=True)
    harbour.texts["/tides"] = "<h1>Tides</h1><p>A berth dries out."
    harbour.crawl(update=True)
    monkeypatch.setattr(search_index.SearchIndex, "empty", None)  # it is not built again
    assert (harbour.links("berth"), harbour.links("neap tides weakest")) == (["/tides"], ["/tides"])
    assert harbour.links("weakest") == [] and harbour.links("満潮") == ["/ja"]
    index = harbour.store.with_name("site.crawl-search")
    assert b"boats may not leave" not in index.read_bytes()


@pytest.mark.parametrize("way", ["fresh", "deleted", "history too short"])
def test_the_index_of_another_crawl_is_built_again(harbour, way):
    assert harbour.links("berth") == ["/fees"]
    harbour.texts["/fees"] = "<p>Moorings are free."
    if way == "deleted":
        harbour.store.unlink()
    for _ in range(4 if way == "history too short" else 1):
        harbour.crawl(
            **{"fresh": {"fresh": True}, "deleted": {}}.get(way, {"update": True, "keep_runs": 2})
        )
    assert (harbour.links("berth"), harbour.links("moorings")) == ([], ["/fees"])


def test_a_mistyped_flag_is_no_part_of_the_query(harbour, cli):
    refused = cli("search", "site.crawl", "tides", "--limt", "1", status=2)
    assert "no option --limt" in refused.stderr


def test_a_page_comes_before_a_list_that_has_its_heading(harbour):
    harbour.texts["/wages"] = "<h1>Staff</h1><p>All of them.<h2>Pilots</h2><p>They are paid well."
    harbour.texts["/pilots"] = "<h1>Pilots</h1><p>They board at the outer buoy."
    harbour.crawl(fresh=True, concurrency=1)
    assert harbour.links("pilots") == ["/pilots", "/wages"]


def test_searches_at_once_share_one_index(harbour):
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(harbour.links, ["berth"] * 4)) == [["/fees"]] * 4


def test_a_word_that_is_everywhere_still_finds_and_filters(harbour, monkeypatch):
    monkeypatch.setattr("linksieve.reports.search.results.COMMON", 2)
    assert harbour.links("tides berth") == ["/fees"]
    assert len(harbour.links("the")) == 4


def test_the_best_of_very_many_matches_is_found_though_it_was_indexed_last():
    def passage(url, text):
        return Passage(url, None, [], url, None, 0, text)

    with closing(SearchIndex.temporary(str)) as index, index.writing():
        index.empty()
        index.replace("/many", [passage("/many", "fees and many other matters")] * (COMMON + 1))
        index.replace("/best", [passage("/best", "fees")])
        assert [each.url for each in index.best(["fees"], ["fees"], 1)] == ["/best"]


@posix_only("file modes")
def test_the_index_is_as_private_as_the_crawl(harbour):
    index = harbour.store.with_name("site.crawl-search")
    for mode in (0o640, 0o600):
        harbour.store.chmod(mode)
        harbour.links("berth")
        assert index.stat().st_mode & 0o777 == mode


def test_what_is_in_the_way_is_named(harbour):
    index = harbour.store.with_name("site.crawl-search")
    index.write_text("My notes")
    with pytest.raises(linksieve.CrawlFileError, match="is no search index"):
        harbour.links("berth")
    assert index.read_text() == "My notes"
    index.unlink()
    harbour.links("berth")
    os.truncate(index, 5000)
    with pytest.raises(linksieve.CrawlFileError, match="delete it"):
        harbour.links("berth")


def test_a_crawl_without_html_says_so(serve, tmp_path):
    harbour = Harbour(serve, tmp_path / "site.crawl")
    harbour.crawl(keep_html=False)
    with pytest.raises(linksieve.InputError, match="--keep-html"):
        harbour.links("berth")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["site.crawl"]
