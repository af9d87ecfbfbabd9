"""On seeded random nights, the feeds and the diff agree with fresh crawls."""

import random
import subprocess
import sys
import threading

import pytest
from loopback import Reply, page, redirect
from needs import seeds
from nightly import DAY

import linksieve
from linksieve import InputError

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

NIGHTS = 12
SETTINGS = {"keep_html": True, "extract": {"price": ".price"}, "retries": 0}


class Shop:
    """Each page is listed by one of four sections, and has a token and a timer that never rest."""

    def __init__(self, serve, rng):
        self.rng, self.pages, self.fault = rng, {}, None
        self.site = serve({"*": self.answer})
        for _ in range(36):
            self.add()

    def add(self):
        path = f"/p{len(self.pages)}"
        self.pages[path] = {"section": self.rng.randrange(4), "head": "", "reply": None}
        self.pages[path] |= {"price": self.rng.randrange(100), "text": self.words(), "see": []}

    def words(self):
        return " ".join(self.rng.choices("malt honey smoke grass stone pine cocoa".split(), k=12))

    def edit(self):
        rng, paths = self.rng, list(self.pages)
        self.pages[rng.choice(paths)] |= rng.choice(
            [
                {"text": self.words()},
                {"text": f"<em>{self.words()}</em>"},
                {"price": rng.randrange(100)},
                {"section": rng.randrange(5)},  # there is no fifth
                {"see": rng.sample(paths, 2)},
                {"head": rng.choice(["", "<meta name=robots content=noindex>"])},
                {"reply": rng.choice([None, Reply(status=404), redirect("/p0", 301)])},
            ]
        )
        self.pages["/p0"]["reply"] = None
        if rng.random() < 0.2:
            self.add()

    def answer(self, hit):
        if self.fault and (reply := self.fault(hit)):
            return reply
        if hit.path == "/":
            return page(*(f"/s{n}" for n in range(4)), title="Shop")
        if hit.path.startswith("/s"):
            listed = (
                path for path, each in self.pages.items() if f"/s{each['section']}" == hit.path
            )
            return page(*listed, title=hit.path)
        if not (each := self.pages.get(hit.path)):
            return Reply(status=404)
        see = " and ".join(f"<a href={path}>{path}</a>" for path in each["see"])
        return each["reply"] or (
            f"<title>{hit.path}</title>{each['head']}<main><h1>{hit.path}</h1><p>{each['text']}</p>"
            f"<p class=price>£{each['price']}</p><p>See also the others {see}</p></main>"
            f"<input type=hidden name=csrf value={hit.at}>"
            f"<footer>Rendered in {len(self.site.log) % 90}ms</footer>"
        )


def after(requests, then):
    served = iter(range(requests))
    return lambda hit: then() if next(served, None) is None else None


class Loader:
    def __init__(self, feed, field, **options):
        self.feed, self.field, self.options = feed, field, options
        self.run, self.index = 0, {}

    def load(self, graph):
        try:
            rows = list(self.feed(graph, self.run, **self.options))
        except InputError as error:
            assert "load everything" in str(error) and self.run < graph.runs[0].number
            self.index, rows = {}, list(self.feed(graph, **self.options))
        for row in rows:
            assert (row["url"] in self.index) == (row["change"] != "new")
            self.index.pop(row["url"], None)
            if row["change"] != "gone":
                self.index[row["url"]] = row[self.field]
            self.run = max(self.run, row["run"])
        assert self.index == self.everything(graph)

    def everything(self, graph):
        return {row["url"]: row[self.field] for row in self.feed(graph, **self.options)}


def diff(old, new):
    """Without the hashes of the text, which differ with the timer."""
    changes = linksieve.diff_graphs(old, new).changes
    for fields in (each for change in changes for each in (change.changes, change.target_changes)):
        fields.update({"content": None} if "content" in fields else {})
    return changes


def killed_update(shop, store, rng):
    """The kill comes at a request, or a moment after it, when the draft may be being published."""

    def kill():
        threading.Timer(rng.choice([0, rng.random() / 10]), process.kill).start()

    shop.fault = after(rng.randrange(45), kill)
    command = ["-m", "linksieve", "crawl", "--store", store, "--update", "--workers", "0", "-q"]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as process:
        process.wait()


@pytest.mark.parametrize("seed", seeds(2, 1))
def test_feeds_and_diffs_agree_with_fresh_crawls(seed, serve, tmp_path, caches, clock):
    rng, store = random.Random(seed), tmp_path / "shop.crawl"
    shop, settings = Shop(serve, rng), dict(SETTINGS)
    start, fresh_after = shop.site.url(), {}
    loaders = [
        Loader(linksieve.changes, "markdown"),
        Loader(linksieve.changes, "markdown", indexable=True),
        Loader(linksieve.item_changes, "items"),
    ]
    troubles = {
        "outage": lambda: after(rng.randrange(30), lambda: Reply(status=502)),
        "broken section": lambda: lambda hit: hit.path == "/s1" and Reply(status=500),
        "holding page": lambda: lambda hit: page(title="Back soon"),
        "bad deploy": lambda: lambda hit: hit.path.startswith("/p") and Reply(status=404),
    }

    def update(**more):
        linksieve.crawl(start, store=store, update=True, keep_runs=8, **settings | more).close()

    update()
    for night in range(NIGHTS):
        for _ in range(rng.randrange(6)):
            shop.edit()
        event = rng.choice([*troubles, "kill", "kill", "due", "rules", *["calm"] * 5])
        if event == "kill":
            killed_update(shop, store, rng)
        elif event == "rules":
            settings["exclude"] = [rng.choice(["/s2", "/p1", "/none"])]
            linksieve.crawl(start, store=store, **settings).close()
        else:
            shop.fault = troubles[event]() if event in troubles else None
            update(due=event == "due")
        shop.fault = None
        clock.skip(DAY)
        with linksieve.open_graph(store) as graph:
            if event == "calm" or night == NIGHTS - 1:
                update()  # the first may only have finished an earlier one
                update() if event != "calm" else None
                fresh_after[graph.runs[-1].number] = linksieve.crawl(start, **settings)
            assert graph.get_stats()["fetched"] > 15
            for loader in loaders:
                if rng.random() < 0.6 or night == NIGHTS - 1:
                    loader.load(graph)

    graph, fresh = linksieve.open_graph(store), fresh_after[max(fresh_after)]
    assert all(loader.index == loader.everything(fresh) for loader in loaders[::2])
    for run in fresh_after.keys() & {each.number for each in graph.runs}:
        assert diff(graph.as_of(run), graph) == diff(fresh_after[run], fresh)
