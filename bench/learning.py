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
from collections.abc import Callable, Iterator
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
CONCURRENCIES = (1, 2, 4, 8, 16)
LIMIT = 5000  # pages, for a crawl that does not learn
ROUNDS = 5
LARGE = 100_000


class Crawl(NamedTuple):
    requests: int
    queued: int
    texts: dict[str, str]  # of each fetched page, by its decoded URL


class Application(NamedTuple):
    origin: str
    folder: Path
    build: Build

    def get(self, target: str) -> Any:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.origin + target) as response:
            return json.load(response)

    def crawl(self, *flags: str) -> Crawl:
        flags += ("--allowed-domains", self.origin.removeprefix("http://"), "--keep-text")
        flags += ("--store", "site.crawl", "--fresh")
        timed(self.build.linksieve("crawl", self.origin, *flags), self.folder)
        with closing(sqlite3.connect(self.folder / "site.crawl")) as db:
            [(requests,)] = db.execute("SELECT requests FROM runs")
            rows = list(db.execute("SELECT url, state, user_data ->> 'text_content' FROM urls"))
        return Crawl(
            requests,
            sum(state == "queued" for _, state, _ in rows),
            {unquote(url): " ".join(text.split()) for url, _, text in rows if text},
        )

    def suggest(self) -> int:
        """Writes `rules.toml`, and gives the number of rules."""
        command = self.build.linksieve("suggest", "site.crawl")
        config = subprocess.check_output(command, cwd=self.folder, env=ENVIRONMENT).decode()
        (self.folder / "rules.toml").write_text(config)
        settings = tomllib.loads(config)
        return sum(len(settings.get(name, ())) for name in ("exclude", "drop_params", "url_rules"))


Found = Callable[[Crawl], list[bool]]  # for each real page


@contextmanager
def application(name: str, build: Build) -> Iterator[Application]:
    """Its script is run with free ports in place of its own."""
    if not (script := SCRIPTS / f"{name}.sh").exists():
        raise Missing(f"{script} is missing")
    ports = str(next(first for first in range(2000, 3000) if are_free(first)))
    text = script.read_text()
    port = re.findall(r"127\.0\.0\.1:(\d+)", text)[0]
    with scratch() as folder:
        try:
            folder.chmod(0o755)  # Gitea runs as another user
            command = [program("bash"), "-c", text.replace(port[:-1], ports), script.name, folder]
            # The script downloads packages, so unlike a crawl it needs to resolve names.
            timed(command, folder, os.environ)
            time.sleep(1)  # not every script waits for its server
            yield Application(f"http://127.0.0.1:{ports}{port[-1]}", folder, build)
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


def having(urls: list[str]) -> Found:
    return lambda crawl: [url in crawl.texts for url in urls]


def listed_pages(site: Application) -> Found:
    return having((site.folder / "truth.txt").read_text().split())


def wiki_pages(wiki: Application) -> Found:
    query = "/api.php?action=query&format=json&list=allpages&apfilterredir=nonredirects&aplimit=max"
    # Articles, templates and categories.
    lists = (wiki.get(f"{query}&apnamespace={n}")["query"]["allpages"] for n in (0, 10, 14))
    titles = (page["title"].replace(" ", "_") for pages in lists for page in pages)
    return having([f"{wiki.origin}/wiki/{title}" for title in titles])


def repository_texts(site: Application) -> Found:
    source = site.folder / "gw/src"

    def git(*arguments: str) -> list[str]:
        return subprocess.check_output(["git", *arguments], cwd=source, text=True).splitlines()

    # A file counts only if one page has all its lines, in order, with their numbers.
    wanted = [[message] for message in git("log", "--format=%s")] + [
        [f"{n} {line}" for n, line in enumerate((source / name).read_text().splitlines(), 1)]
        for name in git("ls-files")
    ]
    patterns = [r"\s+".join(map(re.escape, lines)) + r"\b" for lines in wanted]
    return lambda crawl: [any(re.search(p, t) for t in crawl.texts.values()) for p in patterns]


def all_urls(site: Application) -> Found:
    """Of a site that has no trap."""
    return having(list(site.crawl("--no-learn-rules").texts))


TRUTHS = {
    "mediawiki": wiki_pages,
    "oscar": listed_pages,
    "gitweb": repository_texts,
    "gitea": listed_pages,
    "datasette": listed_pages,
    "wordpress": all_urls,
}


def trial(name: str, build: Build) -> tuple[object, ...]:
    with application(name, build) as site:
        found = TRUTHS[name](site)
        crawls = [site.crawl(f"--per-domain={count}") for count in CONCURRENCIES]
        rules = site.suggest()
        ruled = site.crawl("--config=rules.toml", "--no-learn-rules", f"--max-pages={LIMIT}")
        requests = " ".join(str(crawl.requests) for crawl in crawls)
        lost = sum(found(crawl).count(False) for crawl in crawls)
        queued = sum(crawl.queued for crawl in (*crawls, ruled))
        under_rules = ruled.requests, found(ruled).count(False)
        return name, len(found(ruled)), requests, lost, rules, *under_rules, queued


def applications(_options: Namespace, build: Build) -> None:
    """Real applications, with no flags. The truth is each one's own list of its content."""
    if not shutil.which("php"):
        raise Missing(f"php is missing: each script in {SCRIPTS} names the packages that it needs")
    heads = ("Site", "Real pages", "Requests", "Lost", "Suggested rules", "Requests under them")
    table((*heads, "Lost under them", "Still queued"), (trial(name, build) for name in TRUTHS))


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
