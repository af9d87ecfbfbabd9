"""What one command takes and how it ends, the others like it do too."""

import csv
import json

import pytest
from loopback import Reply, page

CHECKS = {"audit": ["new.crawl"], "diff": ["new.crawl"], "migration": ["old.crawl", "new.crawl"]}


@pytest.fixture
def site(serve, cli):
    """It has lost a page between two runs."""
    site = serve({"/": page("/a", "/b"), "/a": page(), "/b": page()})
    for store in ("old.crawl", "new.crawl"):
        cli("crawl", site.url(), "--store", store)
    del site.routes["/b"]
    cli("crawl", "--store", "new.crawl", "--update")
    return site


@pytest.mark.parametrize("name", CHECKS)
def test_the_checks_share_their_flags(name, site, cli, tmp_path):
    command, gone = [name, *CHECKS[name]], site.url("/b")
    assert gone in [json.loads(line)["url"] for line in cli(*command, "--json").stdout.splitlines()]

    quiet = cli(*command, "-o", "rows.csv", "--html", "rows.html", "--quiet")
    assert quiet.stdout + quiet.stderr == ""
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig") as rows:
        assert gone in [row["url"] for row in csv.DictReader(rows)]
    assert (tmp_path / "rows.html").read_text("utf-8").startswith("<!doctype html>")
    assert "The check failed" in cli(*command, "--fail-on", "any", "--quiet", status=1).stderr


@pytest.mark.parametrize("name", CHECKS)
def test_no_check_passes_in_an_outage(name, site, cli):
    site.routes = {"*": Reply(status=503)}
    cli("crawl", "--store", "new.crawl", "--update", status=1)
    kind = "loop" if name == "migration" else "redirect-loop"
    cli(name, *CHECKS[name], "--fail-on", kind, status=1)


@pytest.mark.parametrize("command", ["audit URL", "diff a.crawl URL", "migration URL a.crawl"])
def test_a_url_in_place_of_a_crawl_file(command, cli):
    words = command.replace("URL", "http://localhost/").split()
    assert "first make one with: linksieve crawl URL" in cli(*words, status=2).stderr


@pytest.mark.parametrize("name", ["crawl", "read"])
def test_a_crawl_file_in_place_of_a_url(name, cli, tmp_path):
    assert "takes it as --store" in cli(name, "shop.crawl", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_the_help_names_what_a_number_counts(cli):
    shown = cli("crawl", "--help").stdout
    assert "--max-loss SHARE" in shown and "--max-age DAYS" in shown
