"""The crawl command as people use it, with their files and their ordinary mistakes."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from loopback import Reply, page, unused_port
from systems import posix_only

from linksieve.core.settings.model import Settings

CONFIG = """# Café rules
max_depth = 1
exclude = ['/b$']

[[url_rules]]
pattern = '/cart'
should_scan = false
"""
SAVED = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf and spaces": lambda text: text.replace("\n", "  \r\n\r\n ").encode(),
}


@pytest.fixture
def site(serve):
    return serve({"/": page("/a", "/b", "/cart", "/x.png"), "/a": page("/deep"), "*": page()})


def test_the_summary_gives_counts_reasons_the_stop_and_the_next_command(site, cli, tmp_path):
    (tmp_path / "rules.toml").write_text(CONFIG)
    done = cli("crawl", site.origin.removeprefix("http://"), "--config", "rules.toml")
    assert done.stdout == "" and done.stderr.startswith("2 fetched, 1 still queued, 3 skipped")
    for part in (
        "Stopped at max_depth",
        "URL rule 1 (/cart)",
        "extension: .png",
        "linksieve explain 127.0.0.1.crawl",
    ):
        assert part in done.stderr

    said = json.loads(cli("explain", "127.0.0.1.crawl", site.url("/cart"), "--json").stdout)
    assert (said["reason"], said["referrers"]) == ("url-rule", [site.url()])
    assert (
        cli("crawl", site.url(), "--config", "rules.toml", "--max-depth", "none", "-q").stderr == ""
    )
    assert site.requested() == ["/", "/a", "/deep"]


@pytest.mark.parametrize("saved", SAVED)
def test_files_read_the_same_however_they_were_saved(site, cli, tmp_path, saved):
    (tmp_path / "rules.toml").write_bytes(SAVED[saved](CONFIG))
    (tmp_path / "urls.txt").write_bytes(SAVED[saved](f"# starts\n{site.url()}\n{site.url('/é')}\n"))
    cli("crawl", "--urls", "urls.txt", "--config", "rules.toml")
    assert sorted(site.requested()) == ["/", "/%C3%A9", "/a"]


def test_urls_come_from_standard_input(site, cli):
    cli("crawl", "--urls", "-", "--no-follow-links", stdin=f"{site.url()}\n\n{site.url('/a')}")
    assert sorted(site.requested()) == ["/", "/a"]


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("crawl 127.0.0.1:9 --max-page 3", b"", "--max-pages"),
        ("crawl 127.0.0.1:9 --max-pages many", b"", "max_pages: should be a valid integer"),
        ("crawl", b"", "no start URL"),
        ("crawl 127.0.0.1:9 --store nowhere/x.crawl", b"", "folder is missing or not writable"),
        ("crawl 127.0.0.1:9 --config missing.toml", b"", "cannot read missing.toml"),
        (
            "crawl 127.0.0.1:9 --config f",
            b"max_dept = 1",
            "f: unknown name 'max_dept'; did you mean",
        ),
        ("crawl 127.0.0.1:9 --config f", b'\nexclude = ["\\.pdf"]', "line 2"),
        ("crawl 127.0.0.1:9 --config f", b"\n# caf\xe9", "f, line 2: not UTF-8"),
        ("crawl 127.0.0.1:9 --config f", b"[[url_rules]]\npattern = '('", "url_rules 1 pattern"),
        ("crawl --urls f", b"127.0.0.1:9\nftp://x/", "line 2: 'ftp://x/' is not an http"),
        ("explain missing.crawl /", b"", "missing.crawl does not exist"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(cli, tmp_path, arguments, content, message):
    (tmp_path / "f").write_bytes(content)
    assert message in cli(*arguments.split(), status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["f"]


def test_a_crawl_that_got_nowhere_says_why_first(serve, cli):
    closed = serve({"/robots.txt": Reply("User-agent: *\nDisallow: /", type="text/plain")})
    starts = {closed.url(): "robots.txt line 2", f"127.0.0.1:{unused_port()}": "connect"}
    for start, why in starts.items():
        crawl = ("crawl", start, "--store", "a.crawl", "--fresh", "--retries", 0)
        first = cli(*crawl, status=1).stderr.splitlines()[0]
        assert first.startswith("No start URL could be fetched") and why in first


@posix_only("a pty")
def test_a_terminal_gets_a_live_line(serve, tmp_path):
    site = serve({"/": page("/slow"), "/slow": Reply(page(), delay=1.3)})
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "linksieve", "crawl", site.url()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal, env={"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as output, suppress(OSError):
            while chunk := output.read(4096):
                shown += chunk
    assert b"1 fetched, 1 queued" in shown and b"\x1b[2K" in shown


def test_a_closed_pipe_is_no_error():
    command = [sys.executable, "-m", "linksieve", "check", *(f"a.test/{n}" for n in range(3000))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_help_loads_none_of_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "linksieve", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and "explain" in done.stdout
    assert loaded.isdisjoint({"pydantic", "pycurl", "turbohtml", "asyncio", "rich"})


def test_the_help_has_examples_and_then_every_flag_in_a_group(cli):
    parts = re.split(r"(?m)^(\w[\w ]*):$", cli("crawl", "--help").stdout)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert list(sections)[:3] == ["Examples", "Arguments", "Common options"]
    assert "--max-pages N" in sections["Common options"]
    assert "--wait-for SELECTOR" in sections["Rendering"]
    for name in filter(lambda name: Settings.traits(name).has_flag, Settings.model_fields):
        assert f"--{name.replace('_', '-')}" in "".join(parts[4:])


def test_a_url_or_a_page_in_the_wrong_place_is_named(cli, tmp_path):
    assert "linksieve crawl URL" in cli("audit", "https://shop.example", status=2).stderr
    (tmp_path / "public").mkdir()
    (tmp_path / "public/index.html").touch()
    said = cli("crawl", "public/index.html", "--exclude", ".", status=2).stderr
    assert "index.html is not a folder" in said
