"""Features together, with a kill in the middle. `PAIRS=all` adds every pair of them."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from loopback import Reply, page

import linksieve
from linksieve.core.store import drafts

FEATURES = ("update", "learn", "extract", "render", "cookies", "workers", "cluster")
COMBINATIONS = [("update", "learn", "extract", "cookies", "workers")]
if os.environ.get("PAIRS") == "all":
    COMBINATIONS += itertools.combinations(FEATURES, 2)
WORDS = "oak elm ash yew fir box bay fig lime pine plum pear teak larch birch beech".split()
POSTS = [f"/{word}" for word in WORDS]
LAST_BEFORE_THE_KILL, HELD = POSTS[1], POSTS[6]


class Blog:
    """Posts in a tree, which need the cookies that the features imply, and an endless calendar."""

    def __init__(self, serve, features):
        self.features, self.edition = features, "first"
        self.released = threading.Event()
        self.released.set()
        self.site = serve({"/robots.txt": Reply(status=404), "*": self.answer})

    def answer(self, hit):
        sent = hit.headers.get("Cookie", "")
        if hit.path == "/":
            links = [POSTS[0], *(["/day?n=1"] if "learn" in self.features else [])]
            return Reply(page(*links, title="Home"), headers={"Set-Cookie": "visit=1"})
        if "cookies" in self.features and not ("login=hunter2" in sent and "visit=1" in sent):
            return Reply(status=403)
        if hit.path.startswith("/day?n="):
            return page(*(f"{hit.path}&n={n}" for n in (1, 2)), title="Filtered")
        if hit.path == HELD:
            self.released.wait()
        number = POSTS.index(hit.path)
        text = " ".join(f"{hit.path[1:]}{word}" for word in WORDS * 2)
        body = page(*POSTS[2 * number + 1 :][:2], title=self.title(hit.path), body=f"<p>{text}")
        if "render" in self.features:
            body = f"<script>document.write({json.dumps(body)})</script>"
        return body

    def title(self, path):
        return f"{path}, {self.edition} edition"

    def is_stored(self, store, path):
        with linksieve.open_graph(drafts.of_last_run(store)) as graph:
            node = graph.get_node_by_url(path)
        return node is not None and node.title == self.title(path)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    from workers.test_cluster import Cluster

    with closing(Cluster(tmp_path_factory.mktemp("dask"), 1)) as cluster:
        yield cluster.address


@pytest.mark.parametrize("features", COMBINATIONS, ids="-".join)
def test_a_killed_crawl_ends_whole(features, serve, cli, tmp_path, request):
    if "render" in features:
        request.getfixturevalue("chromium")
    blog, store = Blog(serve, features), tmp_path / "blog.crawl"
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tlogin\thunter2\n")
    flags = {
        "learn": ["--learn-rules"],
        "extract": ["--extract", "name=title", "-o", "items.jsonl"],
        "render": ["--render"],
        "cookies": ["--cookies", "cookies.txt"],
        "workers": ["--workers", "1"],
    }
    if "cluster" in features:
        flags["cluster"] = ["--cluster", request.getfixturevalue("scheduler")]
    command = ["crawl", blog.site.url(), "--store", store.name, "--max-pages", "500"]
    command += [flag for name in features for flag in flags.get(name, ())]
    if {"workers", "cluster"} <= set(features):
        assert "workers" in cli(*command, status=2).stderr and not blog.site.log
        return
    if "update" in features:
        cli(*(flag for flag in command if flag not in ("-o", "items.jsonl")))
        blog.edition = "second"
        blog.site.log.clear()
        command.append("--update")

    blog.released.clear()
    with subprocess.Popen([sys.executable, "-m", "linksieve", *command], cwd=tmp_path) as crawl:
        while not (blog.site.hits(HELD) and blog.is_stored(store, LAST_BEFORE_THE_KILL)):
            assert crawl.poll() is None
            time.sleep(0.1)
        crawl.kill()
    blog.released.set()
    assert not blog.is_stored(store, HELD)
    assert "Nothing is left to crawl" in cli(*command).stderr

    assert len(blog.site.hits(LAST_BEFORE_THE_KILL)) == 1
    titles = {blog.site.url(path): blog.title(path) for path in POSTS}
    with linksieve.open_graph(store) as graph:
        assert {node.url: node.title for node in graph if node.url in titles} == titles
        assert {node.state for node in graph} == {"fetched"} and not graph.problems
        assert {node.reason for node in graph.skipped} == (
            {"learned"} if "learn" in features else set()
        )
        names = sorted((node.url, node.title) for node in graph)
    if "extract" in features:
        items = map(json.loads, (tmp_path / "items.jsonl").read_text().splitlines())
        assert sorted((item["url"], item["name"]) for item in items) == names
    assert b"hunter2" not in store.read_bytes()
