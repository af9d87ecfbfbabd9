"""Rules that read JSON, follow what a selector gives, or keep one item for each key."""

import json
import sqlite3
from contextlib import closing

import pyarrow.parquet
import pytest
from loopback import Reply, page

import linksieve
from linksieve import InputError, LinksieveWarning, URLRule

ROWS = [{"id": n, "name": f"<Tea> & {n}"} for n in range(25)]
FIELDS = {"id": "json:id", "name": "json:name", "table": "json:$.table"}


def api(media_type="application/json"):
    def answer(hit):
        start = int(hit.path.partition("=")[2] or 0)
        cursor = start + 10 if start + 10 < len(ROWS) else None
        after = cursor and f"/api?page_token={cursor}"
        data = {"table": "teas", "rows": ROWS[start : start + 10], "next": after, "cursor": cursor}
        headers = {"ETag": '"1"'} | ({"Link": f'<{after}>; rel="next"'} if after else {})
        if not hit.headers["Accept"].startswith("application/json"):
            return Reply(page(title="A view for browsers"))
        return Reply(
            json.dumps(data), 304 if hit.headers["If-None-Match"] else 200, headers, media_type
        )

    return {"*": answer, "/robots.txt": ""}


def rows_of(graph):
    return [{"id": item["id"], "name": item["name"]} for item in graph.items if item["table"]]


@pytest.mark.parametrize(
    ("follow", "settings"),
    [
        ("json:next", {}),
        ("json:next", {"workers": 1}),
        ("json:next", {"follow_links": False, "html_check": "head"}),
        ("link[rel=next]", {}),
        ("json:cursor && join('', ['?page_token=', to_string(cursor)])", {}),
    ],
)
def test_an_api_is_read_to_its_last_page(serve, follow, settings):
    site = serve(api())
    own = {"extract_each": "json:rows", "extract": FIELDS, "follow": follow}
    graph = linksieve.crawl(site.url("/api"), **own, **settings)
    assert rows_of(graph) == ROWS
    assert [edge.kind for edge in graph.edges] == ["selected"] * 2


@pytest.mark.parametrize(
    "media_type", ["application/vnd.api+json", "text/html", "text/plain", None]
)
def test_json_is_known_by_its_body(serve, media_type):
    rule = URLRule(pattern="/api", extract_each="json:rows", extract=FIELDS)
    assert (
        rows_of(linksieve.crawl(serve(api(media_type)).url("/api"), url_rules=[rule])) == ROWS[:10]
    )


def test_a_stored_crawl_requests_only_what_new_rules_need(serve, tmp_path):
    site = serve(api() | {"/": page("/api")})
    site.routes["/api"] = Reply(
        json.dumps({"table": "t", "rows": ROWS[:10], "next": "?p=10"}), type="application/json"
    )

    def run(update=False, **rule):
        site.log.clear()
        rules = [URLRule(pattern="/api", **rule)]
        own = {"store": tmp_path / "api.crawl", "keep_html": True, "update": update}
        with linksieve.crawl(site.url(), url_rules=rules, **own) as graph:
            pages = [path for path in site.requested() if path != "/robots.txt"]
            return len(graph.items), pages, graph.nodes["/api"].state

    rows = {"extract_each": "json:rows", "extract": FIELDS}
    assert run() == (0, ["/", "/api"], "not_html")
    assert run(**rows) == (10, ["/api"], "fetched")
    assert run(**rows | {"extract": {"id": "json:id"}}) == (10, [], "fetched")
    assert run(**rows, follow="json:next") == (
        25,
        ["/api", "/api?p=10", "/api?page_token=20"],
        "fetched",
    )
    assert run(update=True, **rows, follow="json:next")[0] == 25
    assert run() == (0, ["/api"], "not_html")


def test_a_response_that_is_cut_off_is_a_problem(serve):
    site = serve({"/": Reply('{"rows": [{"id": 1', type="application/json")})
    with pytest.warns(LinksieveWarning, match="not JSON|no item"):
        graph = linksieve.crawl(site.url(), extract_each="json:rows", extract=FIELDS)
    assert ["is not JSON" in each.message for each in graph.problems] == [True]


