"""The workers that the `crawl` command forks as it starts."""

import json
import subprocess
import sys
import threading

import psutil
import pytest
from loopback import outline, page

import linksieve

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

# The command, as on a machine of two cores that is always busy. It prints what its workers did.
COMMAND = """
import atexit, json, sys, psutil
from linksieve.cli import main
from linksieve.core.workers import pools

pools.usable_cores, pools._BUSY, pools._IDLE_SPARES = lambda: 2, -1, float(sys.argv.pop(1))
events, start = [], pools.ProcessPool.start
pools.ProcessPool.start = lambda *given: events.append("task") or start(*given)
sys.addaudithook(lambda event, _: event in ("os.fork", "subprocess.Popen") and events.append(event))
atexit.register(lambda: print(json.dumps([sorted(set(events)), len(psutil.Process().children())])))
main()
"""


class Held:
    """A crawl whose first page is not answered until `finish`."""

    def __init__(self, serve, store):
        self.store, self.asked, self.released = store, threading.Event(), threading.Event()
        self.site = serve({"/": self.home, "*": page("/")})

    def home(self, _request):
        self.asked.set()
        self.released.wait(60)
        return page(*(f"/{number}" for number in range(400)))

    def start(self, *flags, idle_seconds=600):
        arguments = [str(idle_seconds), "crawl", self.site.url(), "--store", self.store, *flags]
        command = [sys.executable, "-c", COMMAND, *arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.asked.wait(60)
        return psutil.Process(self.process.pid).children()

    def finish(self):
        self.released.set()
        report = json.loads(self.process.communicate(timeout=60)[0])
        assert self.process.returncode == 0
        with linksieve.open_graph(self.store) as graph:
            assert outline(graph) == outline(linksieve.crawl(self.site.url(), workers=0))
        return report


@pytest.fixture
def held(serve, tmp_path):
    held = Held(serve, tmp_path / "site.crawl")
    yield held
    held.released.set()
    with held.process:
        held.process.kill()


def test_a_busy_crawl_gives_pages_to_its_spare(held):
    assert len(held.start()) == 1
    assert held.finish() == [["os.fork", "task"], 0]


def test_a_spare_that_died_is_replaced(held):
    (spare,) = held.start()
    spare.kill()
    while spare.status() != psutil.STATUS_ZOMBIE:
        pass
    events, left = held.finish()
    assert "subprocess.Popen" in events and left == 0


def test_a_slow_crawl_ends_its_spare(held):
    assert held.start(idle_seconds=0) == []
    assert held.finish()[1] == 0


def test_no_spare_is_forked_when_the_user_chose_the_workers(held):
    assert held.start("--workers=0") == []
    assert held.finish() == [[], 0]


def test_a_spare_ends_with_a_killed_crawl(held):
    assert len(held.start()) == 1
    held.process.kill()
    # The spare holds this pipe open for as long as it lives.
    assert held.process.communicate(timeout=60)[0] == b""
