"""The runs that a file keeps, and the updates that are not published."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from loopback import Reply, outline, page, redirect

import linksieve
from linksieve import CrawlFileError, InputError, LinksieveWarning

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

SOON = page(title="Back soon")
RUINS = {
    "a holding page": ({"/": SOON}, "no longer linked, since http.* is now headed 'Back soon'"),
    "a redirect": ({"/": redirect("/n0")}, "now redirects to http.*/n0"),
    "404s": ({"*": Reply(status=404)}, r"/n\d+ is now failed \(HTTP 404"),
    "robots.txt": ({"/robots.txt": "User-agent: *\nDisallow: /n"}, "Disallow: /n"),
    "one page for every note": ({"*": SOON}, "30 now show the same page"),
    "that with an id": (
        {"*": lambda hit: f"<title>Back soon</title>Request {hit.at}"},
        "30 now show the same page",
    ),
}


def counts(run):
    return run.kind, run.pages, run.new, run.changed, run.gone, run.failing


def test_each_run_is_listed_with_what_it_changed(notes, cli):
    notes.crawl(max_pages=11)
    notes.crawl(max_pages=None)
    notes.edit("/n1", "/n2")
    notes.texts["/new"] = notes.texts.pop("/n3")
    notes.site.routes["/n4"] = Reply(status=500)
    notes.update()
    graph = notes.crawl(exclude=["/n2"])
    assert list(map(counts, graph.runs)) == [
        ("crawl", 11, 11, 0, 0, 0),
        ("resume", 31, 20, 0, 0, 0),
        ("update", 31, 1, 3, 1, 1),
        ("rules", 20, 0, 0, 11, 0),
    ]
    assert [run.requests for run in graph.runs] == [12, 20, 32, 0]
    assert [event[:2] for event in graph.history("/n2")] == [(3, "changed"), (4, "gone")]
    assert len(cli("history", notes.store).stdout.splitlines()) == 5
    assert "Revised. This is /n1." in cli("history", notes.store, "/n1").stdout
    assert json.loads(cli("history", notes.store, "/n4", "--json").stdout)["change"] == "failing"
    assert "No change" in cli("history", notes.store, "/n5").stderr
    assert "never met" in cli("history", notes.store, "/nowhere", status=2).stderr


def test_a_page_that_was_queued_is_new_in_the_summary_as_in_the_feed(notes):
    notes.crawl(max_depth=0)
    assert notes.update(max_depth=1).runs[-1].new == len(notes.feed(1)) == 30


def test_a_pages_history_shows_where_a_long_line_changed(notes):
    before, after = "The tide turns twice. " * 30, " The berth is free." * 30
    notes.texts["/n1"] = f"{before}It costs 12 euros.{after}"
    notes.crawl()
    notes.texts["/n1"] = f"{before}It costs 15 euros.{after}"
    ((*_, (old, new)),) = notes.update().history("/n1")
    assert old.startswith("- …") and "12 euros" in old and "15 euros" in new and len(new) < 170


def test_each_kept_run_reads_as_it_did(notes):
    def contents(graph):
        pages = {node.url: (node.title, node.html) for node in graph if node.state == "fetched"}
        texts = {url: (title, html.partition("<input")[0]) for url, (title, html) in pages.items()}
        return outline(graph)["urls"].keys(), texts, sorted(graph.items, key=str)

    seen = [contents(notes.crawl(max_pages=20, extract={"text": "p"}))]
    seen.append(contents(notes.crawl(max_pages=None)))
    notes.edit("/n1")
    del notes.texts["/n2"]
    seen.append(contents(notes.update()))
    seen.append(contents(notes.crawl(extract={"name": "h1"}, exclude=["/n3"])))
    notes.edit("/n1", "/n4", text="Once more.")
    graph = notes.update()
    assert [contents(graph.as_of(run)) for run in (1, 2, 3, 4)] == seen
    with pytest.raises(InputError, match="no run 6: it has runs 1 to 5"):
        graph.as_of(6)


def test_only_the_last_runs_are_kept_and_noise_takes_no_room(notes):
    def kept():
        with closing(sqlite3.connect(notes.store)) as db:
            return db.execute("SELECT count(*) FROM past_pages").fetchone()[0]

    notes.crawl(keep_runs=3)
    for night in range(5):
        notes.edit(f"/n{night}")
        graph = notes.update()
    assert [run.number for run in graph.runs] == [4, 5, 6] and kept() == 2


@pytest.mark.parametrize(("routes", "cause"), RUINS.values(), ids=RUINS)
def test_a_ruinous_update_is_held_back(notes, routes, cause):
    before = outline(notes.crawl())
    healthy, notes.site.routes = notes.site.routes, notes.site.routes | routes
    with pytest.warns(LinksieveWarning, match=f"held back.*of 31 pages: .*{cause}"):
        graph = notes.update()
    assert outline(graph) == before and notes.feed(1) == {}
    assert (graph.runs[-1].outcome, graph.runs[-1].is_published) == ("held-back", False)

    notes.site.routes = healthy
    notes.edit("/n1")
    assert notes.update().runs[-1].base == 1 and notes.feed(1) == {"/n1": "changed"}
    assert [path.name for path in notes.store.parent.glob("*draft*")] == []


def test_a_holding_page_that_also_stands_for_the_sitemap_is_held_back(notes):
    notes.crawl(sitemap=True)
    notes.site.routes = {"*": SOON}
    assert notes.update().runs[-1].outcome == "held-back"


def test_the_command_fails_and_one_flag_accepts_the_loss(notes, cli, tmp_path):
    command = ("crawl", notes.site.url(), "--store", notes.store, "--extract", "name=title")
    cli(*command, "-O", "items.jsonl")
    notes.site.routes["/"] = SOON
    said = cli(*command, "--update", "-O", "items.jsonl", "-q", status=1).stderr
    assert "--accept-loss" in said and (tmp_path / "items.jsonl").read_text().count("\n") == 31
    summary = json.loads(cli(*command, "--update", "--json", status=1).stdout)
    assert (summary["number"], summary["outcome"], summary["failed"]) == (3, "held-back", True)

    notes.site.log.clear()
    cli(*command, "--accept-loss")
    assert not notes.site.log and len(cli("export", notes.store, "gone").stdout.splitlines()) == 30


@pytest.mark.parametrize(
    ("lost", "settings", "is_published"),
    [
        (15, {}, True),
        (16, {}, False),
        (10, {"max_loss": 0.3}, False),
        (9, {"max_loss": 0}, True),
        (30, {"accept_loss": True}, True),
        (0, {"exclude": [r"/n\d\d"]}, True),
        (0, {"max_depth": 0}, True),
        (25, {"exclude": ["/n29"]}, False),
    ],
)
def test_which_losses_are_published(notes, lost, settings, is_published):
    notes.crawl()
    notes.texts = dict(list(notes.texts.items())[lost:])
    assert notes.update(**settings).runs[-1].is_published is is_published


def test_pages_that_moved_are_not_lost(serve, tmp_path):
    def routes(folder):
        pages = {f"/{folder}/{n}": page(title=f"Note {n}", body=f"Text {n}") for n in range(20)}
        return {"/": page(*pages), **pages}

    site = serve(routes("old"))
    linksieve.crawl(site.url(), store=tmp_path / "s.crawl")
    site.routes = routes("new")
    assert linksieve.crawl(site.url(), store=tmp_path / "s.crawl", update=True).runs[-1].gone == 20


def test_a_built_folder_is_never_held_back(tmp_path):
    (folder := tmp_path / "public").mkdir()
    for name in ("index", *map(str, range(20))):
        (folder / f"{name}.html").write_text(page(title=name))
    linksieve.crawl(folder, store=tmp_path / "s.crawl")
    for name in range(20):
        (folder / f"{name}.html").unlink()
    assert linksieve.crawl(folder, store=tmp_path / "s.crawl").get_stats()["fetched"] == 1


def interrupt_update(notes, at):
    """Cancel an update once it has asked for this path."""

    async def run():
        notes.site.log.clear()
        notes.site.routes[at] = Reply(delay=30)
        start = notes.site.url()
        update = asyncio.create_task(
            linksieve.async_crawl(start, store=notes.store, update=True, concurrency=1)
        )
        while not notes.site.hits(at):
            await asyncio.sleep(0.01)
        update.cancel()
        await asyncio.wait([update])
        del notes.site.routes[at]

    asyncio.run(run())


def test_readers_see_nothing_of_an_update_until_it_ends(notes):
    graph = notes.crawl()
    notes.edit("/n1", "/n20")
    interrupt_update(notes, "/n10")
    assert "Revised" not in graph.nodes["/n1"].html and notes.feed(1) == {}
    assert "Run 2 has not finished" in linksieve.summary(graph)
    notes.crawl()
    assert "/n1" not in notes.site.requested() and "Revised" in graph.nodes["/n1"].html
    assert counts(graph.runs[-1]) == ("update", 31, 0, 2, 0, 0)


def test_a_backup_that_is_restored_owes_nothing_to_a_later_draft(notes, tmp_path):
    notes.crawl().close()
    backup = shutil.copy(notes.store, tmp_path / "backup")
    notes.edit("/n1")
    notes.update().close()
    interrupt_update(notes, "/n10")
    shutil.copy(backup, notes.store)
    graph = notes.update()
    assert len(notes.site.requested()) == 31 and [run.changed for run in graph.runs] == [0, 1]


def test_an_update_that_runs_out_of_time_publishes_what_it_has_and_loses_nothing(notes):
    notes.site.routes |= {"/": page("/a", "/b"), "/a": page("/n1"), "/b": page()}
    notes.crawl()
    notes.site.routes |= {"/a": page(), "/b": Reply(page("/n1"), delay=3)}
    notes.update(time_limit=1, concurrency=1)
    assert notes.feed(1) == {"/a": "changed"}
    notes.site.routes["/b"] = page("/n1")
    graph = notes.update(time_limit=None)
    assert notes.feed(2) == {"/b": "changed"} and "2 changed" in linksieve.summary(graph)


def test_fresh_keeps_the_old_crawl_until_the_new_one_has_a_page(notes, cli):
    before = outline(notes.crawl())
    notes.site.routes["/"] = Reply(status=500)
    command = ("crawl", notes.site.url(), "--store", notes.store, "--fresh", "--retries", 0)
    assert "the old one is kept" in cli(*command, status=1).stderr
    assert notes.crawl(fresh=True).get_stats()["fetched"] == 0
    assert outline(linksieve.open_graph(notes.store)) == before

    notes.site.routes["/"] = page("/n1")
    graph = notes.crawl(fresh=True)
    assert len(graph) == 2 and [run.number for run in graph.runs] == [2]
    with pytest.raises(InputError, match="load everything"):
        notes.feed(1)
    assert [path.name for path in notes.store.parent.glob("*draft*")] == []


def test_the_start_urls_of_an_update_may_grow_and_shrink(notes, serve):
    def crawl(*starts, **settings):
        return {node.url for node in linksieve.crawl(starts, store=notes.store, **settings)}

    home, other = notes.site.url(), serve({"/": page()}, host="127.0.0.2").url()
    first = crawl(home)
    with pytest.raises(CrawlFileError, match="change them with --update"):
        crawl(home, other)
    with pytest.raises(CrawlFileError, match="has other start URLs"):
        crawl(other, update=True)
    assert crawl(home, other, update=True) == first | {other}
    assert crawl(other, update=True) == {other}


def test_a_draft_that_was_published_before_a_kill_is_not_resumed(notes):
    notes.crawl()
    notes.update().close()
    shutil.copy(notes.store, notes.store.with_name("notes.crawl-draft"))
    assert notes.update().runs[-1].base == 2


def test_a_damaged_draft_is_given_up(notes):
    notes.crawl()
    interrupt_update(notes, "/n10")
    draft = notes.store.with_name("notes.crawl-draft")
    draft.write_bytes(draft.read_bytes()[:9000])
    assert notes.update().runs[-1].is_published and not draft.exists()


def test_a_draft_is_as_private_as_its_crawl(notes):
    notes.crawl()
    notes.store.chmod(0o600)
    mode, notes.site.routes["/"] = notes.store.stat().st_mode, SOON
    notes.update()
    assert {path.stat().st_mode for path in notes.store.parent.glob("notes*")} == {mode}
