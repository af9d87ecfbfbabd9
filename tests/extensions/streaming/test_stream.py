import asyncio
import json
import pickle
import subprocess
import sys
import threading
import time

import pytest
from loopback import Reply, page

import linksieve
from linksieve import InputError, LinksieveError, LinksieveWarning

SIZE = 300
PATHS = sorted(f"/{n}" for n in range(SIZE))


@pytest.fixture
def site(serve):
    return serve({"/0": page(*PATHS), "*": page(body="<p>Text " * 2000), "/robots.txt": ""})


@pytest.fixture
def store(tmp_path):
    return tmp_path / "site.crawl"


def requests_once_idle(site):
    while True:
        count = len(site.log)
        time.sleep(0.7)  # longer than the interval between commits
        if count == len(site.log):
            return count


def test_a_page_comes_whole_and_after_its_commit(serve, store):
    site = serve({"/": page("/gone", "/a.pdf", title="Home", body="<main><h1>Hi</h1>All</main>")})
    pages = []
    for each in linksieve.stream(site.url(), store=store, keep_html=True, extract={"h": "h1"}):
        with linksieve.open_graph(store) as graph:
            assert graph.nodes[each.url].state == each.state
        pages.append(each)
    home, gone = pickle.loads(pickle.dumps(pages))
    assert (home.title, home.markdown) == ("Home", "# Hi\n\nAll\n")
    assert home.items == [{"url": site.url(), "h": "Hi"}]
    assert (gone.state, gone.response_status, gone.html, gone.items) == ("failed", 404, None, [])
    with pytest.warns(LinksieveWarning, match="finished crawl"):
        assert list(linksieve.stream(site.url(), store=store)) == []


def test_a_slow_consumer_holds_the_crawl_back(site):
    with linksieve.stream(site.url("/0")) as pages:
        next(pages)
        assert requests_once_idle(site) < SIZE / 3
        assert len(list(pages)) == SIZE - 1


@pytest.mark.parametrize("taken", [3, SIZE - 2])
def test_leaving_the_loop_loses_and_repeats_no_page(site, store, taken):
    seen, threads = [], threading.enumerate()
    pages = linksieve.stream(site.url("/0"), store=store)
    for each in pages:
        seen.append(each.url)
        if len(seen) == taken:
            break
    assert "linksieve" not in [t.name for t in threading.enumerate() if t not in threads]
    with pytest.raises(LinksieveError, match="was stopped"):
        next(pages)
    seen += [each.url for each in linksieve.stream(site.url("/0"), store=store)]
    assert sorted(map(site.path, seen)) == PATHS


def test_async_for_stops_and_resumes_alike(site, store):
    async def consume():
        seen = []
        async for each in linksieve.stream(site.url("/0"), store=store):
            seen.append(each.url)
            if len(seen) == 3:
                break
        return seen + [each.url async for each in linksieve.stream(site.url("/0"), store=store)]

    assert sorted(map(site.path, asyncio.run(consume()))) == PATHS


def test_a_timeout_loses_no_page_and_leaving_waits_for_no_server(serve):
    answer, never = threading.Event(), threading.Event()
    site = serve({"/": lambda _: answer.wait(60) and page("/a"), "/a": lambda _: never.wait(600)})

    async def consume():
        async with linksieve.stream(site.url(), request_timeout=600) as pages:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(pages), 0.05)
            answer.set()
            return await anext(pages)

    assert asyncio.run(consume()).url == site.url()


def test_errors_reach_the_consumer(serve):
    with pytest.raises(InputError, match="max_pages"):
        linksieve.stream("http://127.0.0.1:1", max_pages=-1)
    site = serve({"/": Reply(status=404)})
    with pytest.raises(InputError, match="field 'x'"):
        list(linksieve.stream(site.url(), extract={"x": "["}))
    with pytest.warns(LinksieveWarning, match="No start URL could be fetched"):
        assert [each.state for each in linksieve.stream(site.url())] == ["failed"]


def test_jsonl_prints_the_same_pages(site, cli):
    lines = cli("crawl", site.url("/0"), "--jsonl", "--extract=t=title").stdout.splitlines()
    rows = {site.path(row["url"]): row for row in map(json.loads, lines)}
    assert (sorted(rows), len(lines)) == (PATHS, SIZE)
    assert rows["/7"]["items"] == [{"url": site.url("/7"), "t": "A page"}]


def test_jsonl_ends_quietly_when_the_pipe_closes(site, store):
    command = [sys.executable, "-m", "linksieve", "crawl", site.url("/0"), "--store", store]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--jsonl", "--keep-html"], **pipes) as process:
        assert json.loads(process.stdout.readline())["markdown"].startswith("[to /0]")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert len(site.log) < SIZE / 2
    assert linksieve.crawl(site.url("/0"), store=store).get_stats()["fetched"] == SIZE
