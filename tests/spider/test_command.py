"""`linksieve runspider`: its feeds, its messages, and going on after a kill."""

import csv
import json
import signal
import subprocess
import sys
import threading
import tracemalloc
from xml.etree import ElementTree

import pytest
from loopback import page
from systems import INTERRUPTIBLE, send

from linksieve import CrawlFileError, InputError, Spider, run_spider
from linksieve.reports.export import formats
from linksieve.reports.export.feeds import Feed
from linksieve.reports.graph.values import Rows

SPIDER = """
from dataclasses import dataclass
from linksieve import CrawlSpider, FormRequest, LinkExtractor, Rule

@dataclass
class Seen:
    url: str
    step: str

class Pages(CrawlSpider):
    name = "pages"
    rules = [Rule(LinkExtractor(), "parse_page", follow=True)]

    def __init__(self, start):
        self.start_urls = [start]

    def parse_page(self, response):
        self.logger.info("saw %s", response.text.partition("<title>")[2].partition("<")[0])
        yield Seen(response.url, "page")
        carried = {"seen": Seen(response.url, "repeat")}
        yield response.follow("/shared", self.carry, cb_kwargs=carried, dont_filter=True)
        carried = {"seen": Seen(response.url, "post")}
        yield FormRequest(
            response.urljoin("/form"), self.carry, formdata={"of": response.url}, cb_kwargs=carried
        )

    def carry(self, response, seen):
        return seen
"""
STEPS = ("page", "post", "repeat")


@pytest.fixture(autouse=True)
def spider_file(tmp_path, monkeypatch):
    (tmp_path / "pages.py").write_text(SPIDER)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def read(path):
    if path.suffix == ".xml":
        return [
            {field.tag: field.text for field in item} for item in ElementTree.parse(path).getroot()
        ]
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8-sig") as file:
            return [{k: v for k, v in row.items() if v} for row in csv.DictReader(file)]
    text = path.read_text()
    return json.loads(text) if path.suffix == ".json" else list(map(json.loads, text.splitlines()))


def steps(site, items):
    return sorted((site.path(item["url"]), item["step"]) for item in items)


def test_feeds_settings_and_logs(serve, cli, tmp_path):
    site = serve({"/": page("/a", "/b"), "*": page(title="T\x1b[0m")})
    (tmp_path / "old.json").write_text("replaced")
    done = cli(
        *("runspider", "pages.py", "-a", f"start={site.url()}", "--workers", 2),
        *("-O", "old.json", "-O", "out/new.csv", "-o", "-:jsonl"),
        *("-s", "USER_AGENT=by-s", "-s", "exclude=/b", "-s", "COOKIES_ENABLED=0"),
    )
    for items in (
        *(read(tmp_path / name) for name in ("old.json", "out/new.csv")),
        map(json.loads, done.stdout.splitlines()),
    ):
        assert steps(site, items) == [("/a", step) for step in STEPS]
    assert {hit.headers["User-Agent"] for hit in site.log} == {"by-s"}
    assert "warning: the setting COOKIES_ENABLED is not supported" in done.stderr
    assert "3 items written to old.json" in done.stderr
    assert list(tmp_path.glob("linksieve-*")) == []

    done = cli("runspider", "pages.py", "-a", f"start={site.url()}")
    assert len(done.stdout.splitlines()) == 6
    assert "[pages] INFO: saw T\\x1b[0m" in done.stderr


def test_other_arguments_are_another_job(serve, tmp_path):
    site = serve({"/": page("/a"), "/a": page()})

    class Priced(Spider):
        start_urls = [site.url()]

        def parse(self, response):
            yield {"currency": self.currency}
            yield from response.follow_all(css="a")

    def run(currency, **settings):
        arguments = {"currency": currency, "tags": {"x", "y"}, "helper": object()}
        with run_spider(Priced, arguments, store=tmp_path / "s.crawl", **settings) as graph:
            return [item["currency"] for item in graph.items]

    assert run("EUR", max_pages=1) == ["EUR"]
    with pytest.raises(CrawlFileError, match="was made with other arguments"):
        run("USD", max_pages=9)
    assert run("EUR", max_pages=9) == ["EUR", "EUR"]
    assert len(site.hits("/")) == 1
    assert run("USD", fresh=True) == ["USD", "USD"]


def test_each_item_appears_once_after_kills(serve, cli, tmp_path):
    paths = [f"/{number}" for number in range(30)]
    due, killed = threading.Event(), threading.Event()
    kill_at = {20, 50, 75}

    def answer(hit):
        if len(site.log) in kill_at:
            due.set()
            killed.wait(30)
        return page(*paths)

    site = serve({"*": answer})
    command = ["runspider", "pages.py", "-a", f"start={site.url()}", "--store", "s.crawl"]
    command += ["-o", "items.jsonl", "--concurrency", "1", "-q"]
    for _ in kill_at:
        due.clear(), killed.clear()
        with subprocess.Popen([sys.executable, "-m", "linksieve", *command], cwd=tmp_path) as run:
            assert due.wait(30)
            threading.Event().wait(0.7 if len(site.log) != 50 else 0)  # once, before any commit
            run.kill()
        killed.set()
    cli(*command)
    expected = sorted((path, step) for path in paths for step in STEPS)
    assert steps(site, read(tmp_path / "items.jsonl")) == expected
    assert len(site.log) < 2 * len(expected)

    # The feed of a finished crawl can still be had, and is not doubled.
    assert "finished crawl" in cli(*command, "-O", "again.xml", status=2).stderr
    assert steps(site, read(tmp_path / "items.jsonl")) == expected
    assert steps(site, read(tmp_path / "again.xml")) == expected


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("from linksieve import Item", [], "Scrapy's Item is not supported"),
        ("x = (", [], "cannot load s.py: SyntaxError"),
        (SPIDER, [], "missing 1 required positional argument: 'start'"),
        (SPIDER, ["-a", "start"], "-a takes NAME=VALUE"),
        (SPIDER, ["-a", "start=x", "-O", "a.csv", "-o", "a.csv"], "a.csv is named twice"),
    ],
    ids=range(5),
)
def test_bad_input_is_named(cli, tmp_path, source, arguments, message):
    (tmp_path / "s.py").write_text(source)
    assert message in cli("runspider", "s.py", *arguments, status=2).stderr
    assert list(tmp_path.glob("linksieve-*")) == []


