"""Features together, with a kill in the middle. `PAIRS=all` adds every pair of them."""

import gzip
import itertools
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from dask_cluster import Cluster, until
from document_files import line, pdf
from loopback import Reply, page
from needs import needs_browser, needs_dask

import linksieve
from linksieve.core.store import drafts

BUDGET = 80
FLAGS = {
    "update": [],
    "due": ["--sitemap"],
    "feed": ["--keep-html"],
    "learn": ["--learn-rules"],
    "trap": [],  # which a crawl has to notice by itself
    "extract": ["--extract", "name=title"],
    "documents": ["--documents"],
    "render": ["--render"],
    "cookies": ["--cookies", "cookies.txt"],
    "budget": ["--max-pages-per-host", str(BUDGET)],
    "warc": ["--warc", "warc"],
    "workers": ["--workers", "1"],
    "shards": ["--shards", "2"],
    "cluster": ["--cluster"],
}
COMBINATIONS = [
    ("update", "learn", "extract", "cookies", "budget", "workers"),
    ("due", "feed", "trap", "documents", "cookies", "warc", "shards"),
]
if os.environ.get("PAIRS") == "all":
    COMBINATIONS += itertools.combinations(FLAGS, 2)
WORDS = "oak elm ash yew fir box bay fig lime pine plum pear teak larch birch beech".split()
POSTS = [f"/{word}" for word in WORDS]
ANSWERED_BEFORE_THE_KILL = 6


class Blog:
    """Posts in a tree, with the cookies, the trap and the document that the features imply."""

    def __init__(self, serve, features):
        self.features, self.edition = features, 1
        self.released = threading.Event()
        self.released.set()
        self.site = serve({"/robots.txt": Reply(status=404), "*": self.answer})

    def answer(self, hit):
        sent = hit.headers.get("Cookie", "")
        if hit.path == "/sitemap.xml":
            date = f"<lastmod>2020-01-0{self.edition}</lastmod>"
            entries = "".join(f"<url><loc>{self.site.url(p)}</loc>{date}</url>" for p in self.texts)
            return Reply(f"<urlset>{entries}</urlset>", type="application/xml")
        if hit.path == "/":
            links = [POSTS[0], "/paper.pdf"] + ["/day?n=1"] * self.has("learn", "trap")
            return Reply(page(*links, title="Home"), headers={"Set-Cookie": "visit=1"})
        if self.has("cookies") and not ("login=hunter2" in sent and "visit=1" in sent):
            return Reply(status=403)
        if hit.path.startswith("/day?n="):
            return page(*(f"{hit.path}&n={n}" for n in (1, 2)), title="Filtered")
        if hit.path == "/paper.pdf":
            return pdf(line(self.title(hit.path)))
        if hit.path in self.requested_posts()[ANSWERED_BEFORE_THE_KILL:]:
            self.released.wait()
        children = POSTS[2 * POSTS.index(hit.path) + 1 :][:2]
        text = " ".join(f"{hit.path[1:]}{word}" for word in WORDS * 2)
        title = self.title(hit.path)
        body = page(*children, title=title, body=f"<h1>{title}</h1><p>{text}")
        return (
            f"<script>document.write({json.dumps(body)})</script>" if self.has("render") else body
        )

    def has(self, *features):
        return not set(features).isdisjoint(self.features)

    @property
    def texts(self):
        return POSTS + ["/paper.pdf"] * self.has("documents")

    def title(self, path):
        return f"{path[1:]}, {['first', 'second'][self.edition - 1]} edition"

    def titles(self):
        return {self.site.url(path): self.title(path) for path in POSTS}

    def requested_posts(self):
        return [path for path in self.site.requested() if path in POSTS]

    def is_ready_for_the_kill(self, store):
        """Some posts are committed, and another is in flight."""
        if len(posts := self.requested_posts()) <= ANSWERED_BEFORE_THE_KILL:
            return False
        with linksieve.open_graph(drafts.of_last_run(store)) as graph:
            nodes = {path: graph.get_node_by_url(path) for path in posts[:2]}
        return all(node and node.title == self.title(path) for path, node in nodes.items())


