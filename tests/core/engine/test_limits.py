"""Each limit gives a named refusal, and the rest of the crawl goes on."""

import gzip
import json
import subprocess
import sys

import brotli
import pytest
from loopback import Reply, page, redirect
from systems import posix_only

import linksieve
from linksieve import URLRule

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


def crawl_beside_a_good_page(serve, reply, **settings):
    site = serve({"/": page("/bad", "/good"), "/bad": reply, "/good": page()})
    graph = linksieve.crawl(site.url(), max_depth=1, **settings)
    assert graph.nodes["/good"].state == "fetched"
    return graph


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (Reply(b" " * 2_000_000), "max_body"),
        (Reply(gzip.compress(b" " * 2_000_000), headers={"Content-Encoding": "gzip"}), "max_body"),
        (Reply(brotli.compress(b" " * 2_000_000), headers={"Content-Encoding": "br"}), "max_body"),
        (Reply(headers={"X-Long": "x" * 200_000}), "headers are over"),
        (Reply(headers={f"X-{n}": "x" * 1000 for n in range(400)}), "headers are over"),
    ],
    ids=["body", "gzip", "brotli", "header", "headers"],
)
def test_a_response_over_a_limit_fails_by_name(serve, reply, named):
    node = crawl_beside_a_good_page(serve, reply, max_body=1_000_000).nodes["/bad"]
    assert (node.state, node.reason) == ("failed", "limit") and named in node.detail


def test_links_past_the_limit_are_left_aloud_and_long_text_is_cut(serve):
    links = f"<a href=/first>{'long ' * 1000}</a>" + page(*map(str, range(20)))
    graph = crawl_beside_a_good_page(serve, links, max_links=10)
    kept = graph.links_from("/bad")
    assert len(kept) == 10 and "max_links" in graph.explain("/bad").problems[0]
    assert len(kept[0].anchor_text) == 500 and kept[0].anchor_text.endswith("…")


def test_traps_are_refused_by_the_name_of_their_setting(serve):
    def endless(hit):
        return redirect(f"/hop?{int(hit.path[5:]) + 1}") if "?" in hit.path else page("x/")

    site = serve({"/": page("/" + "y" * 9000, "/x/", "/hop?0"), "*": endless, "/robots.txt": ""})
    details = " ".join(node.detail for node in linksieve.crawl(site.url()).skipped)
    assert all(f"max_{name}" in details for name in ("url_length", "segment_repeats", "redirects"))
    assert len(site.requested()) == 1 + 5 + 21


def test_a_huge_robots_txt_is_read_in_part_and_says_so(serve):
    text = "User-agent: *\nDisallow: /a\n" + "# padding\n" * 100_000 + "Disallow: /b\n"
    site = serve({"/robots.txt": Reply(text, type="text/plain"), "*": page("/a", "/b")})
    graph = linksieve.crawl(site.url())
    assert site.requested() == ["/", "/b"] and "512 KiB" in graph.problems[0].message


def test_an_absurd_crawl_delay_holds_the_host_by_name(serve):
    site = serve({"/robots.txt": Reply("User-agent: *\nCrawl-delay: 86400", type="text/plain")})
    assert "over max_wait" in linksieve.crawl(site.url()).nodes["/"].detail
    assert site.requested() == []


def test_a_rule_that_runs_out_of_time_refuses_the_url_and_is_named(serve):
    path = "/" + "a" * 60 + "!"
    site = serve({"/": page(path, "/good"), "/good": page()})
    rules = [URLRule(pattern=r"/(a+)+$"), URLRule(pattern=r"/(a|aa)+\1(?!!)(?<!a)")]
    graph = linksieve.crawl(site.url(), url_rules=rules)
    assert site.requested() == ["/", "/good"]
    assert (
        graph.explain(path).detail == f"URL rule 2 ({rules[1].pattern}) ran out of time on this URL"
    )


FORMATTING = "".join(f"<{tag} id={n}>" for n in range(40) for tag in ("b", "i", "font"))
HOSTILE = {
    "reopened formatting": f"<p>{FORMATTING}" + "<p>x" * 2_000_000,
    "nested anchors": "".join(f"<a href=/n{n}><object>{'text ' * 400}" for n in range(500)),
    "repeated href": f"<p><a href='/{'x' * 130_000}'>" + "<p>x" * 32_000,
    "deep nesting": "<div>" * 200_000,
}
UNDER_A_CAP = """
import json, resource, sys, linksieve
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
print(json.dumps([node.state for node in linksieve.crawl(sys.argv[1], max_pages=3, workers=0)]))
"""


@pytest.mark.parametrize("kind", [*HOSTILE, "bomb"])
@posix_only("setrlimit")
def test_no_page_exhausts_memory_or_time(serve, kind):
    bomb = gzip.compress(gzip.compress(b" " * (8 << 20)) * 1000)  # 8 GiB
    reply = HOSTILE.get(kind) or Reply(bomb, headers={"Content-Encoding": "gzip, gzip"})
    site = serve({"/": page("/bad", "/good"), "/bad": reply, "/good": page()})
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP, site.url()], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)[1:3] == ["failed" if kind == "bomb" else "fetched", "fetched"]


@pytest.mark.parametrize(
    "wait", [2**63 - 1, "9" * 400, "Fri, 31 Dec 9999 23:59:59 GMT"], ids=["long", "longer", "date"]
)
def test_a_retry_after_beyond_the_calendar_is_shown_and_kept(serve, cli, wait):
    site = serve({"/": page("/a"), "/a": Reply(status=429, headers={"Retry-After": wait})})
    for _ in range(2):
        assert "come back after the year 3000" in cli("crawl", site.url()).stderr
    assert site.requested() == ["/", "/a"]
