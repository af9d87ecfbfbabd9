"""The change feeds, and the Markdown folder that mirrors a crawl."""

import csv
import json

import pytest
from loopback import Reply

import linksieve
from linksieve import InputError, LinksieveWarning


def test_a_missed_night_loses_nothing_and_a_page_comes_once(notes, cli):
    notes.crawl()
    assert set(notes.feed(0).values()) == {"new"} and len(notes.feed(0)) == 31
    first = notes.texts["/n5"]
    notes.edit("/n1", "/n2", "/n5", "/brief")
    notes.update()
    notes.edit("/n2", "/late", text="Final.")
    notes.texts["/n5"] = first
    del notes.texts["/brief"]
    notes.site.routes["/n3"] = Reply(status=404)
    notes.update()
    expected = {"/n1": "changed", "/n2": "changed", "/n3": "gone", "/late": "new"}
    assert {path: change for path, change in notes.feed(1).items() if path != "/"} == expected
    assert notes.feed(3) == {}

    printed = cli("export", notes.store, "changes", "--since", 2, "--drop", "h1").stdout
    rows = {notes.site.path(row["url"]): row for row in map(json.loads, printed.splitlines())}
    assert (rows["/n2"]["run"], rows["/n2"]["markdown"]) == (3, "Final. This is /n2.\n")
    assert rows["/n3"] == {
        "run": 3,
        "url": notes.site.url("/n3"),
        "change": "gone",
        "why": "status 404",
    }
    table = cli("export", notes.store, "changes", "--since", 2, "--format", "csv").stdout
    assert len(list(csv.DictReader(table.splitlines(keepends=True)))) == len(rows)


def test_a_run_that_is_not_kept_is_an_error_unless_nothing_changed_since(notes):
    notes.crawl(keep_runs=2)
    notes.edit("/n1")
    for _ in range(4):
        notes.update()
    notes.edit("/n2")
    notes.update()
    assert notes.feed(2) == {"/n2": "changed"}
    for run in (1, 7):
        with pytest.raises(InputError, match=r"it has runs 5 to 6: .*load everything"):
            notes.feed(run)


def test_resuming_and_changing_the_rules_are_in_the_feed(notes):
    notes.crawl(max_pages=30, concurrency=1)
    notes.crawl(max_pages=None)
    assert notes.feed(1) == {"/n29": "new"}
    notes.crawl(exclude=["/n7"])
    assert notes.feed(2) == {"/n7": "gone"}
    notes.crawl(exclude=[])
    assert (notes.feed(2), notes.feed(3)) == ({}, {"/n7": "new"})


@pytest.mark.real_clock
def test_a_run_that_is_still_writing_has_no_rows(notes):
    def export(hit):
        with pytest.warns(LinksieveWarning, match="run 2 has not ended"):
            exported.extend(linksieve.changes(linksieve.open_graph(notes.store)))
        return notes.note(hit)

    exported = []
    notes.crawl(max_pages=5, concurrency=1)
    notes.site.routes |= {"/n20": Reply("<p>Slow", delay=0.7), "/n21": export}
    notes.crawl(max_pages=None)
    assert [row["run"] for row in exported] == [1] * 5 and len(notes.feed(1)) == 26


def test_items_have_the_same_feed(notes, cli):
    notes.crawl(keep_html=False, extract={"text": "main p"})
    notes.edit("/n1")
    del notes.texts["/n2"]
    notes.update(keep_html=False)
    assert notes.feed(1, linksieve.item_changes) == {"/n1": "changed", "/n2": "gone"}
    row = json.loads(cli("export", notes.store, "items", "--since", 1).stdout.splitlines()[0])
    assert [item["text"] for item in row["items"]] == ["Revised. This is /n1."]
    assert "--since is for" in cli("export", notes.store, "pages", "--since", 1, status=2).stderr


@pytest.mark.parametrize("again", [{"update": True}, {"fresh": True}])
def test_a_folder_loses_the_files_of_gone_pages_and_no_other(notes, serve, cli, tmp_path, again):
    def files():
        return {path.name for path in (tmp_path / "out").rglob("*.md")}

    notes.edit("/old/n", text="<h2>A</h2>One<h2>B</h2>Two")
    notes.crawl()
    other = serve({"/": "<p>Another site"})
    linksieve.crawl(other.url(), store=tmp_path / "other.crawl", keep_html=True)
    for store in (notes.store, "other.crawl"):
        cli("export", store, "markdown", "--chunks", "-o", "out")
    (gone,) = (tmp_path / "out").rglob("n1.md")
    gone.with_name("my-copy.md").write_bytes(gone.read_bytes())
    before = files()
    del notes.texts["/n1"], notes.texts["/old/n"]
    notes.crawl(**again)
    cli("export", notes.store, "markdown", "--chunks", "-o", "out")
    assert before - files() == {"n1.md", "n.md", "n~1.md"}
    assert len(list((tmp_path / "out").rglob("index.md"))) == 2
    assert not gone.with_name("old").exists()
