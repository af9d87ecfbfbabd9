"""Learned and suggested rules: what they save and lose on real sites, and what they cost."""

import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
import tomllib
import urllib.request
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from builds import CHECKOUT, Build
from doc_sites import FOLDERS, Site
from generated import generated_site
from harness import (
    ENVIRONMENT,
    Missing,
    Nginx,
    Timing,
    alternating,
    median_ratio,
    nginx,
    program,
    scratch,
    table,
    timed,
)

SCRIPTS = CHECKOUT.parent / "shared/checks/apps"
SCRIPTS_PORTS = "1847"  # and one more digit for each application
PLAIN_PAGES = 500
ROUNDS = 5
LARGE = 100_000


class Crawl(NamedTuple):
    requests: list[str]  # the lines of the server's log
    queued: int
    texts: dict[str, str]  # of each fetched page, by its decoded URL


class Application(NamedTuple):
    origin: str
    folder: Path
    log: Path
    build: Build

    def get(self, target: str) -> Any:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.origin + target) as response:
            return json.load(response)

    def crawl(self, *flags: str) -> Crawl:
        logged = len(self.log.read_text().splitlines())
        flags += ("--allowed-domains", self.origin.removeprefix("http://"), "--keep-text")
        flags += ("--max-pages", str(PLAIN_PAGES), "--store", "site.crawl", "--fresh")
        timed(self.build.linksieve("crawl", self.origin, *flags), self.folder)
        with closing(sqlite3.connect(self.folder / "site.crawl")) as db:
            rows = db.execute(
                "SELECT url, state, user_data ->> 'text_content' FROM urls"
            ).fetchall()
        return Crawl(
            [line for line in self.log.read_text().splitlines()[logged:] if "GET " in line],
            sum(state == "queued" for _, state, _ in rows),
            {unquote(url): " ".join(text.split()) for url, _, text in rows if text},
        )


@contextmanager
def application(name: str, last_digit: int, log: str, build: Build) -> Iterator[Application]:
    if not (script := SCRIPTS / f"{name}.sh").exists():
        raise Missing(f"{script} is missing")
    ports = str(next(first for first in range(2000, 3000) if are_free(first)))
    with scratch() as folder:
        try:
            text = script.read_text().replace(SCRIPTS_PORTS, ports)
            # The script downloads Debian packages, so unlike a crawl it needs to resolve names.
            timed([program("bash"), "-c", text, script.name, folder], folder, os.environ)
            time.sleep(1)  # the script does not wait for its server
            (folder / log).touch()
            yield Application(f"http://127.0.0.1:{ports}{last_digit}", folder, folder / log, build)
        finally:
            for pid in folder.glob("*.pid"):
                with suppress(ProcessLookupError):
                    os.kill(int(pid.read_text()), signal.SIGKILL)


def are_free(first_digits: int) -> bool:
    with ExitStack() as stack, suppress(OSError):
        for port in range(10 * first_digits, 10 * first_digits + 10):
            stack.enter_context(socket.create_server(("127.0.0.1", port)))
        return True
    return False


def row(name: str, crawl: Crawl, found: list[bool]) -> tuple[object, ...]:
    return name, len(crawl.requests), crawl.queued, f"{sum(found)} of {len(found)}"


def mediawiki(build: Build) -> Iterator[tuple[object, ...]]:
    with application("mediawiki", 1, "mw.log", build) as wiki:
        query = "/api.php?action=query&format=json&list=allpages&apfilterredir=nonredirects"
        titles = [
            page["title"].replace(" ", "_")
            for namespace in (0, 10, 14)  # articles, templates and categories
            for page in wiki.get(f"{query}&aplimit=max&apnamespace={namespace}")["query"][
                "allpages"
            ]
        ]

        def found(crawl: Crawl) -> list[bool]:
            return [f"{wiki.origin}/wiki/{title}" in crawl.texts for title in titles]

        yield row("MediaWiki, plain", plain := wiki.crawl(), found(plain))
        command = build.linksieve("suggest", "site.crawl")
        config = subprocess.run(
            command, cwd=wiki.folder, env=ENVIRONMENT, capture_output=True, check=True
        ).stdout.decode()
        (wiki.folder / "rules.toml").write_text(config)
        settings = tomllib.loads(config)
        rules = sum(len(settings.get(name, ())) for name in ("exclude", "drop_params", "url_rules"))
        suggested = wiki.crawl("--config", "rules.toml")
        yield row(f"with {rules} suggested rules", suggested, found(suggested))
        learned = wiki.crawl("--learn-rules")
        yield row("learning", learned, found(learned))


