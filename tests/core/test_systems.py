"""What goes wrong on one system or another, and must be the same on all."""

import asyncio
import os
import sqlite3
import subprocess
import sys

import pytest
from loopback import page

import linksieve
from linksieve.core import system

COMMAND = [sys.executable, "-m", "linksieve"]


def test_redirected_output_is_utf8_with_single_line_ends(serve, cli, tmp_path):
    cli("crawl", serve({"/": page(title="Привет 世界")}).url(), "--store", "s.crawl")
    assert [path.name for path in tmp_path.iterdir()] == ["s.crawl"]
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [*COMMAND, "export", tmp_path / "s.crawl", "pages", "--format", "csv"]
    printed = subprocess.run(command, capture_output=True, env=western, check=True).stdout
    assert "Привет 世界".encode() in printed
    assert printed.count(b"\r") == printed.count(b"\r\n") == 2


def test_a_plugin_runs_on_the_callers_loop_and_can_start_a_process(serve):
    loops = []

    class Child(linksieve.BaseNodePlugin):
        plugin_type = "on_after_scan"

        async def execute(self, context):
            child = await asyncio.create_subprocess_exec(sys.executable, "-S", "-c", "")
            loops.append((asyncio.get_running_loop(), await child.wait()))

    async def main():
        await linksieve.async_crawl(serve({"/": page()}).url(), plugins=[Child()], delay=0.01)
        assert loops == [(asyncio.get_running_loop(), 0)]

    asyncio.run(main())


def test_a_dropped_graph_leaves_no_temporary_file(serve, tmp_path):
    script = f"import linksieve; graph = linksieve.crawl({serve({'/': page()}).url()!r})"
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True
    )
    assert list(tmp_path.iterdir()) == []


def test_a_store_may_have_any_name(serve, tmp_path):
    store = tmp_path / "é 100%41 #&mode=rw.crawl"
    assert len(linksieve.crawl(serve({"/": page()}).url(), store=store)) == 1


def test_a_folders_files_are_found_only_as_they_are_spelt(tmp_path):
    wrong = ["/About.html", "/DOCS/", "/about.html.", "/about.html::$DATA", "/nul", "/%FF"]
    (tmp_path / "docs").mkdir()
    (tmp_path / "index.html").write_text(page("/about.html", "/docs/", *wrong))
    for name in ("about.html", "docs/index.html"):
        (tmp_path / name).write_text(page())
    graph = linksieve.crawl(tmp_path)
    assert sorted(node.response_status for node in graph) == [200] * 3 + [404] * len(wrong)


def test_markdown_is_written_under_a_long_folder(serve, cli, tmp_path):
    path = "/" + "/".join(["a" * 50, "b" * 40, "c" * 60])
    cli("crawl", serve({path: page(body="Text")}).url(path), "--store", "s.crawl", "--keep-html")
    cli("export", "s.crawl", "markdown", "--format", "md", "-o", "f" * 100)
    (file,) = system.without_length_limit(tmp_path).rglob("*.md")
    assert len(str(file)) > 260 and "Text" in file.read_text()


def test_an_old_sqlite_is_refused_before_any_request(serve, tmp_path, monkeypatch):
    site, store = serve({"/": page()}), tmp_path / "s.crawl"
    linksieve.crawl(site.url(), store=store).close()
    site.log.clear()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    for use in (lambda: linksieve.crawl(site.url()), lambda: linksieve.open_graph(store)):
        with pytest.raises(linksieve.CrawlFileError, match=r"3\.31\.1, is too old.* 3\.32 or"):
            use()
    assert not site.log


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (r"C:\sites\a.crawl", r"C:\sites\a.crawl"),
        ("my site.crawl", '"my site.crawl"'),
        ("https://a.test/?a=1&b=2", '"https://a.test/?a=1&b=2"'),
        ("https://a.test/$(calc)", "'https://a.test/$(calc)'"),
        ("https://a.test/$(calc)&calc", "..."),
    ],
)
def test_a_command_shown_on_windows_runs_nothing_else(monkeypatch, text, word):
    monkeypatch.setattr(system, "IS_WINDOWS", True)
    assert system.shell_word(text) == word


@pytest.mark.parametrize(
    ("name", "stem"),
    [("aux.com", "_aux.com"), ("COM1", "_COM1"), ("console.com", "console.com"), ("a:80", "a_80")],
)
def test_a_default_store_on_windows_is_no_device(monkeypatch, name, stem):
    monkeypatch.setattr(system, "IS_WINDOWS", True)
    assert system.file_stem(name) == stem
