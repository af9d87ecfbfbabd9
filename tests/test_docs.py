"""The manual's examples run, against a small shop that stands in for shop.example."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from generated_docs import GENERATED
from loopback import ROOT, page, urlset
from needs import needs_scrapy, repeats
from systems import posix_only

import linksieve
from linksieve.cli import COMMANDS
from linksieve.cli.help import EXAMPLES

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
TUTORIALS = (
    *(f"start/{name}" for name in ("crawling", "rules", "recipes")),
    *(f"guides/{name}" for name in ("debugging", "traps", "plugins", "spiders", "scrapy", "nutch")),
    *(f"guides/{name}" for name in ("audit", "deploys", "content", "fields", "streaming")),
    *("guides/rendering", "guides/history", "guides/search", "guides/migration"),
    "guides/selectors",
    "reference/exports",
)
TESTED = [ROOT / "README.md", *(ROOT / f"docs/{name}.md" for name in TUTORIALS)]
# A block may follow a line that names the file to save it in.
BLOCK = re.compile(r"(?:^`([\w./-]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", re.MULTILINE)
SHOP = {
    "/": page("/products/", "/blog/", "/cart", "/catalogue.pdf"),
    "/products/": page("/products/kettle", "/products/teapot", "/products/?sort=price"),
    "/products/kettle": page("/", body="<h1>Brass kettle</h1><p class=price>£12.50</p>"),
    "/products/teapot": page("/", body="<h1>Clay teapot</h1><p class=price>£8.00</p>"),
    "/api/teas": '{"rows": [{"name": "Assam"}], "next": "?page=2"}',
    "/api/teas?page=2": '{"rows": [{"name": "Sencha"}], "next": null}',
    "/blog/": page("/blog/cartography"),
    "/blog/cartography": page("/blog/old-maps"),
    "/sitemap.xml": lambda hit: urlset(f"http://{hit.headers['host']}/blog/"),
    "*": page("/"),
}


def runnable(markdown):
    blocks = BLOCK.findall(markdown)
    return [block for block in blocks if block[0] or block[1] in ("python", "console")]


def steps_of(markdown):
    """A page's files, programs and commands, without what the commands print."""
    return tuple(
        (file, text) if language != "console" else (file, *(c for c, _ in COMMAND.findall(text)))
        for file, language, text in runnable(markdown)
    )


def released_pages():
    """The pages of past manuals, but for those whose steps are run from a newer page."""
    seen = {steps_of(path.read_text("utf-8")) for path in TESTED}
    for path in sorted(ROOT.glob("tests/releases/*/examples.md"), reverse=True):
        _, *parts = re.split(r"(?m)^## (\S+\.md)$", path.read_text("utf-8"))
        for name, markdown in zip(parts[::2], parts[1::2], strict=True):
            if (steps := steps_of(markdown)) not in seen:
                seen.add(steps)
                yield pytest.param(markdown, id=f"{path.parent.name}/{name}")


def run(command, folder):
    paths = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PATH": paths, "PYTHONUNBUFFERED": "1"},
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
def follow(serve, tmp_path, request):
    """Carry out a page's steps. Yields what each command printed, and what the page shows."""

    def steps(markdown):
        if "render=True" in markdown:
            request.getfixturevalue("chromium")
        if re.search(r"(?m)^(import|from|\$) scrapy\b", markdown):
            needs_scrapy()
        origin = serve(SHOP).origin
        blocks = runnable(markdown)
        assert blocks
        for file, language, text in blocks:
            text = text.replace("https://shop.example", origin).replace("shop.example", "127.0.0.1")
            if file:
                (tmp_path / file).parent.mkdir(exist_ok=True)
                (tmp_path / file).write_text(text)
            elif language == "python":
                run([sys.executable, "-c", text], tmp_path)
            else:
                for command, shown in COMMAND.findall(text):
                    yield run(["sh", "-c", command], tmp_path).replace(" \n", "\n"), shown

    return steps


@pytest.mark.parametrize("path", TESTED, ids=lambda path: path.relative_to(ROOT).as_posix())
@posix_only("sh")
def test_the_examples_run_and_print_what_is_shown(path, follow):
    for printed, shown in follow(path.read_text()):
        expected = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(expected, printed, re.DOTALL), printed


@pytest.mark.parametrize("markdown", list(released_pages())[: repeats(None, 1)])
@posix_only("sh")
def test_the_examples_of_past_releases_still_run(markdown, follow):
    for printed, _ in follow(markdown):  # a pipe hides the exit status of its first command
        assert not re.search(r"(?m)^(error:|Error:|Traceback)", printed), printed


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
        names = db.execute("SELECT name FROM sqlite_schema WHERE type != 'index'").fetchall()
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
