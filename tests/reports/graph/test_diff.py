import itertools

import pytest
from loopback import Reply, page, redirect

import linksieve
from linksieve.core.parse import clocks

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


def crawl(site, **settings):
    return linksieve.crawl(site.url(), retries=0, **settings)


def test_tokens_scripts_and_markup_are_no_change(serve):
    ids = itertools.count()

    def dynamic(hit):
        n = next(ids)
        hidden = f"<script>id={n}</script><input type=hidden value={n}><!-- {n} -->"
        return page(
            body=f"<p class=c{n}>Some{' ' * (n + 1)}text</p>{hidden}<template>{n}</template>"
        )

    site = serve({"/": dynamic})
    assert crawl(site).diff(crawl(site)) == []


@pytest.mark.parametrize(
    ("after", "changes"),
    [
        (page(title="New"), {"title": ("A page", "New")}),
        (page(body="<meta name=description content=d>"), {"description": (None, "d")}),
        (page(body="<h1></h1>"), {"h1": (None, "")}),
        (
            Reply(page(), headers={"X-Robots-Tag": "noindex"}),
            {"indexability": ("indexable", "noindex")},
        ),
        (Reply(status=410), {"status": (200, 410), "indexability": ("indexable", "error")}),
    ],
)
def test_a_change_names_its_fields_with_old_and_new_values(serve, after, changes):
    site = serve({"/": page("/a"), "/a": page()})
    old = crawl(site)
    site.routes["/a"] = after
    assert old.diff(crawl(site))[0] == linksieve.Change("changed", site.url("/a"), changes)


def test_staging_and_production_pair_by_path(serve):
    live, staging = serve({}), serve({}, host="127.0.0.2")
    for site in (live, staging):
        site.routes |= {
            "/": page("/own", "/to-live", "/moved", "/gone", "/text", "/canonical"),
            "/own": page(body=f"<link rel=canonical href={site.url('/own')}>"),
            "/to-live": page(body=f"<link rel=canonical href={live.url('/to-live')}>"),
            "/moved": redirect(site.url("/own")),
            "/text": page("/only-live"),
            "/only-live": page(),
            "/canonical": page(),
        }
    staging.routes["/text"] = page("/gone")
    staging.routes["/canonical"] = page(body="<link rel=canonical href=/own>")
    changes = crawl(live).diff(crawl(staging))
    assert [(each.kind, each.url, list(each.changes), each.referrers) for each in changes] == [
        ("changed", staging.url("/canonical"), ["canonical", "indexability"], []),
        ("removed", live.url("/only-live"), [], []),
        ("changed", staging.url("/text"), ["content"], []),
        ("broken", staging.url("/gone"), [], [staging.url("/text")]),
    ]


def test_a_tables_caption_is_content_and_a_new_link_is_not(serve):
    def site_with(caption, word):
        table = f"<table><caption>{caption}</caption><tr><td>1</table>"
        site.routes = {"/": page("/a", body=table), "/a": page(body=f"<p>Green {word}")}
        return crawl(site)

    site = serve({})
    changes = site_with("May", "tea").diff(site_with("June", "<a href=/a>tea</a>"))
    assert [(each.url, list(each.changes)) for each in changes] == [(site.url(), ["content"])]


def test_the_same_sites_in_another_order_are_not_paired_with_each_other(serve):
    starts = [
        serve({"/": page(title=host)}, host=host).url() for host in ("127.0.0.1", "127.0.0.2")
    ]
    assert linksieve.crawl(starts).diff(linksieve.crawl(starts[::-1])) == []


def test_an_outside_link_that_starts_to_turn_robots_away_is_not_newly_broken(serve):
    far = serve({"/a": page(), "/b": page()}, host="127.0.0.2")
    site = serve({"/": page(far.url("/a"), far.url("/b"))})
    old = crawl(site, check_links=True)
    far.routes = {"/a": Reply(status=999)}
    new = crawl(site, check_links=True)
    assert old.diff(new) == [linksieve.Change("broken", far.url("/b"), referrers=[site.url()])]


def test_a_link_to_a_random_page_is_no_change(serve):
    site = serve({"/": page("/Special:Random", "/latest", "/a", "/b"), "*": page()})
    graphs = []
    for target in ("/a", "/b"):
        site.routes |= dict.fromkeys(("/Special:Random", "/latest"), redirect(target))
        graphs.append(crawl(site))
    moved = {"location": (site.url("/a"), site.url("/b"))}
    assert graphs[0].diff(graphs[1]) == [linksieve.Change("changed", site.url("/latest"), moved)]


@pytest.mark.parametrize(
    ("before", "after", "is_clock"),
    [
        ("As of 09:07, 1 May\nEdited 08:15", "As of 11:27, 2 May\nEdited 08:15", True),
        ("Tea\n2:37:05 PM", "Tea\n4:57:41 PM", True),  # five and a half hours east
        ("As of 09:07\nTea", "As of 11:27\nCoffee", False),
        ("As of 09:07\nEdited 08:15", "As of 11:27\nEdited 10:35", False),
        ("Opens at 09:07", "Opens at 09:37", False),
        ("Tea at 09:07", "Coffee at 09:07", False),
        ("Tea " * 40 + "09:07", "Tea " * 40 + "11:27", False),
    ],
)
def test_a_line_that_shows_the_time_of_fetching_is_no_change(before, after, is_clock):
    old, new = clocks.timed_lines(before), clocks.timed_lines(after)
    times = (9 * 60 + 7) * 60 + 30, (35 * 60 + 27) * 60
    assert bool(old and clocks.only_clocks_differ(old, times[0], new, times[1])) == is_clock
