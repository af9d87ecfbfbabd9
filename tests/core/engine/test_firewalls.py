"""A crawler that is shut out learns nothing of the site. One page that is closed is gone."""

import pytest
from loopback import Reply, page, redirect

import linksieve

PAGES = [f"/p{n}" for n in range(8)]
DENIED = Reply("Access denied", 403)
CHALLENGES = {
    "header": Reply(page(), 403, {"cf-mitigated": "challenge"}),
    "header on a 202": Reply(page(), 202, {"x-amzn-waf-action": "challenge"}),
    "redirect": redirect("/showcaptcha?back=1"),
    "title": page("/cdn-cgi/help", title="Just a moment..."),
    "words": page(title="shop.example", body="Making sure you're not a bot!"),
}


@pytest.fixture
def site(serve):
    """Each of eight pages has one more behind it."""
    return serve({"/": page(*PAGES), "*": page(), **{p: page(f"{p}/more") for p in PAGES}})


@pytest.fixture
def crawl(site, cli):
    def run(*flags, status=0):
        command = ["crawl", site.url(), "--store", "s.crawl", "--extract", "name=title"]
        return cli(*command, "-O", "items.jsonl", *flags, status=status).stderr

    return run


@pytest.fixture
def fetched(site, tmp_path):
    def paths():
        with linksieve.open_graph(tmp_path / "s.crawl") as graph:
            return {site.path(node.url) for node in graph if node.state == "fetched"}

    return paths


@pytest.mark.parametrize("answer", [DENIED, Reply(status=401), CHALLENGES["title"]])
@pytest.mark.parametrize("spared", [[], ["/"], ["/", "/p0", "/p1"]], ids=["none", "home", "a few"])
def test_an_update_that_is_shut_out_loses_nothing(site, crawl, fetched, tmp_path, answer, spared):
    crawl()
    whole, feed, routes = fetched(), (tmp_path / "items.jsonl").read_text(), site.routes
    site.routes = {"*": answer} | {path: routes[path] for path in spared}
    for _ in range(5):
        assert "denied most requests" in crawl("--update", status=1)
        assert fetched() == whole and (tmp_path / "items.jsonl").read_text() == feed
    site.routes = routes
    assert "stale" not in crawl()
    assert fetched() == whole


@pytest.mark.parametrize("closed", [["/p0"], ["/p0", "/p1", "/p2"]])
def test_pages_that_turn_403_on_a_healthy_site_are_gone(site, crawl, fetched, closed):
    crawl()
    whole = fetched()
    site.routes |= dict.fromkeys(closed, DENIED)
    assert f"{2 * len(closed)} gone" in crawl("--update")
    assert whole - fetched() == {*closed, *(f"{path}/more" for path in closed)}
    assert "finished crawl" in crawl(status=2)


@pytest.mark.parametrize(
    ("path", "answer"),
    [("/", DENIED), *(("/p0", each) for each in CHALLENGES.values())],
    ids=["start page", *CHALLENGES],
)
def test_a_challenge_or_a_denied_start_page_keeps_its_copy(site, crawl, fetched, path, answer):
    crawl()
    whole, site.routes[path] = fetched(), answer
    assert "1 page is stale" in crawl("--update")
    assert fetched() == whole


def test_a_first_crawl_that_is_shut_out_fails_and_resumes(site, crawl, fetched):
    routes, site.routes = site.routes, {"/": site.routes["/"], "*": DENIED}
    crawl(status=1)
    site.routes = routes
    crawl()
    assert len(fetched()) == 17


def test_a_page_about_challenges_is_a_page(serve):
    site = serve({"/": page("/a", title="Just a moment", body="Verify you are human"), "*": page()})
    assert site.states(linksieve.crawl(site.url()))["/"] == "fetched"


def test_a_challenge_in_place_of_robots_txt_allows_nothing_new(site, crawl):
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /p0"
    crawl()
    site.routes["/robots.txt"] = CHALLENGES["header"]
    crawl("--update")
    assert len(site.hits("/p1")) == 2 and not site.hits("/p0")
