import asyncio
import os

import pytest
from loopback import page

import linksieve
from linksieve import BaseNodePlugin, CrawlFileError, LinksieveWarning, NodePluginType


def plugin(stage, action, **config):
    class Custom(BaseNodePlugin):
        name = f"custom {stage}"
        plugin_type = NodePluginType(stage)

        def execute(self, context):
            return action(context)

    return Custom(config)


@pytest.fixture
def site(serve):
    return serve({"/": page("/a", "/b", "/c", body=f"<p>{'word ' * 5000}end"), "*": page()})


def test_the_stages_come_in_order_around_the_request(site):
    seen = []

    def note(stage):
        return lambda context: seen.append((stage, len(site.requested())))

    plugins = [plugin(stage, note(stage)) for stage in reversed(NodePluginType)]
    linksieve.crawl(site.url("/a"), plugins=plugins)
    assert seen == list(zip(NodePluginType, [0, 0, 0, 1, 1, 1], strict=True))


@pytest.mark.parametrize("keep_text", [False, True])
def test_an_async_plugin_sees_the_whole_text_and_keeps_data(site, keep_text):
    async def count(context):
        await asyncio.sleep(0)
        context.user_data["last"] = context.user_data["text_content"].split()[-1]
        context.set_metadata("links", len(context.extracted_links))

    plugins = [plugin("on_html_parsed", count)]
    home = linksieve.crawl(site.url(), plugins=plugins, max_depth=0, keep_text=keep_text).nodes["/"]
    assert (home.user_data["last"], home.metadata["links"]) == ("end", 3)
    assert ("text_content" in home.user_data) == keep_text


def test_plugins_reorder_remove_add_and_veto(site):
    def steer(context):
        context.extracted_links = [*context.extracted_links[1:], "/added", "/vetoed"]
        context.user_data["child_priorities"] = {site.url("/c"): 10}

    def veto(context):
        context.should_scan = False

    plugins = [
        plugin("on_after_scan", steer, url_pattern="/$"),
        plugin("on_before_scan", veto, url_pattern="vetoed"),
    ]
    graph = linksieve.crawl(site.url(), plugins=plugins, concurrency=1)
    assert site.requested() == ["/", "/c", "/b", "/added"]
    assert graph.explain("/a").detail == "removed by custom on_after_scan"
    assert graph.explain("/vetoed").detail == "vetoed by custom on_before_scan"
    assert "replayed as it was recorded" in " ".join(linksieve.what_if(graph, exclude="/b").caveats)


def test_child_priorities_move_a_url_that_is_already_waiting(serve):
    site = serve({"/": page("/a", "/b", "/c"), "/a": page("/c"), "*": page()})

    def boost(context):
        context.user_data["child_priorities"] = dict.fromkeys(context.extracted_links, 9)

    linksieve.crawl(
        site.url(), plugins=[plugin("on_after_scan", boost, url_pattern="/a")], concurrency=1
    )
    assert site.requested() == ["/", "/a", "/c", "/b"]


@pytest.mark.parametrize("stage", list(NodePluginType))
def test_a_plugin_that_raises_is_recorded_and_the_page_is_kept(site, stage):
    def fail(context):
        context.extracted_links.clear()
        raise KeyError("price")

    with pytest.warns(LinksieveWarning, match=r"KeyError: 'price' \(test_plugins.py, line"):
        graph = linksieve.crawl(site.url(), plugins=[plugin(stage, fail)])
    assert set(site.states(graph).values()) == {"fetched"} and len(graph) == 4
    assert graph.problems[0].url == site.url()
    assert "KeyError" in linksieve.summary(graph)


def test_a_stopped_crawl_goes_on_only_with_its_plugins(site, tmp_path):
    stopper = plugin("on_after_scan", lambda context: context.request_stop(), url_pattern="/$")
    store = tmp_path / "site.crawl"
    assert linksieve.crawl(site.url(), plugins=[stopper], store=store).get_stats()["queued"] == 3
    with pytest.raises(CrawlFileError, match="does not resume without: custom on_after_scan"):
        linksieve.crawl(site.url(), store=store)
    assert linksieve.crawl(site.url(), plugins=[stopper], store=store).get_stats()["fetched"] == 4


@pytest.mark.parametrize("workers", [None, 2])
def test_user_code_stays_here_unless_workers_are_asked_for(site, workers):
    where = plugin("on_after_scan", lambda context: context.user_data.update(pid=os.getpid()))
    graph = linksieve.crawl(site.url(), plugins=[where], workers=workers)
    assert {node.user_data["pid"] == os.getpid() for node in graph} == {workers is None}