def wordpress(build: Build) -> Iterator[tuple[object, ...]]:
    with application("wordpress", 2, "wp.log", build) as blog:
        lists = (blog.get(f"/wp-json/wp/v2/{kind}?per_page=100") for kind in ("posts", "pages"))
        links = [unquote(item["link"]) for items in lists for item in items]
        # One page is linked from nowhere but the sitemap.
        plain, learned = blog.crawl("--sitemap"), blog.crawl("--sitemap", "--learn-rules")
        copies, taken = (sum("replytocom" in r for r in each.requests) for each in (plain, learned))
        yield row(f"WordPress, plain: {copies} copies", plain, [u in plain.texts for u in links])
        found = [url in learned.texts for url in links]
        yield row(f"learning: {taken} copies", learned, found)


def gitweb(build: Build) -> Iterator[tuple[object, ...]]:
    with application("gitweb", 6, "gw.log", build) as site:
        source = site.folder / "gw/src"

        def git(*arguments: str) -> list[str]:
            return subprocess.check_output(["git", *arguments], cwd=source, text=True).splitlines()

        # A file counts only if one page has all its lines, in order, with their numbers.
        wanted = [[message] for message in git("log", "--format=%s")] + [
            [f"{n} {line}" for n, line in enumerate((source / name).read_text().splitlines(), 1)]
            for name in git("ls-files")
        ]
        patterns = [r"\s+".join(map(re.escape, lines)) + r"\b" for lines in wanted]

        def found(crawl: Crawl) -> list[bool]:
            return [any(re.search(p, text) for text in crawl.texts.values()) for p in patterns]

        yield row("gitweb, plain", plain := site.crawl(), found(plain))
        learned = site.crawl("--learn-rules")
        yield row("learning", learned, found(learned))


def applications(_options: Namespace, build: Build) -> None:
    """Real applications. The truth is each one's own list of its content."""
    if not shutil.which("php"):
        raise Missing(f"php is missing: each script in {SCRIPTS} names the packages that it needs")
    rows = (each for job in (mediawiki, wordpress, gitweb) for each in job(build))
    table(("Crawl", "Requests", "Still queued", "Content found"), rows)


def cost_of_learning(site: str, build: Build, rounds: int) -> tuple[object, ...]:
    with Site(site).served() as server, scratch() as folder:

        def crawl(flag: str) -> Timing:
            flags = (flag, "--store", f"{flag[2:]}.crawl", "--fresh", "--workers", "0", "--quiet")
            return timed(build.linksieve("crawl", f"{server.origin}/index.html", *flags), folder)

        def texts(name: str) -> set[str]:
            with closing(sqlite3.connect(folder / f"{name}.crawl")) as db:
                return set(db.execute("SELECT text_hash FROM pages WHERE state = 'fetched'"))

        plain, learning = alternating(("--no-learn-rules", "--learn-rules"), crawl, rounds).values()
        ratio = median_ratio(learning, plain, "cpu")
        wanted = texts("no-learn-rules")
        return site, len(wanted), len(wanted - texts("learn-rules")), ratio


@contextmanager
def site_of_copies(pages: int) -> Iterator[tuple[Nginx, str]]:
    """Each page links to ten more, and to nine copies of itself."""
    digits = len(str(pages)) - 2
    links = "".join(f"<a href=/pages/${{rest}}{digit}>more</a>" for digit in range(10))
    links += "".join(f"<a href=?sort={digit}>sort</a>" for digit in range(9))
    location = f"""location / {{ return 404; }}
        location ~ "^/pages/(?<first>\\d)(?<rest>\\d{{{digits - 1}}})$" {{
            default_type text/html;
            return 200 "<!doctype html><title>Page $first$rest</title>Page $first$rest{links}";
        }}"""
    with nginx(location) as server:
        yield server, f"{server.origin}/pages/{'0' * digits}"


def cost_of_suggesting(build: Build) -> Iterator[tuple[object, ...]]:
    for name, site in (
        ("All pages useful", generated_site),
        ("Nine in ten copies", site_of_copies),
    ):
        with site(LARGE) as (_, start), scratch() as folder:
            crawl = timed(build.linksieve("crawl", start, "--store", "site.crawl", "-q"), folder)
            suggest = timed(build.linksieve("suggest", "site.crawl"), folder)
            share = suggest.cpu / crawl.cpu
            yield name, crawl.cpu, suggest.cpu, share


def learning(options: Namespace, build: Build) -> None:
    """What learning costs where there is nothing to learn, and `suggest` on 100,000 pages."""
    sites = options.site or FOLDERS
    heads = ("Site", "Distinct texts", "Lost", "CPU against a plain crawl")
    table(heads, (cost_of_learning(site, build, options.rounds or ROUNDS) for site in sites))
    heads = ("Site", "CPU seconds of the crawl", "Of `suggest`", "Share")
    table(heads, cost_of_suggesting(build))
