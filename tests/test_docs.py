"""The manual's examples run, on the example site. So do those of past releases, on a small shop."""

import re
import sqlite3
from contextlib import closing

import pytest
from generated_docs import GENERATED
from loopback import ROOT, page, urlset
from manual import BLOCK, COMMAND, check, follow, runnable
from needs import needs_browser, needs_scrapy, repeats
from systems import posix_only

import linksieve
from linksieve.cli import COMMANDS
from linksieve.cli.help import EXAMPLES

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
IN_PYTHON = ("rules", "plugins", "rendering")  # the examples of these pages have no command
TESTED = [
    path for path in PAGES if "```console" in path.read_text("utf-8") or path.stem in IN_PYTHON
]
SHOP = {
    "/": page("/products/", "/blog/", "/cart", "/catalogue.pdf"),
    "/products/": page("/products/kettle", "/products/teapot", "/products/?sort=price"),
    "/products/kettle": page("/", body="<h1>Brass kettle</h1><p class=price>£12.50</p>"),
    "/products/teapot": page("/", body="<h1>Clay teapot</h1><p class=price>£8.00</p>"),
    "/blog/": page("/blog/cartography"),
    "/blog/cartography": page("/blog/old-maps"),
    "/sitemap.xml": lambda hit: urlset(f"http://{hit.headers['host']}/blog/"),
    "*": page("/"),
}


def steps_of(markdown):
    """A page's files, programs and commands, without what the commands print."""
    return tuple(
        (file, text) if language != "console" else (file, *(c for c, _ in COMMAND.findall(text)))
        for file, language, text in runnable(markdown)
    )


def released_pages():
    """The pages of past manuals, but for those whose steps a later one has too."""
    seen = set()
    for path in sorted(ROOT.glob("tests/releases/*/examples.md"), reverse=True):
        _, *parts = re.split(r"(?m)^## (\S+\.md)$", path.read_text("utf-8"))
        for name, markdown in zip(parts[::2], parts[1::2], strict=True):
            if (steps := steps_of(markdown)) not in seen:
                seen.add(steps)
                yield pytest.param(markdown, id=f"{path.parent.name}/{name}")


def with_its_needs(markdown):
    if "render=True" in markdown:
        needs_browser()
    if re.search(r"(?m)^(import|from|\$) scrapy\b", markdown):
        needs_scrapy()
    return markdown


@pytest.mark.parametrize("path", TESTED, ids=lambda path: path.relative_to(ROOT).as_posix())
@posix_only("sh")
def test_the_examples_run_and_print_what_is_shown(path, tmp_path):
    check(with_its_needs(path.read_text()), tmp_path)


@pytest.mark.parametrize("markdown", list(released_pages())[: repeats(None, 1)])
@posix_only("sh")
def test_the_examples_of_past_releases_still_run(markdown, serve, cli, tmp_path):
    markdown = markdown.replace("https://shop.example", serve(SHOP).origin)
    markdown = with_its_needs(markdown.replace("shop.example", "127.0.0.1"))
    for printed, _ in follow(markdown, tmp_path, cli):  # a pipe hides a first command's status
        assert not re.search(r"(?m)^(error:|Error:|Traceback)", printed), printed


def test_the_example_site_says_when_its_port_is_taken(serve, cli):
    port = serve({}).origin.rpartition(":")[2]
    assert "choose another with --port" in cli("example", "--port", port, status=2).stderr


def test_each_example_in_the_help_is_one_that_runs_here():
    manual = "".join(text for path in TESTED for _, _, text in runnable(path.read_text()))
    shown = [f"$ linksieve {name} {each}" for name in EXAMPLES for each in EXAMPLES[name].values()]
    assert [command for command in shown if command not in manual] == []
    assert COMMANDS.keys() - EXAMPLES.keys() == {"nutch"}  # a group, with the options of Nutch


def test_the_crawl_files_query_runs_and_every_table_is_described(serve):
    site = serve({"/": page("/gone")})
    graph = linksieve.crawl(site.url())
    manual = (ROOT / "docs/reference/crawl-file.md").read_text()
    with closing(sqlite3.connect(graph.path)) as db:
        found = db.execute(BLOCK.search(manual)[3]).fetchall()
        names = db.execute("SELECT name FROM sqlite_master WHERE type != 'index'").fetchall()
    assert found == [(site.url(), "to /gone", site.url("/gone"), 404)]
    assert [name for (name,) in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("name", ["shop", "docs", "seo"])
def test_an_example_config_passes_its_own_tests_and_the_lint(name, cli):
    said = cli("check", "--config", ROOT / f"examples/{name}.toml").stderr
    assert re.fullmatch(r"Rule tests: [1-9]\d* passed, 0 failed\n", said)


@pytest.mark.parametrize("path", GENERATED, ids=lambda path: path.name)
def test_a_generated_page_is_current(path):
    assert path.read_text() == GENERATED[path](), "run tests/generated_docs.py"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_links_lead_to_files_and_headings(path):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", path.read_text()))
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = path.parent / (file or path.name)
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
