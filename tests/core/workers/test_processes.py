"""Worker processes, started from a user's script that has no `__main__` guard."""

import json
import subprocess
import sys

import pytest
from loopback import page

PATHS = [f"/{number}" for number in range(30)]
PRELUDE = """
import json, os, sys
import linksieve

print("the script runs", file=sys.stderr)
sys.addaudithook(lambda event, _: event == "os.fork" and print("forked", file=sys.stderr))
START = sys.argv[1]
"""


@pytest.fixture
def run_script(serve, tmp_path):
    """Gives what the script printed, once it is sure that it ran once and never forked."""
    site = serve({"/": page(*PATHS), "*": page()})

    def run(body):
        (script := tmp_path / "script.py").write_text(PRELUDE + body)
        command = [sys.executable, script, site.url()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (done.stderr, done.returncode) == ("the script runs\n", 0)
        return json.loads(done.stdout)

    return run


def test_a_plain_crawl(run_script):
    assert run_script("print(len(linksieve.crawl(START, workers=2)))") == len(PATHS) + 1


def test_a_spider_and_a_plugin_of_the_script_run_in_the_workers(run_script):
    found = run_script("""
def is_worker(coordinator=os.getpid()):
    return os.getpid() != coordinator

class Where(linksieve.BaseNodePlugin):
    plugin_type = linksieve.NodePluginType.ON_HTML_PARSED

    def execute(self, context):
        context.user_data["in_worker"] = is_worker()

class Pages(linksieve.CrawlSpider):
    start_urls = [START]
    rules = [linksieve.Rule(callback="parse_page")]

    def parse_page(self, response):
        yield {"in_worker": is_worker()}

graph = linksieve.run_spider(Pages, plugins=[Where()], workers=2)
print(json.dumps([*graph.items, *(node.user_data for node in graph)]))
""")
    assert found == [{"in_worker": True}] * (2 * len(PATHS) + 1)


def test_the_one_automatic_worker_of_two_cores_shares_the_pages(run_script):
    in_worker, in_all = run_script("""
import asyncio
from linksieve.core.engine import run
from linksieve.core.workers import pools, process_pool

pools.usable_cores, pools._SAMPLE = lambda: 2, 0
sent, start = [], process_pool.ProcessPool.start
process_pool.ProcessPool.start = lambda *given: sent.append(start(*given))

async def open_grown_pool(*given):
    pool = await pools.open_pool(*given)
    pool._sample_cpu -= 60  # as if it had been busy
    pool.review(waiting_pages=1)
    while not pool._workers_take_tasks:
        await asyncio.sleep(0.01)
    return pool

run.open_pool = open_grown_pool
fetched = sum(node.state == "fetched" for node in linksieve.crawl(START, respect_robots=False))
print([len(sent), fetched])
""")
    assert 0 < in_worker < in_all == len(PATHS) + 1


def test_a_worker_starts_without_the_settings_model(run_script):
    loaded = run_script("""
import linksieve.core.workers.process_worker
print(json.dumps(list(sys.modules)))
""")
    assert "pycurl" in loaded and "pydantic" not in loaded
