"""`export markdown` and `export gone`, on a blog that is crawled and then edited."""

import json
from datetime import UTC, datetime

import pytest
from loopback import Reply, redirect

import linksieve
from linksieve.reports.export.changes import changed_table, gone_table
from linksieve.reports.export.markdown import markdown_table
from linksieve.reports.markdown.options import ContentOptions

TEXT = "The tide tables are worked out each spring from the readings of the gauge. " * 3
NAMES = ("north", "south", "east", "west", "quay", "pier")


class Blog:
    """Each page lists all posts by their titles, in a block with no telling name."""

    def __init__(self, serve, store):
        self.titles = {name: f"Tides of the {name}" for name in NAMES}
        self.heads, self.store = {}, store
        self.site = serve({"*": self.post, "/robots.txt": Reply(status=404)})

    def post(self, hit):
        name = hit.path[1:].partition("?")[0] or "north"
        if name not in self.titles:
            return Reply(status=404)
        title = self.titles[name]
        latest = " ".join(f"See <a href=/{n}>{t}</a>." for n, t in self.titles.items())
        return f"""<html lang=en><title>{title}</title><meta name=description content="On {name}">
            {self.heads.get(name, "")}<script>nonce = {len(self.site.log)}</script>
            <main><h1 id=top>{title}</h1><p>In the {name}. {TEXT} <a href=#top>Up</a></p>
            <h2 id=more>More</h2><p>Of the {name} there is more.</p><div class=b4>{latest}</div>"""

    def crawl(self, *paths, **settings):
        starts = list(map(self.site.url, paths or ["/north"]))
        linksieve.crawl(starts, store=self.store, **{"keep_html": True} | settings).close()

    def rows(self, table=lambda graph, options: markdown_table(graph.stored, options), **options):
        table = changed_table if options.get("changed") else table
        with linksieve.open_graph(self.store) as graph:
            rows = table(graph, ContentOptions(**options)).rows()
            return {self.site.path(row["url"]): row for row in rows}

    def gone(self, **options):
        return {path: row["why"] for path, row in self.rows(gone_table, **options).items()}


@pytest.fixture
def blog(serve, tmp_path):
    return Blog(serve, tmp_path / "blog.crawl")


def test_a_row_has_the_pages_facts_and_not_the_sites_template(blog):
    began = datetime.now(UTC).replace(microsecond=0)
    blog.crawl()
    row = blog.rows()["/east"]
    assert [row["title"], row["description"], row["language"]] == [
        *("Tides of the east", "On east", "en")
    ]
    assert began <= datetime.fromisoformat(row["fetched_at"]) <= datetime.now(UTC)
    assert row["markdown"].endswith("Of the east there is more.\n")
    assert "Tides of the pier" in blog.rows(everything=True)["/east"]["markdown"]


def test_only_a_change_in_a_pages_own_content_counts(blog):
    blog.crawl()
    before = blog.rows(changed=True)
    assert len(before) == len(NAMES)
    blog.titles["quay"] = "Tides of the old quay"
    blog.crawl(update=True)
    assert list(blog.rows(changed=True)) == ["/quay"]
    assert len(blog.rows(changed=True, keep=(".b4",))) == len(NAMES)
    after = blog.rows()
    assert all(after[path]["hash"] != before[path]["hash"] for path in after)
    assert [p for p in after if after[p]["text_hash"] != before[p]["text_hash"]] == ["/quay"]
    blog.crawl(update=True)
    assert blog.rows(changed=True) == {}


def test_pages_that_are_the_same_to_the_byte_are_not_changed(blog):
    blog.site.routes |= {"/a": "<p>A <a href=/b>b</a>", "/b": "<p>B"}
    blog.crawl("/a")
    blog.site.routes["/b"] = "<p>Be"
    blog.crawl("/a", update=True)
    assert list(blog.rows(changed=True)) == ["/b"]


def test_new_and_gone_pages(blog):
    blog.crawl()
    assert blog.gone() == {}
    blog.titles["dock"] = blog.titles.pop("pier")
    blog.site.routes |= {"/east": Reply(status=410), "/west": redirect("/north", 301)}
    blog.crawl(update=True)
    assert list(blog.rows(changed=True)) == ["/dock"]
    assert blog.gone() == {"/east": "status 410", "/west": "status 301", "/pier": "not linked"}


@pytest.mark.filterwarnings("ignore:left out as not indexable")
def test_an_index_learns_of_pages_that_become_noindex_or_cease_to_be(blog):
    noindex = "<meta name=robots content=noindex>"
    blog.heads = {"east": noindex}
    blog.crawl()
    blog.heads = {"west": noindex}
    blog.crawl(update=True)
    assert list(blog.rows(changed=True, indexable=True)) == ["/east"]
    assert (blog.gone(indexable=True), blog.gone()) == ({"/west": "noindex"}, {})


def test_indexable_leaves_out_noindex_pages_and_copies(blog):
    blog.heads = {
        "south": "<meta name=robots content='NONE'>",
        "east": "<link rel=canonical href=/north>",
        "west": "<link rel=canonical href=https://live.example/west>",
        "quay": "<link rel=canonical href=/south>",
    }
    blog.crawl("/north", "/north?replytocom=1")
    with pytest.warns(linksieve.LinksieveWarning, match="1 copy, 1 noindex, 1 canonical"):
        assert list(blog.rows(indexable=True)) == ["/north", "/west", "/quay", "/pier"]


def test_the_command_takes_the_options_and_names_a_bad_one(blog, cli):
    blog.crawl()
    done = cli("export", blog.store, "markdown", "--chunks", "--drop", "p", "--keep", ".absent")
    assert "--keep '.absent' matched nothing" in done.stderr
    first = json.loads(done.stdout.splitlines()[0])
    assert first["headings"] == ["Tides of the north", "More"]
    assert first["link"] == blog.site.url("/north#more")
    assert (
        "--drop: 'p[' is not" in cli("export", blog.store, "markdown", "--drop=p[", status=2).stderr
    )
    assert (
        "do not apply to pages" in cli("export", blog.store, "pages", "--changed", status=2).stderr
    )


def test_a_node_and_the_graph_give_what_the_export_does(blog):
    blog.crawl()
    exported = blog.rows()["/east"]
    with linksieve.open_graph(blog.store) as graph:
        node = graph.nodes["/east"]
        assert node.markdown == exported["markdown"] and exported in list(graph.markdown())
        rows = [row for row in graph.chunks(150, link_targets=False) if row["url"] == node.url]
        chunks = node.chunks(150, link_targets=False)
    assert len(chunks) > 2 and [chunk.id for chunk in chunks] == [row["id"] for row in rows]
    with pytest.raises(linksieve.InputError, match="only if they have a size"):
        node.chunks(overlap=20)


def test_dropped_lists_each_block_with_its_reason_and_a_selector_that_keeps_it(blog, cli):
    blog.crawl()
    rows = list(map(json.loads, cli("export", blog.store, "dropped").stdout.splitlines()))
    assert {(row["reason"], row["element"]) for row in rows} == {("template", "div.b4")}
    assert len(rows) == len(blog.titles) and rows[0]["text"].startswith("See ")
    assert cli("export", blog.store, "dropped", "--keep", "div.b4").stdout == ""
    for flag in ("--changed", "--indexable", "--chunks", "--no-link-targets"):
        assert "takes only" in cli("export", blog.store, "dropped", flag, status=2).stderr
