import csv
import io
import json
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing
from xml.etree import ElementTree

import networkx
import pandas
import pyarrow.parquet
import pydot
import pytest
from loopback import Reply, Site, page, redirect

import linksieve
from linksieve import BaseNodePlugin, EdgeRule, InputError, NodePluginType
from linksieve.reports.export.targets import choose_format, export
from linksieve.reports.graph import frames

TITLE = 'Привіт, "світе" <b> & 한국어 \\ \\N &amp;'
FORMULA = '=HYPERLINK("x")'
ODD = "/odd?q=a&b='c'\\"
ITEMS = [
    {"name": "é", "count": 1, "price": 1, "tags": ["a", "b"], "id": 2**70, "mixed": 1},
    {"count": None, "price": 2.5, "in stock": True, "id": 1, "mixed": "one"},
]


class Tagger(BaseNodePlugin):
    name = "tagger"
    plugin_type = NodePluginType.ON_HTML_PARSED

    def execute(self, context):
        context.user_data["tags"] = ["é", {"deep": 1}]
        return context


@pytest.fixture(scope="module")
def site():
    title = TITLE.replace("&", "&amp;")
    routes = {
        "/": page("/a", "/moved", "/gone", "/a.pdf", "/odd?q=a&amp;b='c'\\", title=title),
        "/a": page("/b", "/", title=FORMULA, body='<a href="/gone">\x1b[31m"red"\\</a>'),
        "/b": page("/c", title="長" * 3999),
        "/c": page(),
        "/moved": redirect("/c"),
        "/gone": Reply(status=404),
        "/sitemap.xml": Reply("/orphan", type="text/plain"),
        "/robots.txt": Reply(status=404),
        "*": page(),
    }
    with closing(Site(routes)) as served:
        yield served


@pytest.fixture(scope="module")
def graph(site, tmp_path_factory):
    store = tmp_path_factory.mktemp("export") / "site.crawl"
    rules = [EdgeRule(source_pattern="/a$", target_pattern="/$", action="skip")]
    settings = {"sitemap": True, "keep_html": True, "edge_rules": rules, "plugins": [Tagger()]}
    linksieve.crawl(site.url(), store=store, **settings).close()
    with closing(sqlite3.connect(store)) as db, db:
        db.executemany(
            "INSERT INTO items (task, item) VALUES (1, ?)", [[json.dumps(i)] for i in ITEMS]
        )
    with linksieve.open_graph(store) as opened:
        yield opened


@pytest.fixture
def exported(graph, tmp_path):
    def write(what, name, source=graph):
        export(source, what, choose_format(what, tmp_path / name, None), tmp_path / name)
        return tmp_path / name

    return write


def pairs(graph):
    return {(edge.source_url, edge.target_url) for edge in graph.edges}


def test_json_lines_is_the_default_and_has_the_fields_of_node_and_edge(site, graph, cli):
    def rows(what):
        return [json.loads(line) for line in cli("export", graph.path, what).stdout.splitlines()]

    fields = "url state depth scanned response_status content_type title metadata user_data"
    names = [*fields.split(), "reason", "detail"]
    pages = [{name: row[name] for name in names} for row in rows("pages")]
    assert pages == [{name: getattr(node, name) for name in names} for node in graph]
    (skipped,) = rows("skipped")
    assert (skipped["url"], skipped["reason"]) == (site.url("/a.pdf"), "extension")
    assert rows("edges") == [edge._asdict() for edge in graph.edges]


def test_json_holds_every_link(graph, exported):
    assert json.loads(exported("links", "a.json").read_text()) == [e._asdict() for e in graph.links]
    assert (
        len(graph.links) == len(graph.edges) + 2
    )  # one to a skipped URL, and one that a rule drops


