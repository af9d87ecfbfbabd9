"""Updates of a crawl that Scrapy runs: their history, their feeds, and what is held back."""

import pytest
from loopback import Reply, page
from nightly import DAY, Notes
from scrapy_chain import items_in

import linksieve

SPIDER = """
    import scrapy

    class Notes(scrapy.Spider):
        name = "notes"

        def __init__(self, origin, **more):
            self.start_urls = [origin + "/"]

        def parse(self, response):
            if text := response.css("main p::text").get():
                yield {"text": text}
            yield from response.follow_all(css="a")
"""


@pytest.fixture
def notes(project, serve):
    folder = project()
    folder.write("notes.py", SPIDER)
    notes = Notes(serve, folder / "n.crawl", 20)
    command = ("runspider", "notes.py", "-a", f"origin={notes.site.origin}", "-O", "items.jsonl")
    ours = ("--store", "n.crawl", "--keep-html", "--update", "--retries", "0", "--delay", "0")

    def run(*flags, status=0):
        notes.site.log.clear()
        return folder.run("linksieve", *command, *ours, *flags, status=status).stderr

    notes.run, notes.folder, notes.command = run, folder, command
    return notes


def test_updates_have_a_history_and_feeds(notes):
    notes.run()
    notes.edit("/n1", "/new")
    notes.run()
    notes.site.routes["/n2"] = Reply(status=404)
    assert "1 gone, 21 unchanged" in notes.run()
    changes = {"/n1": "changed", "/new": "new", "/n2": "gone"}
    assert notes.feed(1, linksieve.item_changes) == changes
    assert notes.feed(1).items() >= changes.items()
    assert len(items_in(notes.folder)) == 20
    with linksieve.open_graph(notes.store) as graph:
        assert [(run.kind, run.pages) for run in graph.runs] == [
            *(("crawl", 21), ("update", 22), ("update", 21))
        ]
        previous = linksieve.open_graph(notes.folder / "n.previous.crawl")
        assert graph.diff() == previous.diff(graph) != []


def test_a_page_that_fails_keeps_its_copy_and_the_pages_behind_it(notes):
    notes.site.routes |= {"/n1": page("/deep"), "/deep": "<main><p>Deep"}
    notes.run()
    notes.site.routes["/n1"] = Reply(status=500)
    assert "1 failing" in notes.run()
    assert notes.feed(1) == {} and {"text": "Deep"} in items_in(notes.folder)


@pytest.mark.parametrize("home", [page(title="Back soon"), Reply(status=503)])
def test_a_ruinous_update_is_held_back(notes, home):
    notes.run()
    notes.site.routes["/"] = home
    assert "held back" in notes.run(status=1)
    assert notes.feed(1) == {} and len(items_in(notes.folder)) == 20
    addon = ("-s", 'ADDONS={"linksieve.scrapy.Addon": 0}', "-s", "LINKSIEVE_STORE=n.crawl")
    assert "keeps its last good run" in notes.folder.run("scrapy", *notes.command, *addon).stderr
    assert len(linksieve.open_graph(notes.store).items) == 20


def test_a_loss_is_accepted_by_the_flag_or_explained_by_the_rules(notes):
    notes.run()
    notes.run("--exclude", r"/n\d$|/n1[0-4]")
    notes.run()
    notes.site.routes["/"] = page("/n1")
    notes.run("--accept-loss")
    pages = [run.pages for run in linksieve.open_graph(notes.store).runs]
    assert pages == [21, 6, 21, 2]


def test_an_update_that_is_stopped_resumes_and_is_then_published(notes):
    notes.run()
    notes.edit(*notes.texts)
    notes.run("-s", "CLOSESPIDER_PAGECOUNT=5", "-s", "CONCURRENT_REQUESTS=1")
    assert notes.feed(1) == {}
    notes.run()
    assert len(notes.site.requested()) < 17 and len(notes.feed(1)) == 20
    assert sorted(item["text"] for item in items_in(notes.folder)) == sorted(notes.texts.values())


def test_only_the_due_pages_are_requested_and_the_feed_is_whole(notes, clock):
    notes.site.routes["/n1"] = page("/deep")
    notes.edit("/deep")
    notes.site.routes["/"] = page(*list(notes.texts)[:-1])
    notes.run()
    clock.skip(10 * DAY)
    notes.run()
    notes.edit("/deep", text="Again.")
    clock.skip(DAY)
    notes.run()
    notes.edit("/deep", text="At last.")
    clock.skip(DAY)
    notes.run("--due")
    assert sorted(notes.site.requested()) == ["/", "/deep", "/n1"]
    assert notes.feed(3) == {"/deep": "changed"} and len(items_in(notes.folder)) == 20


def test_fresh_keeps_the_old_crawl_until_the_new_one_has_a_page(notes):
    notes.run()
    notes.site.routes["/"] = Reply(status=500)
    assert "the old one is kept" in notes.run("--fresh", status=1)
    assert len(linksieve.open_graph(notes.store).items) == 20
    notes.site.routes["/"] = page("/n1")
    notes.run("--fresh")
    assert len(linksieve.open_graph(notes.store).items) == 1
