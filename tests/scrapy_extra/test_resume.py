"""Resuming: what cannot be stored, feeds, secrets, and other ways of stopping."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest
import scrapy_sites
from loopback import Reply, page
from scrapy_chain import CHAIN, PAGES, items_in

import linksieve


def test_a_request_that_cannot_be_stored_is_named_once_and_made_again(chain, site):
    by_lambda = '(lambda r: self.parse(r)) if response.url[-1] in "12" else self.parse)'
    chain.folder.write("chain.py", CHAIN.replace("self.parse)", by_lambda))
    assert chain(killed_at=3).stderr.count("contains a lambda, which cannot be stored") == 1
    chain("-O", "items.jsonl")
    assert site.requested() == ["/1", "/2", "/3", "/4", "/5"]
    assert items_in(chain.folder) == PAGES


def test_a_request_that_its_parent_no_longer_makes_fails_and_can_be_retried(chain, site):
    chain.folder.write("chain.py", CHAIN.replace("self.parse)", "lambda r: self.parse(r))"))
    chain(killed_at=2)
    site.routes["/1"], as_it_was = page(), site.routes["/1"]
    assert "could not be stored, and was not made again" in chain().stderr
    site.routes["/1"] = as_it_was
    chain("--retry-failed", "-O", "items.jsonl")
    assert items_in(chain.folder) == PAGES


def test_a_renamed_callback_is_got_from_the_parent(chain, site):
    chain(killed_at=2)
    renamed = CHAIN.replace("parse", "read").replace('"/0")', '"/0", self.read)')
    chain.folder.write("chain.py", renamed.replace("def read", "parse = None\n        def read"))
    chain("-O", "items.jsonl")
    assert items_in(chain.folder) == PAGES


def test_retrying_replaces_the_errbacks_item(chain, site):
    errback = "errback=self.failed)\n        def failed(self, _):\n            yield {'page': None}"
    chain.folder.write("chain.py", CHAIN.replace("callback=self.parse)", errback))
    site.routes["/3"], working = Reply(status=404), site.routes["/3"]
    chain("-o", "items.jsonl")
    assert items_in(chain.folder) == [*PAGES[:3], {"page": None}]
    site.routes["/3"] = working
    chain("-o", "items.jsonl", "--retry-failed")
    assert site.requested() == ["/3", "/4", "/5"]
    assert items_in(chain.folder) == PAGES


def test_appended_feeds_keep_what_others_wrote_and_stay_valid(chain):
    folder = chain.folder
    folder.write("items.jsonl", '"before"\n')
    feeds = ("-o", "items.jsonl", "-o", "items.json", "-O", "items.csv")
    assert "closespider_itemcount" in chain(*feeds, "-s", "CLOSESPIDER_ITEMCOUNT=1").stderr
    assert 1 < len(items_in(folder)) < 5
    with (folder / "items.jsonl").open("a") as file:
        file.write('"between"\n')
    chain(*feeds, killed_at=5)
    chain(*feeds)
    assert items_in(folder) == ["before", *PAGES, "between"]
    assert json.loads((folder / "items.json").read_text()) == PAGES
    assert (folder / "items.csv").read_text().split() == ["page", *"012345"]


def test_batches_are_written_again_with_each_item_once(chain):
    feed = ("-o", "batch-%(batch_id)d.jsonl", "-s", "FEED_EXPORT_BATCH_ITEM_COUNT=2")
    chain(*feed, killed_at=3)
    chain(*feed)
    batches = [items_in(chain.folder, f"batch-{number}.jsonl") for number in (1, 2, 3)]
    assert batches == [PAGES[:2], PAGES[2:4], PAGES[4:]]


def test_a_finished_crawl_is_left_alone_until_asked(chain, site):
    chain("-O", "items.jsonl")
    assert "is a finished crawl; use --update" in chain("-O", "items.jsonl", status=2).stderr
    assert not site.log
    assert items_in(chain.folder) == PAGES
    chain("--update")
    assert len(site.log) == 6
    assert (chain.folder / "c.previous.crawl").exists()


def test_ctrl_c_stops_cleanly_and_a_new_rule_applies_to_the_queue(chain, site):
    site.routes["/2"] = Reply(page("/3"), delay=0.3)
    site.routes["/3"] = Reply(page("/4"), delay=0.3)
    assert "Interrupted" in chain(killed_at=2, sending=signal.SIGINT, status=130).stderr
    with linksieve.open_graph(chain.folder / "c.crawl") as graph:
        (queued,) = [node.url for node in graph if node.state == "queued"]
    assert "The rules are not those of the last run" in chain("--exclude", queued).stderr
    assert not site.log
    with linksieve.open_graph(chain.folder / "c.crawl") as graph:
        assert graph.explain(queued).reason == "url-rule"


@pytest.mark.parametrize(
    "setting",
    [
        "DUPEFILTER_CLASS=chain.Own",
        "TWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor",
    ],
)
def test_other_components_resume_too_and_spider_state_is_kept(chain, site, setting):
    counting = (
        "self.state['pages'] = {*self.state.get('pages', ()), response.url}\n            yield {"
    )
    own = """
        def closed(self, reason):
            print(len(self.state["pages"]), "pages")

    class Own(scrapy.dupefilters.RFPDupeFilter):
        pass
    """
    code = CHAIN.replace("yield {", counting).replace("import scrapy", "import scrapy.dupefilters")
    chain.folder.write("chain.py", code + own)
    chain("-s", setting, killed_at=3)
    assert chain("-s", setting, "-O", "items.jsonl").stdout == "6 pages\n"
    assert site.requested() == ["/3", "/4", "/5"]
    assert items_in(chain.folder) == PAGES


def test_an_item_that_cannot_be_stored_or_exported_spoils_no_other(chain):
    odd = "yield from ['text', {'range': range(1)}, {'bytes': b'\\xff'}]\n            yield {"
    chain.folder.write("chain.py", CHAIN.replace("yield {", odd))
    chain(killed_at=3)
    assert "item: it cannot be stored: it is a str" in chain("-O", "items.jsonl").stderr
    assert [item for item in items_in(chain.folder) if "page" in item] == PAGES


def test_other_start_requests_are_warned_of(chain):
    chain(killed_at=2)
    chain.folder.write("chain.py", CHAIN.replace('"/0"', '"/4"'))
    assert "The start requests are not those of the crawl" in chain().stderr


def test_credentials_are_beside_the_crawl_file_and_go_when_it_is_finished(project, serve):
    site = serve(scrapy_sites.members(None))
    folder = project().copy_of("members")
    store, session = folder / "m.crawl", folder / "m.crawl-session"
    command = ("linksieve", "runspider", "members", "-a", f"origin={site.origin}", "--store", store)
    folder.run(*command, "--max-pages", "3")
    with closing(sqlite3.connect(store)) as db:
        dump = "".join(db.iterdump())
    assert "/orders/1" in dump
    assert not any(secret in dump for secret in (scrapy_sites.PASSWORD, "s3cr3t"))
    assert "s3cr3t" in session.read_text()
    session.rename(folder / "away")
    assert "cannot be resumed without" in folder.run(*command, status=2).stderr
    (folder / "away").rename(session)
    folder.run(*command)
    assert len(site.hits("/login")) == 2
    assert not session.exists()


def test_a_kill_leaves_the_overwritten_feed_as_it_was(chain):
    chain.folder.write("items.jsonl", '"yesterday"\n')
    chain("-O", "items.jsonl", killed_at=3)
    assert items_in(chain.folder) == ["yesterday"]
    chain("-O", "items.jsonl")
    assert items_in(chain.folder) == PAGES
    assert not (chain.folder / "c.crawl-feeds").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (CHAIN.replace('"/0")', '"/0")\n            1 / 0'), "the spider's start raised"),
        (CHAIN, "no item got through the pipelines: Down: ZeroDivisionError"),
    ],
    ids=["start", "pipeline"],
)
def test_a_fault_in_start_or_in_the_pipelines_fails_the_run(chain, code, message):
    down = """
    class Down:
        def process_item(self, item):
            return 1 / 0
    """
    chain.folder.write("chain.py", code + down)
    chain.folder.write("items.jsonl", '"yesterday"\n')
    pipelines = json.dumps({"chain.Down": 0} if code is CHAIN else {})
    log = chain("-O", "items.jsonl", "-s", f"ITEM_PIPELINES={pipelines}", status=1).stderr
    assert f"the run failed: {message}" in log
    assert items_in(chain.folder) == ["yesterday"]
