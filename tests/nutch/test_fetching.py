"""A conf's agent and delay, and the properties that are ignored."""

import shutil

import pytest
from loopback import page

import linksieve
from linksieve.nutch import NutchConf

AGENT, DELAY = "http.agent.name", "fetcher.server.delay"


def stored(graph):
    return {name: graph.stored.meta.settings.get(name) for name in ("user_agent", "delay")}


def test_the_agent_is_sent_and_sought_in_robots_txt_and_the_delay_is_kept(serve, conf_folder):
    robots = "User-agent: HarbourBot\nDisallow: /closed\n"
    site = serve({"/": page("/closed", "/open"), "/robots.txt": robots, "*": page()})
    about = {"http.agent.version": "2", "http.agent.description": "Tide\n tables"}
    conf = conf_folder({AGENT: "HarbourBot", DELAY: "0.2", "http.agent.url": "a.test"} | about)
    graph = linksieve.crawl(site.url(), nutch_conf=conf)
    assert site.requested() == ["/", "/open"]
    assert {hit.headers["User-Agent"] for hit in site.log} == {"HarbourBot/2 (Tide tables; a.test)"}
    assert site.hits("/open")[0].at - site.hits("/")[0].at > 0.15
    assert "robots.txt line 2" in graph.explain("/closed").detail


def test_later_runs_follow_the_conf_unless_the_user_has_chosen(serve, conf_folder, tmp_path):
    site = serve({"/": page()})

    def run(**settings):
        with linksieve.crawl(site.url(), store=tmp_path / "a.crawl", update=True, **settings) as g:
            assert site.log[-1].headers["User-Agent"] == stored(g)["user_agent"]
            return tuple(stored(g).values())

    conf = conf_folder({AGENT: "One", DELAY: "0.01"})
    assert run(nutch_conf=conf) == ("One", 0.01)
    conf_folder({AGENT: "Two"})
    assert run() == ("Two", None)
    conf_folder({AGENT: "Three", DELAY: "0.03"})
    assert run(user_agent="Two") == ("Two", 0.03)
    assert run() == ("Two", 0.03)
    shutil.rmtree(conf)
    assert run() == ("Two", 0.03)
    assert run(delay=0) == ("Two", 0)


def test_an_unchanged_conf_leaves_a_finished_crawl_finished(serve, conf_folder, cli):
    conf = conf_folder({AGENT: "One", DELAY: "0"})
    crawl = ("crawl", serve({"/": page()}).url(), "--nutch-conf", conf)
    cli(*crawl)
    assert "is a finished crawl" in cli(*crawl, status=2).stderr


@pytest.mark.parametrize(
    ("threads", "least", "delay"), [("1", "0.5", 3), ("4", "0.5", 0.5), ("4", "0.0", 3)]
)
def test_parallel_requests_have_their_own_delay(conf_folder, threads, least, delay):
    parallel = {"fetcher.threads.per.queue": threads, "fetcher.server.min.delay": least}
    assert NutchConf.load(conf_folder({DELAY: " 3.0f "} | parallel)).settings == {"delay": delay}


@pytest.mark.parametrize("value", ["1,5", "NaN", "5s"])
def test_a_delay_that_is_no_number_is_an_error(conf_folder, value):
    with pytest.raises(linksieve.InputError, match=f"line 2: {DELAY} must be a number of seconds"):
        NutchConf.load(conf_folder({DELAY: value}))


def test_ignored_properties_are_named_once_without_their_values(serve, conf_folder, cli):
    defaults = {"http.timeout": "10000", "http.redirect.max": "0", "ftp.timeout": "9"}
    folder = conf_folder(defaults)
    (folder / "nutch-site.xml").rename(folder / "nutch-default.xml")
    own = {"http.timeout": "5", "http.proxy.password": "hunter2", "http.redirect.max": "0"}
    conf_folder(own | {AGENT: "Bot", DELAY: "0", "indexer.score.power": "1"})
    said = cli("crawl", serve({"/": page()}).url(), "--nutch-conf", folder, "-q").stderr
    (warning,) = said.splitlines()
    assert warning.endswith("Nutch properties: http.proxy.password, http.timeout")


def test_an_agent_may_have_any_letters(serve, conf_folder):
    site = serve({"/": page()})
    conf = conf_folder({AGENT: "Bot", "http.agent.description": "Universität 東京"})
    linksieve.crawl(site.url(), nutch_conf=conf)
    (hit,) = site.hits("/")
    assert hit.headers["User-Agent"].encode("latin-1").decode() == "Bot (Universität 東京)"