def test_a_spider_imports_its_own_package_and_is_told_of_unused_settings(cli, serve, tmp_path):
    spiders = tmp_path / "shop" / "spiders"
    spiders.mkdir(parents=True)
    for empty in (tmp_path / "scrapy.cfg", spiders / "__init__.py", spiders / "../__init__.py"):
        empty.touch()
    (tmp_path / "shop" / "items.py").write_text("NEAR, FAR = 1, 2")
    (spiders / "s.py").write_text(
        "from linksieve import Spider\nfrom ..items import NEAR\nfrom shop.items import FAR\n"
        f"class S(Spider):\n    start_urls = [{serve({'/': page()}).url()!r}]\n"
        "    def parse(self, response): yield {'sum': NEAR + FAR}"
    )
    done = cli("runspider", "shop/spiders/s.py", "-q")
    assert json.loads(done.stdout) == {"sum": 3}
    assert "the settings of the Scrapy project" in done.stderr


@pytest.fixture
def new_store(serve, tmp_path):
    class Empty(Spider):
        start_urls = [serve({"/": page()}).url()]

        def parse(self, response):
            pass

    def make(name):
        run_spider(Empty, store=tmp_path / name).close()
        return tmp_path / name

    return make


@pytest.mark.parametrize("format", ["jsonl", "json", "csv", "xml"])
def test_appending_leaves_a_valid_file_and_doubles_nothing(format, new_store, tmp_path):
    path, store = tmp_path / f"items.{format}", new_store("a.crawl")
    feed = Feed.parse(str(path), appends=True)
    a, b = {"a": 'x,"y"\n<z>'}, {"b": "é", "a": "2"}
    assert feed.write([a], store) == 1
    assert feed.write([a, a, b], store) == 2  # the crawl went on
    assert feed.write([a], new_store("b.crawl")) == 1  # another crawl
    assert read(path) == [a, a, b, a]
    path.unlink()
    assert feed.write([a, a, b], store) == 3


def test_an_append_that_never_reached_the_file_is_made_again(new_store, tmp_path, monkeypatch):
    path, store = tmp_path / "items.jsonl", new_store("a.crawl")
    feed, items = Feed.parse(str(path), appends=True), [{"n": 1}, {"n": 2}]
    feed.write(items[:1], store)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(formats, "write_jsonl", lambda *_: sys.exit())
        feed.write(items, store)
    feed.write(items, store)
    assert read(path) == items


def test_csv_has_every_column_unless_fields_are_chosen(new_store, tmp_path):
    feed, store = Feed.parse(str(tmp_path / "i.csv"), appends=False), new_store("a.crawl")
    items = [{"a": ["x", "y"]}, {"b": "=1+1"}]
    feed.write(items, store)
    assert feed.path.read_text("utf-8-sig").splitlines() == ["a,b", '"x,y",', ",'=1+1"]
    feed.write(items, store, fields=["c", "a"])
    assert feed.path.read_text("utf-8-sig").splitlines() == ["c,a", ',"x,y"', ","]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("i.json", b"[1][2]", "it is not JSON"),
        ("i.xml", b"<other/>", "does not end in </items>"),
        ("i.csv", b"\xff", "not UTF-8"),
        ("i.jsonl", b"SQLite format 3\0", "will not be overwritten"),
        ("i.pickle", b"", "the format 'pickle' is not supported"),
        ("%(name)s.csv", b"", "not supported"),
    ],
)
def test_a_feed_that_cannot_be_written_is_refused_before_the_crawl(
    tmp_path, name, content, message
):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        Feed.parse(str(tmp_path / name), appends=True).check()


def test_an_interrupted_run_writes_its_items_and_keeps_its_temporary_file(serve, cli, tmp_path):
    reached, released = threading.Event(), threading.Event()

    def held(hit):
        reached.set()
        released.wait(30)
        return page()

    site = serve({"/": page("/a"), "/form": held, "*": page()})
    command = ["runspider", "pages.py", "-a", f"start={site.url()}", "-o", "items.csv"]
    with subprocess.Popen(
        [sys.executable, "-m", "linksieve", *command],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        **INTERRUPTIBLE,
    ) as run:
        assert reached.wait(30)
        send(run.pid, signal.SIGINT)
        said = run.communicate()[1]
    released.set()
    assert (run.returncode, "The same command" in said) == (130, False)
    assert ("/a", "page") in steps(site, read(tmp_path / "items.csv"))
    cli(*command, "--store", said.rpartition("add --store ")[2].strip())
    assert steps(site, read(tmp_path / "items.csv")) == [("/a", step) for step in STEPS]


@pytest.mark.parametrize("format", ["jsonl", "json", "csv", "xml"])
def test_a_feed_does_not_hold_its_items_in_memory(format, new_store, tmp_path):
    items = Rows(lambda: ({"text": f"{number:020000}"} for number in range(500)))  # 10 MB
    feed, store = Feed.parse(f"{tmp_path}/i.{format}", appends=False), new_store("a.crawl")
    tracemalloc.start()
    try:
        assert feed.write(items, store) == 500
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    assert read(feed.path) == items