def test_csv_is_right_in_a_spreadsheet(site, graph, exported):
    content = exported("pages", "a.CSV").read_bytes()
    assert content.startswith(b"\xef\xbb\xbfurl,state,")
    rows = {row["url"]: row for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))}
    assert list(rows) == list(graph.nodes)
    assert rows[site.url()]["title"] == TITLE
    assert json.loads(rows[site.url()]["user_data"]) == {"tags": ["é", {"deep": 1}]}
    assert rows[site.url("/a")]["title"] == f"'{FORMULA}"
    assert (rows[site.url("/a")]["depth"], rows[site.url("/orphan")]["depth"]) == ("1", "")


def test_parquet_and_pandas_have_the_same_typed_columns(site, graph, exported, monkeypatch):
    monkeypatch.setattr(frames, "_ROW_GROUP", 3)
    table = pyarrow.parquet.read_table(exported("pages", "a.parquet"))
    types = {field.name: str(field.type) for field in table.schema}
    assert [types[name] for name in ("depth", "scanned", "elapsed", "h1")] == [
        *("int64", "bool", "double", "string")
    ]
    frame = graph.to_pandas()
    assert frame.to_dict("records") == table.to_pylist()
    assert (frame["depth"].dtype, frame["scanned"].dtype) == ("Int64", "boolean")
    by_url = frame.set_index("url")
    assert by_url.loc[site.url(), "title"] == TITLE
    assert by_url.loc[site.url("/orphan"), "depth"] is pandas.NA
    assert list(graph.to_pandas("edges").itertuples(index=False)) == list(graph.edges)


def test_items_keep_every_field_and_value(graph, exported):
    assert json.loads(exported("items", "a.json").read_text()) == ITEMS
    flat = pyarrow.parquet.read_table(exported("items", "a.parquet")).to_pydict()
    assert flat == {
        "name": ["é", None],
        "count": [1, None],
        "price": [1.0, 2.5],
        "tags": ['["a", "b"]', None],
        "id": [str(2**70), "1"],
        "mixed": ["1", "one"],
        "in stock": [None, True],
    }
    assert graph.to_pandas("items").to_dict("list") == flat
    assert list(pandas.read_csv(exported("items", "a.csv")).columns) == list(flat)
    items = ElementTree.parse(exported("items", "a.xml")).getroot()
    assert [item.findtext("price") for item in items] == ["1", "2.5"]


def test_graphml_is_read_by_networkx(site, graph, exported):
    network = networkx.read_graphml(exported("graph", "a.graphml"))
    assert (list(network), set(network.edges)) == (list(graph.nodes), pairs(graph))
    home = network.nodes[site.url()]
    assert (home["label"], home["depth"], home["scanned"]) == (TITLE, 0, True)
    assert home["bytes"] == graph.nodes["/"].metadata["size"]
    assert "depth" not in network.nodes[site.url("/orphan")]
    assert network.edges[site.url("/moved"), site.url("/c")]["kind"] == "redirect"


def test_to_networkx_is_flat_enough_for_networkx_to_write(site, graph):
    network = graph.to_networkx()
    assert (list(network), set(network.edges)) == (list(graph.nodes), pairs(graph))
    assert network.nodes[site.url("/gone")]["response_status"] == 404
    network.remove_edge(site.url("/a"), site.url("/gone"))  # XML cannot hold its escape code
    again = networkx.parse_graphml("\n".join(networkx.generate_graphml(network)))
    assert dict(again.nodes) == dict(network.nodes)


