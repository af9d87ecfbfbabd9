"""A changing site, with outages, bursts of 5xx and kills, in crawls and in updates.

No reader may see a page vanish that the site still has, and repeating the command must end with a
fresh crawl's graph. `SEEDS=200` widens it.
"""

import itertools
import random
import shutil
import threading
from contextlib import closing, suppress

import pytest
from loopback import Reply, outline, page, redirect
from needs import seeds

import linksieve
from linksieve.core.engine import coordinator

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
PATHS = ["/", *(f"/{n}" for n in range(24))]


class Killed(Exception):
    """Ends a run with no commit, as a kill does."""


class Weather:
    """A site that is edited between updates, and fails for stretches of requests."""

    def __init__(self, serve, rng):
        self.rng = rng
        self.content = {path: self.random_page(path) for path in PATHS}
        self.listed = rng.sample(PATHS, 3)
        self.failures = []
        self.lock = threading.Lock()
        self.site = serve({"*": self.answer})

    def random_page(self, path):
        kind = self.rng.random() if path != "/" else 1
        if kind < 0.1:
            return Reply(status=404)
        if kind < 0.2 and path != PATHS[-1]:
            return redirect(self.rng.choice(PATHS[PATHS.index(path) + 1 :]))
        body = page(*self.rng.sample(PATHS, 3), title=self.rng.random())
        return Reply(body, headers={"ETag": f'"{hash(body)}"'})

    def edit(self):
        self.content |= {path: self.random_page(path) for path in self.rng.sample(PATHS, 6)}
        self.listed = self.rng.sample(PATHS, 3)

    def worsen(self):
        """One failure alone cannot be told from a broken page, so stretches are longer."""
        failure = self.rng.choice([None, Reply(status=500), Reply(status=503)])
        calm, length = self.rng.randint(0, 20), self.rng.choice([6, 12, 1000])
        self.failures = [False] * calm + [failure] * length

    def answer(self, hit):
        with self.lock:
            if self.failures and (failure := self.failures.pop(0)) is not False:
                return failure
        if hit.path == "/sitemap.xml":
            return Reply("\n".join(self.listed), type="text/plain")
        reply = self.content.get(hit.path, Reply(status=404))
        is_unchanged = hit.headers.get("If-None-Match", "") == reply.headers.get("ETag")
        return Reply(status=304) if is_unchanged else reply


def whole(graph):
    found = outline(graph)
    titles = {(node.url, node.title, "stale" in node.metadata) for node in graph}
    return {*found["urls"].items(), *found["links"], *titles}


def pages_in(store):
    with linksieve.open_graph(store) as graph:
        return {node.url for node in graph if node.state == "fetched"}


@pytest.mark.parametrize("seed", seeds(4, 1))
def test_nothing_vanishes_and_the_same_command_ends_with_a_fresh_graph(
    serve, tmp_path, monkeypatch, caches, seed
):
    rng = random.Random(seed)
    weather, store = Weather(serve, rng), tmp_path / "site.crawl"
    start, settings = weather.site.url(), {"retries": 0, "per_domain": 3, "sitemap": True}
    seen, to_keep, fuse = set(), set(), [itertools.count()]
    commit = coordinator.Coordinator.commit

    def watched_commit(self):
        if self.plan.path != store:
            commit(self)
            return
        if next(fuse[0], "burnt") == "burnt":
            raise Killed
        commit(self)
        now = pages_in(store)
        assert (seen & to_keep) - now == set()
        seen.update(now)

    def run(**more):
        with closing(linksieve.crawl(start, store=store, **settings, **more)) as graph:
            return graph.stored.meta

    monkeypatch.setattr(coordinator, "COMMIT_INTERVAL", 0.001)
    monkeypatch.setattr(coordinator.Coordinator, "commit", watched_commit)
    for is_update in (False, True, True):
        with linksieve.crawl(start, **settings) as fresh:
            expected = whole(fresh)
            to_keep = {node.url for node in fresh if node.state == "fetched"}
        seen.clear()
        seen.update(pages_in(store) if is_update else ())
        for _ in range(3):
            weather.worsen()
            fuse[0] = rng.choice([itertools.count(), iter(range(rng.randint(1, 25)))])
            with suppress(Killed):
                run(update=is_update)
        weather.failures, fuse[0] = [], itertools.count()
        assert run(update=is_update).finished or run(update=is_update).finished
        assert whole(linksieve.open_graph(shutil.copy(store, tmp_path / "copy.crawl"))) == expected
        weather.edit()
