"""However a crawl is stopped, the same command goes on and ends with the same graph."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from loopback import Reply, outline, page, redirect
from needs import repeats
from systems import INTERRUPTIBLE, posix_only, send

import linksieve
from linksieve.core.store import drafts

SIZE = 600


class Maze:
    """A site with its unbroken crawl, slowed so that a crawl can be caught midway."""

    unbroken = None  # the same for every maze

    def __init__(self, serve):
        self.site = serve({"*": self.answer, "/robots.txt": ""})
        self.start = self.site.url("/0")
        self.delay = 0
        Maze.unbroken = Maze.unbroken or self.outline(linksieve.crawl(self.start))
        self.site.log.clear()
        self.delay = 0.04

    def answer(self, hit):
        number = int(hit.path[1:])
        rng = random.Random(number)
        if number % 17 == 16:
            return redirect(f"/{number + 1}") if number + 1 < SIZE else Reply(status=404)
        targets = [(2 * number + 1) % SIZE, (2 * number + 2) % SIZE, *rng.sample(range(SIZE), 3)]
        return Reply(page(*(f"/{n}" for n in targets), f"/{number}.pdf"), delay=self.delay)

    def outline(self, graph):
        """With paths for URLs, since each maze has a port of its own."""
        return json.loads(json.dumps(outline(graph)).replace(self.site.origin, ""))

    def wait_for_requests(self, count, process):
        goal = len(self.site.log) + count
        while len(self.site.log) < goal and process.poll() is None:
            time.sleep(0.002)


@pytest.fixture
def maze(serve):
    return Maze(serve)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "site.crawl"


@contextmanager
def crawling(maze, store, *flags, **options):
    command = [sys.executable, "-m", "linksieve", "crawl", maze.start, "--store", store, *flags]
    options |= INTERRUPTIBLE
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def stored_paths(maze, store):
    with linksieve.open_graph(drafts.of_last_run(store)) as graph:
        current = "SELECT url FROM visits JOIN tasks ON id = task WHERE NOT outdated"
        return {maze.site.path(url) for (url,) in graph.stored.reader.rows(current)}


def finish(maze, store, cli):
    """Go on to the end, asking again for nothing that was stored."""
    stored, asked = stored_paths(maze, store), len(maze.site.requested())
    maze.delay = 0
    cli("crawl", maze.start, "--store", store, "--per-domain", 16)
    assert stored.isdisjoint(maze.site.requested()[asked:])
    assert maze.outline(linksieve.open_graph(store)) == maze.unbroken
    return stored


@pytest.mark.parametrize(("seed", "workers"), [(1, "0"), (3, "2"), (2, "0")][: repeats(3, 1)])
def test_repeated_kills_lose_nothing(maze, store, cli, seed, workers):
    rng = random.Random(seed)
    for _ in range(4):
        with crawling(maze, store, "--per-domain", "6", "--workers", workers) as process:
            maze.wait_for_requests(rng.randint(1, 140), process)
            time.sleep(rng.random() / 50)
            children = psutil.Process(process.pid).children()
            process.kill()
        assert psutil.wait_procs(children, timeout=20)[1] == []
    assert finish(maze, store, cli)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=posix_only("SIGTERM"))]
)
def test_a_signal_keeps_all_but_what_was_in_flight(maze, store, cli, number):
    with crawling(maze, store, "--per-domain", "4") as process:
        maze.wait_for_requests(50, process)
        send(process.pid, number)
        assert "Interrupted. Run the same command to resume." in process.communicate()[1]
        assert process.returncode == 130
    assert len(finish(maze, store, cli)) >= 50 - 1 - 4


@posix_only("setrlimit")
def test_a_full_disk_is_named_and_the_crawl_goes_on(maze, store, cli):
    import resource

    def little_room():
        """Enough for the empty tables, which take 200 kB, and not for the site."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (240_000, 240_000))

    with crawling(maze, store, "--per-domain", "6", preexec_fn=little_room) as process:
        said = process.communicate()[1]
    assert process.returncode == 2 and "cannot be written" in said and "Traceback" not in said
    finish(maze, store, cli)


def test_readers_work_during_a_crawl_and_a_second_writer_is_refused(maze, store, cli):
    with crawling(maze, store, "--per-domain", "1") as process:
        maze.wait_for_requests(30, process)
        assert "fetched" in cli("explain", store, maze.start).stdout
        for flags in ([], ["--fresh"]):
            assert (
                "another crawl"
                in cli("crawl", maze.start, "--store", store, *flags, status=2).stderr
            )
        assert process.poll() is None
    finish(maze, store, cli)


def test_a_killed_worker_loses_no_page(maze, store):
    with crawling(maze, store, "--workers", "2") as process:
        maze.wait_for_requests(100, process)
        psutil.Process(process.pid).children()[0].kill()
        maze.delay = 0
        assert process.wait() == 0
    assert maze.outline(linksieve.open_graph(store)) == maze.unbroken


def test_an_interrupted_update_goes_on_and_asks_for_each_page_once(maze, store, cli):
    maze.delay = 0
    linksieve.crawl(maze.start, store=store).close()
    maze.delay = 0.04
    with crawling(maze, store, "--update", "--per-domain", "6") as process:
        maze.wait_for_requests(200, process)
    assert maze.outline(linksieve.open_graph(store)) == maze.unbroken
    assert 0 < len(finish(maze, store, cli)) <= 210


def test_an_interrupted_script_is_told_where_its_crawl_is(maze, tmp_path):
    script = f"import linksieve; linksieve.crawl({maze.start!r})"
    options = {"stderr": subprocess.PIPE, "text": True, **INTERRUPTIBLE}
    options["env"] = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        maze.wait_for_requests(50, process)
        send(process.pid, signal.SIGINT)
        said = process.communicate()[1]
    (kept,) = tmp_path.glob("*/site.crawl")
    assert f"kept in {kept}" in said and stored_paths(maze, kept)