def test_selected_links_are_followed_alone_and_within_the_rules(serve):
    other = serve({"*": page()}, host="127.0.0.2")
    links = f"""<a class=go href=/2>Next</a><a class=go href={other.url()}>Away</a>
        <a href=/not>No</a><a class=go href=/drop data-method=delete>Drop</a>
        <button class=go data-url=/more>More</button>"""
    site = serve({"/": page(body=links), "*": page(), "/robots.txt": ""})
    rule = URLRule(
        pattern="/$", should_follow_links=False, follow=["a.go", "button::attr(data-url)"]
    )
    linksieve.crawl(site.url(), url_rules=[rule])
    assert (sorted(site.requested()), other.log) == (["/", "/2", "/more"], [])


def listing(*codes):
    return "".join(f"<li><b>{code}</b></li>" for code in codes)


SHELVES = {
    "/": page("/shelf/sorted", "/shelf", "/author"),
    "/shelf": listing("a", "b", "", "a"),
    "/shelf/sorted": listing("c", "b", ""),
    "/author": listing("a"),
}


def test_a_key_keeps_one_item_for_each_value_and_needs_no_request(serve, tmp_path):
    site = serve(SHELVES)

    def run(**key):
        site.log.clear()
        rules = [
            URLRule(pattern=pattern, name=name, extract_each="li", extract={"code": "b"}, **key)
            for pattern, name in (("/shelf", "book"), ("/author", None))
        ]
        with linksieve.crawl(site.url(), url_rules=rules, store=tmp_path / "s.crawl") as graph:
            fed = sum(len(row["items"]) for row in linksieve.item_changes(graph))
            assert fed == len(graph.items)
            return sorted((i["_rule"], i["code"], site.path(i["url"])) for i in graph.items)

    assert len(run()) == 8
    assert run(extract_key="code") == [
        ("/author", "a", "/author"),
        ("book", "", "/shelf"),
        ("book", "", "/shelf/sorted"),
        ("book", "a", "/shelf"),
        ("book", "b", "/shelf"),
        ("book", "c", "/shelf/sorted"),
    ]
    assert (site.log, len(run()), site.log) == ([], 8, [])


def test_the_summary_counts_the_repeats_and_a_wrong_key_is_refused(serve):
    site, own = serve(SHELVES), {"extract_each": "li", "extract": {"code": "b"}}
    graph = linksieve.crawl(site.url(), extract_key="code", **own)
    assert "Left out by extract_key: 3 repeated items" in linksieve.summary(graph)
    assert all("_rule" not in item for item in graph.items)
    with pytest.raises(
        InputError, match="extract_key 'cod' is not one of its fields; did you mean"
    ):
        linksieve.crawl(site.url(), extract_key="cod", **own)


ODD = r"""[{"v": "Tea \ud83c"}, {"v": 12E4567}, {"v": NaN}, {"v": {"\udc00": [1e400]}},
    {"v": "\u0000"}]"""


@pytest.mark.parametrize("name", ["items.parquet", "items.jsonl", "items.json", "i.csv", "i.xml"])
def test_no_odd_value_stops_an_export(serve, cli, tmp_path, name):
    site = serve({"/": Reply(ODD, type="application/json")})
    cli("crawl", site.url(), "--extract-each=json:@", "--extract=v=json:v", "-O", name)
    expected = ["Tea \ufffd", "12E4567", None, {"\ufffd": ["1e400"]}, "\0"]
    if name.endswith(".parquet"):
        expected[3] = '{"\ufffd": ["1e400"]}'
        assert pyarrow.parquet.read_table(tmp_path / name)["v"].to_pylist() == expected
    elif name.endswith(".json"):
        assert [item["v"] for item in json.loads((tmp_path / name).read_bytes())] == expected
    else:
        assert "Tea \ufffd" in (tmp_path / name).read_text("utf-8")


def test_odd_values_of_an_earlier_release_are_exported(serve, cli, tmp_path):

    cli("crawl", serve({"/": page()}).url(), "--extract=v=title", "--store=s.crawl")
    with closing(sqlite3.connect(tmp_path / "s.crawl")) as db, db:
        db.execute("UPDATE items SET item = ?", [r'{"v": "\ud83c", "n": Infinity}'])
    assert cli("export", "s.crawl", "items").stdout == '{"v": "\ufffd", "n": null}\n'
    cli("export", "s.crawl", "items", "-o", "items.parquet")


def test_parquet_is_not_appended_to(serve, cli):
    site = serve({})
    said = cli("crawl", site.url(), "--extract=v=title", "-o", "items.parquet", status=2).stderr
    assert ("with -O" in said, site.log) == (True, [])
