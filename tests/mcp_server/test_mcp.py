"""The server as a process, driven by the official client."""

import asyncio
import json
import os
import sys

import pytest
from loopback import Reply, page, redirect

import linksieve
from linksieve.mcp_server import answers

mcp = pytest.importorskip("mcp", reason="needs the extra mcp")

LONG = "".join(f"<p>Reading {n} was taken at the north quay.</p>" for n in range(1000))
BROKEN = [f"/gone/{n}" for n in range(30)]


@pytest.fixture
def site(serve):
    home = page("/log", "/fees", "/old", "/a.zip", *BROKEN, body="<h1>Harbour</h1>")
    fees = page(body="<main><h1>Fees</h1><p>A berth costs 12 a night.</main>")
    return serve({"/": home, "/log": page(body=LONG), "/fees": fees, "/old": redirect("/fees")})


def drive(work, *arguments):
    """`work` gets a function that calls a tool, and the tools' names."""

    async def run():
        command = [sys.executable, "-m", "linksieve", "mcp", *map(str, arguments)]
        server = mcp.StdioServerParameters(
            command=command[0], args=command[1:], env=dict(os.environ)
        )
        async with mcp.Client(server) as client:

            async def call(name, **given):
                result = await client.call_tool(name, given)
                text = result.content[0].text
                assert len(text) < 30_000
                return text if result.is_error else json.loads(text)

            await work(call, {tool.name for tool in (await client.list_tools()).tools})

    asyncio.run(run())


async def every_page(call, name, key, **given):
    parts, offset = [], 0
    while offset is not None:
        answer = await call(name, offset=offset, **given)
        parts.append(answer[key])
        offset = answer["next_offset"]
    return parts


def test_it_answers_from_the_file_and_changes_nothing(site, tmp_path):
    store = tmp_path / "site.crawl"
    linksieve.crawl(site.url(), store=store, keep_html=True).close()
    site.routes["/fees"] = site.routes["/fees"].replace("12", "15")
    with linksieve.crawl(site.url(), store=store, update=True) as graph:
        log = graph.nodes[site.url("/log")].markdown
    requests, stored = len(site.log), store.read_bytes()

    async def work(call, tools):
        assert tools == {"overview", "search", "page", "explain", "findings", "changes", "what_if"}
        assert "3 fetched" in (await call("overview"))["summary"]
        (found,) = (await call("search", query="berth"))["results"]
        assert (found["url"], found["headings"]) == (site.url("/fees"), ["Fees"])
        assert "costs 15" in (await call("page", url="/old"))["markdown"]
        parts = await every_page(call, "page", "markdown", url=site.url("/log"))
        assert len(parts) == 3 and "".join(parts) == log
        assert "skip_extensions" in await call("page", url="/a.zip")
        assert (await call("explain", url="/a.zip"))["reason"] == "extension"
        pages = await every_page(call, "findings", "findings", severity="error", limit=20)
        assert [len(each) for each in pages] == [20, 10]
        assert {site.path(row["url"]) for rows in pages for row in rows} == set(BROKEN)
        (change,) = (await call("changes"))["changes"]
        assert (change["kind"], change["url"]) == ("changed", site.url("/fees"))
        lost = await call("what_if", exclude=["/log"])
        assert (lost["lost"], lost["pages"][0]["url"]) == (1, site.url("/log"))
        assert "exclude" in await call("what_if", exclude=["("])
        assert "limit" in await call("search", query="a", limit=10**6)

    drive(work, store)
    assert (len(site.log), store.read_bytes()) == (requests, stored)


def test_with_hosts_it_crawls_and_reads_those_alone(site, serve, tmp_path):
    other = serve({"*": page()})
    site.routes["/away"] = redirect(other.url())
    site.routes["/slow"] = Reply(page("/"), delay=0.5)

    async def work(call, tools):
        assert tools >= {"crawl", "read"}
        assert "costs 12" in (await call("read", url=site.url("/fees")))["markdown"]
        assert "outside the allowed hosts" in await call("read", url=other.url())
        assert "outside the allowed hosts" in await call("read", url=site.url("/away"))
        assert "outside the allowed hosts" in await call("crawl", url=other.url())
        assert list(tmp_path.iterdir()) == []
        assert not (await call("crawl", url=site.url("/slow"), seconds=0.01))["finished"]
        assert (await call("crawl"))["finished"]
        site.routes["/fees"] = site.routes["/fees"].replace("berth", "mooring")
        assert (await call("crawl"))["finished"]
        assert len((await call("search", query="mooring"))["results"]) == 1

    drive(work, tmp_path / "site.crawl", "--allowed-domains", f"127.0.0.1:{site.port}")
    assert other.log == []


def test_a_crawl_that_stops_at_its_own_time_limit_is_not_finished(serve, cli, tmp_path):
    site = serve({f"/{n}": Reply(page(f"/{n + 1}"), delay=0.2) for n in range(50)})
    store = tmp_path / "site.crawl"
    cli("crawl", site.url("/0"), "--store", store, "--time-limit", "1")

    async def work(call, tools):
        answer = await call("crawl")
        assert "Stopped at time_limit" in answer["summary"]
        assert not answer["finished"]

    drive(work, store, "--allowed-domains", f"127.0.0.1:{site.port}")


def test_a_crawl_with_pages_of_other_hosts_is_not_updated(serve, cli, tmp_path):
    other = serve({"/": page()}, host="127.0.0.2")
    site, store = serve({"/": page(other.url())}), tmp_path / "site.crawl"
    cli("crawl", site.url(), "--store", store, "--allowed-domains", "*")

    async def work(call, tools):
        assert f"{other.url()} is outside the allowed hosts" in await call("crawl")

    drive(work, store, "--allowed-domains", f"127.0.0.1:{site.port}")
    assert site.requested() == ["/"]


def test_a_missing_file_is_reported_at_once(cli):
    assert "does not exist" in cli("mcp", "none.crawl", status=2).stderr


def test_a_summary_that_is_cut_says_so():
    assert answers.summary("3 fetched") == "3 fetched"
    cut = answers.summary("x" * (answers.LONGEST + 1200))
    assert cut == "x" * answers.LONGEST + "… and 1,200 more characters"
