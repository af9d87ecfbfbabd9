"""A file of every released format still opens whole, and its crawl can go on."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from format_sample import FORMATS, PROXIED, contents, in_order, run
from loopback import page

import linksieve
from linksieve.core.store.database import FORMAT_VERSION
from linksieve.core.store.writer import Writer


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def sample(request, tmp_path):
    expected = json.loads((FORMATS / f"{request.param}.json").read_text())
    expected["findings"] = in_order(expected["findings"])
    return shutil.copy(FORMATS / f"{request.param}.crawl", tmp_path / "sample.crawl"), expected


def test_the_sample_fills_every_table(sample):
    with closing(sqlite3.connect(sample[0])) as db:
        tables = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        # Scrapy's have a sample of their own, and only a very long queue fills `holds`.
        # `pages_before` is for an unfinished update, and `previous_pages` is filled by format 2.
        unfilled = ("scrapy_", "holds", "pages_before", "previous_pages")
        tables = [name for name in tables if not name.startswith(unfilled)]
        assert (
            tables and [t for t in tables if not db.execute(f"SELECT 1 FROM {t}").fetchone()] == []
        )


def test_it_reads_as_it_did_when_it_was_written(sample):
    path, expected = sample
    before = path.read_bytes()
    assert contents(path) == expected
    assert path.read_bytes() == before


def schema_of(path):
    with closing(sqlite3.connect(path)) as db:
        names = db.execute("SELECT name FROM sqlite_master").fetchall()
        columns = "SELECT name FROM pragma_table_info(?)"
        found = {name: set(db.execute(columns, name)) for name in names}
        return db.execute("PRAGMA user_version").fetchone(), found


def test_a_migration_is_whole_or_not_at_all(sample, tmp_path):
    path, expected = sample
    before = schema_of(path)
    killed = f"import os, {Writer.__module__} as m; w = m.Writer(m.Path(r'{path}')); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert schema_of(path) == before
    for each in (path, tmp_path / "new.crawl"):
        with closing(Writer(each)) as writer:
            writer.commit(writer.meta())
    version, migrated = schema_of(path)
    migrated["visits",].discard(("text_sketch",))  # of release 1.1; a migration only adds
    assert (version, migrated) == schema_of(tmp_path / "new.crawl")
    assert contents(path) == expected


def test_its_crawl_resumes(sample, serve, tmp_path):
    path, expected = sample
    proxy = serve(PROXIED | {"http://sample.test/too-deep": page(title="Deep")})
    run(proxy, tmp_path, "--max-depth", "3")
    assert [hit.path for hit in proxy.log if "robots" not in hit.path] == [
        "http://sample.test/too-deep"
    ]
    assert contents(path)["items"] == [*expected["items"], {"title": "Deep"}]


@pytest.mark.parametrize("version", [1, 2])
def test_the_changes_of_its_last_update_are_still_there(version, serve, tmp_path):
    """Each release crawled four notes, and updated them after one of each kind of change."""

    def feed(graph, since):
        return {row["url"][18:]: row["change"] for row in linksieve.changes(graph, since)}

    path = shutil.copy(FORMATS / f"{version}-updated.crawl", tmp_path / "s.crawl")
    expected = {"/": "changed", "/edited": "changed", "/new": "new"}
    expected |= dict.fromkeys(("/missing", "/unlinked"), "gone")
    with linksieve.open_graph(path) as graph:
        assert "1 new, 2 changed, 2 gone, 1 unchanged" in linksieve.summary(graph)
        assert {url: graph.history(url)[0].change for url in expected} == expected
        routes = {node.url: node.html for node in graph if node.html}
        if version == 2:
            assert feed(graph, 1) == expected
            assert "+ A berth costs 15 euros." in graph.diff()[1].lines

    proxy = serve(routes | {"http://sample.test/same": "<p>Not as ever."})
    graph = linksieve.crawl([], store=path, proxy=proxy.origin, update=True)
    assert feed(graph, version) == {"/same": "changed"}
    assert version == 1 or feed(graph, 1) == expected | {"/same": "changed"}
