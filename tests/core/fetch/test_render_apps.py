"""Single-page applications in a real Chromium: routes, waiting and scrolling."""

import pytest
from loopback import Reply, page, redirect

import linksieve
from linksieve import InputError, LinksieveWarning, URLRule
from linksieve.core.parse import actions, routes
from linksieve.core.parse.page import Page

ROUTER = """<!doctype html><body><p id=view></p><script>
    document.title = location.hash;
    view.innerHTML = {
        '#/guide': '<a href="#!/faq.js?id=3&q=é">FAQ</a>',
        '#!/faq.js?q=%C3%A9': '<a href="#/">Home</a> <a href="#/guide">Guide</a>',
    }[location.hash] ?? '';
</script>"""
FEED = """<!doctype html><body><div style="PANE"><div id=feed></div><p id=more>More</p>
    <p style="height: 2000px">Footer</p></div><script>
    const add = () => feed.insertAdjacentHTML('beforeend', '<h2 style="height: 900px">Row</h2>');
    add();
    new IntersectionObserver(([entry]) => {
        if (entry.isIntersecting && feed.children.length < MOST) fetch('/more').then(add);
    }).observe(more);
</script>"""


def test_routes_are_pages_once_the_shell_is_rendered(chromium, serve, tmp_path):
    robots = Reply("User-agent: *\nDisallow: /*guide", type="text/plain")
    site = serve({"/app": redirect("/app/"), "/app/": ROUTER, "/robots.txt": robots})
    start, settings = site.url("/app#/guide"), {"store": tmp_path / "a.crawl", "drop_params": "id"}
    with pytest.warns(LinksieveWarning, match="empty shell .* --render"):
        assert len(linksieve.crawl(start, **settings)) == 2
    graph = linksieve.crawl(start, render=True, **settings)
    assert {site.path(node.url): node.title for node in graph} == {
        "/app#/guide": None,
        "/app/#/guide": "#/guide",
        "/app/#!/faq.js?q=%C3%A9": "#!/faq.js?q=%C3%A9",
        "/app/": "",
    }
    assert [link.anchor_text for link in graph.links_from("/app/#/guide")] == ["FAQ"]
    assert set(site.requested()) == {"/app", "/app/"}


@pytest.mark.filterwarnings("ignore::linksieve.core.errors.LinksieveWarning")
def test_waiting_and_scrolling(chromium, serve):
    late = (
        "<body><script>setTimeout(() => document.body.innerHTML = '<h2>Late</h2>', 2000)</script>"
    )
    pages = {
        "/late": late,
        "/window": FEED.replace("MOST", "3"),
        "/pane": FEED.replace("MOST", "3").replace("PANE", "height: 400px; overflow: auto"),
        "/endless": FEED.replace("MOST", "Infinity"),
    }
    site = serve(pages | {"/more": Reply("", type="text/plain")})
    graph = linksieve.crawl(
        list(map(site.url, pages)),
        render=True,
        scroll=4,
        url_rules=[URLRule(pattern="/late", wait_for="//h2", scroll=0)],
        extract={"rows": "all:h2"},
        request_timeout=120,
    )
    rows = {site.path(item["url"]): len(item["rows"]) for item in graph.items}
    assert rows.pop("/endless") >= 5
    assert rows == {"/late": 1, "/window": 3, "/pane": 3}
    assert [(site.path(each.url), each.message) for each in graph.problems] == [
        ("/endless", "the page was still growing at the last scroll (4)")
    ]


def test_a_new_selector_renders_again_and_is_reported_if_it_never_matches(
    chromium, serve, tmp_path
):
    site, store = serve({"/": page(body="<p>Here")}), tmp_path / "a.crawl"
    linksieve.crawl(site.url(), store=store, render=True).close()
    with pytest.warns(LinksieveWarning, match=r"no match for wait_for \(#never\)"):
        graph = linksieve.crawl(site.url(), store=store, wait_for="#never", request_timeout=10)
    assert (site.states(graph), site.requested()) == ({"/": "fetched"}, ["/", "/"])


def test_a_bad_selector_is_refused_before_any_request(chromium, serve):
    site = serve({})
    with pytest.raises(InputError, match="wait_for: 'p::text' is not"):
        linksieve.crawl(site.url(), render=True, wait_for="p::text")
    assert site.log == []


def test_rules_are_checked_against_a_route_only_where_pages_are_rendered():
    for render in (True, False):
        (result,) = linksieve.check("a.example/#/admin", exclude=["admin"], render=render)
        assert result.reason == ("url-rule" if render else None)


def test_scrolling_needs_rendering(serve):
    with pytest.raises(InputError, match="add --render"):
        linksieve.crawl(serve({}).url(), scroll=3)


def test_a_shell_is_known_despite_a_link_to_another_site(serve):
    plea = '<noscript><a href="https://help.example/">Enable JavaScript</a></noscript>'
    with pytest.warns(LinksieveWarning, match="empty shell"):
        linksieve.crawl(serve({"/": f"<body>{plea}<script>start()</script>"}).url())


def test_a_route_that_acts_is_refused_in_a_logged_in_crawl():
    html = '<a href="#/cart">Cart</a> <a href="#/cart/3" data-method="delete">Remove</a>'
    parsed = Page(html, "https://a.example/", "UTF-8", {}, max_links=9, robot="linksieve")
    routes.add_to_links(parsed)
    links = actions.with_actions_refused(parsed, (), logged_in=True)
    assert [(link.url, link.annotation and link.annotation.refused) for link in links] == [
        ("https://a.example/#/cart", None),
        ("https://a.example/#/cart/3", "action"),
    ]