def endless_tales(hit):
    """Each page is worth having, so only a budget ends it."""
    word = "".join(chr(ord("a") + int(digit)) for digit in hit.path[1:])
    text = " ".join(word + each for each in WORDS)
    return page(*(f"{hit.path}{n}" for n in range(4)), title=word or "Tales", body=f"<p>{text}")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    needs_dask()
    with closing(Cluster(tmp_path_factory.mktemp("dask"), 1)) as cluster:
        yield cluster.address


def titles_in(graph, blog):
    return {node.url: node.title for node in graph if node.url in blog.titles()}


@pytest.mark.parametrize("features", COMBINATIONS, ids="-".join)
@pytest.mark.real_clock
def test_a_killed_crawl_ends_whole(features, serve, cli, tmp_path, request):
    blog, store = Blog(serve, features), tmp_path / "blog.crawl"
    has = blog.has
    files = {"/robots.txt": Reply(status=404), "/sitemap.xml": Reply("<urlset/>", type="text/xml")}
    tales = serve(files | {"*": endless_tales}, host="127.0.0.2")
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tlogin\thunter2\n")
    command = ["crawl", blog.site.url(), *[tales.url()] * has("budget"), "--store", store.name]
    command += ["--per-domain", "4"]  # so no batch on Dask has both the first posts and a late one
    command += [flag for name in features for flag in FLAGS[name]]
    if has("render"):
        needs_browser()
    if has("cluster"):
        command.append(request.getfixturevalue("scheduler"))
    if has("workers") and has("cluster", "shards"):
        assert "workers" in cli(*command, status=2).stderr and not blog.site.log
        return
    first_titles = blog.titles()
    if is_update := has("update", "due"):
        cli(*command)
        blog.edition = 2
        blog.site.log.clear()
        command += ["--update", *["--due"] * has("due")]
    command += ["-o", "items.jsonl"] * has("extract")

    blog.released.clear()
    with subprocess.Popen([sys.executable, "-m", "linksieve", *command], cwd=tmp_path) as crawl:
        try:
            until(lambda: crawl.poll() is not None or blog.is_ready_for_the_kill(store), 120)
            assert crawl.poll() is None
        finally:
            crawl.kill()
    committed = blog.requested_posts()[:2]
    blog.released.set()
    with linksieve.open_graph(store) as graph:
        assert (titles_in(graph, blog) == first_titles) == is_update
    cli(*command)

    assert [len(blog.site.hits(path)) for path in committed] == [1, 1]
    with linksieve.open_graph(store) as graph:
        assert titles_in(graph, blog) == blog.titles() and not graph.problems
        left_out = {node.reason for node in (*graph, *graph.skipped) if node.state != "fetched"}
        fetched = {node.url: node.title for node in graph if node.state == "fetched"}
        assert left_out == {
            *["extension"] * (not has("documents")),
            *["max-pages"] * has("budget"),
            *["learned"] * (has("learn") or (has("trap") and not has("budget"))),
        }
        texts = {blog.site.url(path): blog.title(path) for path in blog.texts}
        if is_update:
            changed = {change.url for change in graph.diff() if change.kind == "changed"}
            assert changed == texts.keys() and graph.runs[-1].gone == 0
            with graph.as_of(1) as first:
                assert titles_in(first, blog) == first_titles
        if has("feed"):
            rows = {row["url"]: row for row in linksieve.changes(graph, since=int(is_update))}
            assert rows.keys() == (texts if is_update else fetched).keys()
            assert all(title in rows[url]["markdown"] for url, title in texts.items())
    if has("budget"):
        assert sum(url.startswith(tales.origin) for url in fetched) == BUDGET
    if has("extract"):
        items = map(json.loads, (tmp_path / "items.jsonl").read_text().splitlines())
        names = [(item["url"], item["name"]) for item in items if item["url"][-4:] != ".pdf"]
        assert sorted(names) == sorted(each for each in fetched.items() if each[0][-4:] != ".pdf")
    archive = b"".join(gzip.decompress(file.read_bytes()) for file in tmp_path.glob("warc/*"))
    if has("warc"):
        assert set(re.findall(r"WARC-Target-URI: (\S+)", archive.decode())) >= fetched.keys()
        assert all(title.encode() in archive for title in texts.values())
    assert b"hunter2" not in store.read_bytes() + archive
