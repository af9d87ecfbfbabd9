"""What only Windows has. Other systems do not collect this folder."""

import asyncio
from pathlib import Path

import pytest
from loopback import Reply, page
from systems import WINE, is_private

import linksieve

wine_only = pytest.mark.skipif(not WINE, reason="needs Wine's drives")


def test_fresh_beside_a_reader_is_refused_and_loses_nothing(serve, tmp_path):
    site, store = serve({"/": Reply(page("/a"), headers={"Set-Cookie": "a=1"})}), tmp_path / "s"
    with linksieve.crawl(site.url(), store=store, max_pages=1) as graph:
        with pytest.raises(linksieve.CrawlFileError, match="close any program or Graph"):
            linksieve.crawl(site.url(), store=store, fresh=True)
        assert graph.nodes["/"].state == "fetched"
    assert is_private(tmp_path / "s-session") and not is_private(store)
    assert linksieve.crawl(site.url(), store=store, fresh=True).nodes["/a"].state == "failed"


def test_concurrency_fits_what_select_takes(serve):
    site = serve({"/": page(*map(str, range(600))), "*": Reply(page(), delay=0.3)})
    with pytest.warns(linksieve.LinksieveWarning, match="Windows allows no more"):
        graph = linksieve.crawl(site.url(), concurrency=600, per_domain=600, retries=0, workers=0)
    assert graph.get_stats()["fetched"] == 601


def test_a_notebooks_loop_crawls_and_says_why_it_cannot_render(serve):
    start = serve({"/": page()}).url()
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        assert runner.run(linksieve.async_crawl(start)).nodes["/"].state == "fetched"
        with pytest.raises(linksieve.InputError, match="ProactorEventLoop"):
            runner.run(linksieve.async_crawl(start, render=True))


def test_a_store_may_be_on_a_network_share(serve, tmp_path):
    share = Path(rf"\\localhost\{tmp_path.drive[0]}$", *tmp_path.parts[1:])
    if not share.is_dir():
        pytest.skip("needs the drive's administrative share")
    assert len(linksieve.crawl(serve({"/": page()}).url(), store=share / "s.crawl")) == 1


@wine_only
def test_a_feed_may_be_on_another_drive(serve, cli, tmp_path):
    start = serve({"/": page(title="Home")}).url()
    feed = Path("Y:/", *tmp_path.parts[1:], "items.jsonl")  # .ci/wine makes Y: a second C:
    cli("crawl", start, "--store", "s.crawl", "--extract=t=title", "-o", feed)
    assert "Home" in (tmp_path / "items.jsonl").read_text()