def test_the_graph_in_json_is_read_by_networkx(graph, exported):
    data = json.loads(exported("graph", "a.json").read_text())
    network = networkx.node_link_graph(data, edges="edges")
    assert (list(network), set(network.edges)) == (list(graph.nodes), pairs(graph))
    lines = [json.loads(line) for line in exported("graph", "a.jsonl").read_text().splitlines()]
    assert [line.pop("type") for line in lines].count("node") == len(graph)
    assert lines == data["nodes"] + data["edges"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pydot")
def test_dot_is_read_by_graphviz_and_pydot(site, graph, exported):
    program = shutil.which("dot") or pytest.skip("needs Graphviz")
    path = exported("graph", "a.gv")
    done = subprocess.run([program, "-Tjson", path], capture_output=True, check=True)
    assert done.stderr == b""
    drawn = json.loads(done.stdout)
    # DOT has no way to end a name with one backslash.
    names = [node["name"].replace("\\\\", "\\") for node in drawn["objects"]]
    assert names == list(graph.nodes)
    assert {(names[edge["tail"]], names[edge["head"]]) for edge in drawn["edges"]} == pairs(graph)
    labels = [step.get("text") for node in drawn["objects"] for step in node["_ldraw_"]]
    assert ODD.replace("'", "%27") in labels
    assert drawn["objects"][names.index(site.url("/b"))]["title"] == "長" * 3999
    assert len(pydot.graph_from_dot_data(path.read_text())[0].get_edges()) == len(graph.edges)


def test_markdown_goes_to_a_folder_or_to_rows(site, graph, exported):
    fetched = [node.url for node in graph if node.state == "fetched"]
    assert len(list(exported("markdown", "docs.v2").rglob("*.md"))) == len(fetched)
    rows = [json.loads(line) for line in exported("markdown", "a.jsonl").read_text().splitlines()]
    assert [row["url"] for row in rows] == fetched
    assert f"({site.url('/moved')})" in rows[0]["markdown"]


def test_links_and_paths_between_pages(site, graph):
    assert [edge.target_url for edge in graph.links_from("/b")] == [site.url("/c")]
    assert {(site.path(edge.source_url), edge.kind) for edge in graph.links_to("/c")} == {
        ("/b", "a"),
        ("/moved", "redirect"),
    }
    assert graph.shortest_path("/", "/c") == [*map(site.url, ["/", "/moved", "/c"])]
    assert graph.shortest_path("/a", "/a") == [site.url("/a")]
    assert graph.shortest_path("/a", "/") is None  # the edge rule drops the only link


@pytest.mark.parametrize(
    ("what", "name", "message"),
    [
        ("page", "a.csv", "did you mean 'pages'"),
        ("pages", "a.xlsx", "jsonl, json, csv, parquet"),
        ("edges", "a.graphml", "graphml is for graph"),
        ("markdown", "a.dot", "dot is for graph"),
        ("pages", "no/folder.csv", "cannot write"),
    ],
)
def test_a_bad_request_is_explained_and_writes_nothing(exported, tmp_path, what, name, message):
    with pytest.raises(InputError, match=message):
        exported(what, name)
    assert list(tmp_path.iterdir()) == []


def test_the_command_takes_a_format_and_spares_the_crawl_file(graph, cli):
    assert cli("export", graph.path, "links", "--format", "csv").stdout.startswith("source_url,")
    done = cli("export", graph.path, "pages", "--format", "csv", "-o", graph.path, status=2)
    assert "will not be overwritten" in done.stderr


def test_a_missing_extra_is_named_and_the_old_file_stays(exported, tmp_path, monkeypatch):
    (tmp_path / "a.parquet").write_text("old")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="extra 'parquet'"):
        exported("pages", "a.parquet")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_empty_tables_keep_their_columns_and_markdown_needs_html(serve, exported):
    bare = linksieve.crawl(serve({"/": page()}).url())
    assert "target_url" in pandas.read_parquet(exported("links", "a.parquet", bare)).columns
    assert "reason" in pandas.read_csv(exported("skipped", "a.csv", bare)).columns
    assert bare.to_pandas("items").empty
    with pytest.raises(InputError, match="--keep-html"):
        exported("markdown", "out", bare)
    with pytest.raises(InputError, match="did you mean 'links'"):
        bare.to_pandas("link")


def test_memory_does_not_grow_with_the_crawl(serve, exported):
    def peaks(lists):
        site = serve({"/": page(*(f"/{n}" for n in range(lists)))})
        site.routes["*"] = lambda hit: page(*(f"{hit.path}/{n}" for n in range(100)))
        large = linksieve.crawl(site.url(), max_depth=1, respect_robots=False)
        for what, name in (("pages", "a.csv"), ("edges", "a.jsonl")):
            tracemalloc.start()
            exported(what, name, large)
            yield tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()

    for small, large in zip(list(peaks(21)), list(peaks(42)), strict=True):
        assert large < small * 1.2
