"""A Nutch conf steering a crawl."""

import shutil

import pytest
from loopback import page

import linksieve
from linksieve import URLRule
from linksieve.nutch import PrefixURLFilter

STOCK = r"""# The rules that Nutch ships with.
-^(file|ftp|mailto):
-\.(gif|GIF|jpg|JPG|png|PNG|css|CSS|zip|ZIP|wmf|WMF|js|JS)$
-[?*!@=]
-.*(/[^/]+)/[^/]+\1/[^/]+\1/
+.
"""
LINKS = ["/a", "/a?page=2", "/x.wmf", "/l/1/l/2/l/3", "/l/1/l/2", "/admin", "/search?q=1"]


@pytest.fixture
def site(serve):
    return serve({"/": page(*LINKS), "*": page()})


def test_just_what_the_file_accepts_is_fetched_and_explain_names_the_line(site, conf_folder):
    graph = linksieve.crawl(
        site.url(), nutch_conf=conf_folder(files={"regex-urlfilter.txt": STOCK})
    )
    assert sorted(site.requested()) == ["/", "/a", "/admin", "/l/1/l/2"]
    for path, line in {"/x.wmf": 3, "/a?page=2": 4, "/l/1/l/2/l/3": 5}.items():
        said = graph.explain(path)
        assert said.reason == "nutch" and f"regex-urlfilter.txt line {line}" in said.detail
    assert "--allowed-domains '*'" in linksieve.summary(graph)


def test_url_rules_come_before_the_filters(site, conf_folder):
    file = conf_folder(files={"regex-urlfilter.txt": STOCK}) / "regex-urlfilter.txt"
    rules = [
        URLRule(pattern="/search", should_scan=True),
        URLRule(pattern="/admin", should_scan=False),
    ]
    linksieve.crawl(site.url(), nutch_conf=file, url_rules=rules)
    assert sorted(site.requested()) == ["/", "/a", "/l/1/l/2", "/search?q=1"]


def test_the_loop_rule_does_not_stall_on_long_urls(serve, conf_folder):
    paths = ["/" + "/".join(f"{n}s{part}" for part in range(600)) for n in range(150)]
    site = serve({"/": page(*paths), "*": page()})
    graph = linksieve.crawl(
        site.url(), nutch_conf=conf_folder(files={"regex-urlfilter.txt": STOCK})
    )
    assert graph.get_stats()["fetched"] == 151


def test_normalizers_run_before_identity(serve, conf_folder):
    rule = "<regex><pattern>;sid=[0-9]+</pattern><substitution/></regex>"
    rewrite = f"<regex-normalize>{rule}</regex-normalize>"
    site = serve({"/": page("/a;sid=1", "/a;sid=2", "/b//c"), "*": page()})
    linksieve.crawl(site.url(), nutch_conf=conf_folder(files={"regex-normalize.xml": rewrite}))
    assert sorted(site.requested()) == ["/", "/a", "/b/c"]


def test_a_seed_folder_gives_start_urls_with_metadata(site, cli, tmp_path):
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds/one.txt").write_text(f"{site.url('/a')}\tteam=docs\n")
    cli("crawl", "--urls", "seeds", "--store", "site.crawl")
    assert linksieve.open_graph(tmp_path / "site.crawl").nodes["/a"].metadata["team"] == "docs"


def test_the_rules_are_kept_in_the_file_and_can_be_changed(site, conf_folder, tmp_path):
    folder, store = conf_folder(files={"regex-urlfilter.txt": STOCK}), tmp_path / "site.crawl"
    linksieve.crawl(site.url(), nutch_conf=folder, store=store, max_pages=1).close()
    shutil.rmtree(folder)
    with linksieve.crawl(site.url(), store=store, max_pages=None) as graph:
        assert len(graph) == 4
        only_a = PrefixURLFilter.from_text(site.url("/a"))
        assert linksieve.what_if(graph, nutch_conf=only_a).lost
