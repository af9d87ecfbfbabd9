"""Jobs on Debian's documentation sites: against other crawlers, and against the crawl itself."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from urllib.parse import unquote

from builds import CHECKOUT, Build
from doc_sites import Site, both_ways
from harness import (
    BENCH,
    ENVIRONMENT,
    HOST,
    Command,
    Missing,
    Nginx,
    Timing,
    alternating,
    comparison,
    need_module,
    nginx,
    program,
    scratch,
    table,
    timed,
)

from linksieve.core.rules.file_types import SKIPPED_EXTENSIONS

BARE_LOOP, ONE_PROCESS = "The bare loop", "checkout, `--workers 0`"
BARE_LOOP_SCRIPT = CHECKOUT.parent / "shared/checks/bare_loop.py"
PEERS = {
    "postgresql-doc-15": ("Scrapy", "crawlee"),
    "python3.11-doc": ("Scrapy", "wget"),
    "rust-doc": ("wget", "wget2", BARE_LOOP),
}
ROUNDS = 9  # on a shared machine, single rounds differ by a third
STARTUP_ROUNDS = 31
# Scrapy and crawlee are spared the files that linksieve skips.
SKIP = rf"\.({'|'.join(SKIPPED_EXTENSIONS)})([?#].*)?$"
SCRAPY_SETTINGS = (
    *("CONCURRENT_REQUESTS=16", "CONCURRENT_REQUESTS_PER_DOMAIN=16"),
    *("ASYNCIO_EVENT_LOOP=uvloop.Loop", "LOG_ENABLED=0"),
    *("TELNETCONSOLE_ENABLED=0", "REMOTE_CONTROL_ENABLED=0"),
    "COOKIES_ENABLED=0",  # its cookie code may download the public suffix list
)
WGET_MET_A_404 = 8
OTHER_RULES = """
[[url_rules]]
pattern = "/src/"
should_scan = false

[[url_rules]]
pattern = "/book/"
priority = 9
"""


def scrapy(spider: Path, *arguments: str) -> Command:
    need_module("scrapy", "bench")
    need_module("uvloop", "bench")
    settings = [f"--set={setting}" for setting in SCRAPY_SETTINGS]
    return [sys.executable, "-m", "scrapy", "runspider", spider, *settings, *arguments]


def peer_command(peer: str, origin: str, start: str, folder: Path) -> Command:
    if peer == BARE_LOOP:
        if not BARE_LOOP_SCRIPT.exists():
            raise Missing(f"{BARE_LOOP_SCRIPT} is missing")
        return [sys.executable, BARE_LOOP_SCRIPT, start]
    if peer == "Scrapy":
        (starts := folder / "starts.txt").write_text(start)
        arguments = (f"starts={starts}", f"within=^{re.escape(origin)}/", f"skip={SKIP}")
        return scrapy(BENCH / "peer_scrapy.py", *(f"-a{each}" for each in arguments))
    if peer == "crawlee":
        need_module("crawlee", "bench")
        return [sys.executable, BENCH / "peer_crawlee.py", start, SKIP]
    # Both keep to the host by themselves. A regex costs wget2 far more than it saves.
    common = ["-r", "--level=inf", "--delete-after", "--quiet", "--no-config", "--no-hsts"]
    if peer == "wget":
        return [program("wget"), *common, "--follow-tags=a,area,frame,iframe,meta", start]
    offline = ["--no-local-db", "--no-hpkp", "--no-ocsp"]
    return [program("wget2"), *common, *offline, "--max-threads=8", start]


def peer_crawl(command: Command, folder: Path) -> Timing:
    """A peer's request for any other host would go to a proxy of ours, and fail the job."""
    with nginx("return 403;") as proxy:
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), proxy.origin)
        environment = ENVIRONMENT | proxies | {"no_proxy": HOST}
        is_wget = Path(command[0]).name.startswith("wget")
        taken = timed(command, folder, environment, (0, WGET_MET_A_404) if is_wget else (0,))
        if stray := next(proxy.hits(), None):
            raise RuntimeError(f"{command} tried to leave the site: {stray}")
    return taken


def crawls_of(
    site: Site, builds: Sequence[Build], peers: Sequence[str], rounds: int
) -> dict[str, list[Timing]]:
    """Times and prints each crawler's rounds. The server's log must show the same pages for all."""
    with site.served() as server, scratch() as shared:
        start = site.start(server)
        flags = ("--quiet", "--allowed-domains", server.origin.removeprefix("http://"))
        commands = {build.name: build.linksieve("crawl", start, *flags) for build in builds}
        for peer in peers:
            try:
                commands[peer] = peer_command(peer, server.origin, start, shared)
            except Missing as missing:
                print(f"{peer} is left out: {missing}\n")
        if BARE_LOOP in commands:
            commands[ONE_PROCESS] = [*commands["checkout"], "--workers=0"]
        pages: dict[str, set[str]] = {}

        def once(name: str) -> Timing:
            server.forget()
            with scratch() as folder:
                taken = (peer_crawl if name in peers else timed)(commands[name], folder)
            pages[name] = {unquote(hit.target) for hit in server.pages()}
            # The bare loop reads neither robots.txt nor a page's refresh.
            tolerated = len(pages["checkout"]) // 20 if name == BARE_LOOP else 0
            if len(odd := pages[name] ^ pages["checkout"]) > tolerated:
                raise RuntimeError(f"{name} differs in {len(odd)} pages, such as {min(odd):.80}")
            return taken

        timings = alternating(commands, once, rounds)
    comparison(f"{site}, {len(pages['checkout']):,} pages", timings)
    return timings


def sites(options: Namespace) -> None:
    """Whole crawls, against other crawlers. With clean URLs, the only peer is Scrapy."""
    for site in both_ways(options.site):
        peers = [peer for peer in PEERS[site.package] if peer == "Scrapy" or not site.is_clean]
        try:
            crawls_of(
                site, options.builds, peers if options.peers else (), options.rounds or ROUNDS
            )
        except Missing as missing:
            print(f"{site} is left out: {missing}\n")


def startup(options: Namespace) -> None:
    """Commands that are nearly all imports."""
    builds = {build.name: build for build in options.builds}
    with nginx('default_type text/html; return 200 "<p>";') as server, scratch() as folder:

        def compare(subject: str, *arguments: str) -> None:
            def once(name: str) -> Timing:
                return timed(builds[name].linksieve(*arguments), folder)

            comparison(subject, alternating(builds, once, options.rounds or STARTUP_ROUNDS))

        compare("`--help`", "--help")
        compare("A crawl of one page", "crawl", server.origin, "--fresh", "--quiet")


def spider(options: Namespace) -> None:
    """One spider file, run by linksieve and by Scrapy. All must give the same items."""
    ours = BENCH / "spider_job.py"
    with Site("postgresql-doc-15").served() as server, scratch() as folder:
        arguments = ("-a", f"start={server.origin}/index.html", "-O", "items.jsonl")
        commands: dict[str, Command] = {}
        for build in options.builds:
            commands[build.name] = build.linksieve("runspider", ours, *arguments)
            commands[f"{build.name}, `--workers 0`"] = [*commands[build.name], "--workers", "0"]
        if options.peers:
            commands["Scrapy"] = _scrapy_job(server, folder)
        _compare_items(commands, folder, options)


def fields(options: Namespace) -> None:
    """The spider's job, written as `extract`, against Scrapy. Both must give the same items."""
    with Site("postgresql-doc-15").served() as server, scratch() as folder:
        flags = ("--config", BENCH / "extract_job.toml", "-O", "items.jsonl", "--fresh")
        ours = options.builds[0].linksieve("crawl", f"{server.origin}/index.html", *flags)
        commands = {"checkout": ours, ONE_PROCESS: [*ours, "--workers", "0"]}
        if options.peers:
            commands["Scrapy"] = _scrapy_job(server, folder)
        _compare_items(commands, folder, options)


def _scrapy_job(server: Nginx, folder: Path) -> Command:
    imports = (
        "from scrapy import Request, Spider; from scrapy.http import Response; "
        "from scrapy.linkextractors import LinkExtractor; "
        "from scrapy.spiders import CrawlSpider, Rule"
    )
    our_imports = re.compile(r"^from linksieve\S* import (\([^)]*\)|.*)", re.MULTILINE)
    theirs = folder / "scrapy_job.py"
    theirs.write_text(our_imports.sub(imports, (BENCH / "spider_job.py").read_text()))
    return scrapy(theirs, "-a", f"start={server.origin}/index.html", "-O", "items.jsonl")


def _compare_items(commands: Mapping[str, Command], folder: Path, options: Namespace) -> None:
    items: dict[str, list[str]] = {}

    def once(name: str) -> Timing:
        taken = (peer_crawl if name == "Scrapy" else timed)(commands[name], folder)
        items[name] = _take_items(folder / "items.jsonl")
        if not items[name] or items[name] != items["checkout"]:
            odd = min(set(items[name]) ^ set(items["checkout"]), default="")
            raise RuntimeError(f"{name}: the items differ, or are none: {odd:.300}")
        return taken

    timings = alternating(commands, once, options.rounds or ROUNDS)
    comparison(f"{len(items['checkout']):,} items", timings)


def project(options: Namespace) -> None:
    """An unchanged Scrapy CrawlSpider with a loader and pipelines, with and without the extra."""
    checkout, spider = options.builds[0], BENCH / "scrapy_project.py"
    with Site("postgresql-doc-15").served() as server, scratch() as folder:
        given = ["-a", f"start={server.origin}/index.html", "-O", "items.jsonl"]
        given += ["-s", f"CONCURRENT_ITEMS={options.concurrent_items}"]
        stored = [*given, "-s", "LINKSIEVE_STORE=docs.crawl", "-s", "LINKSIEVE_FRESH=1"]
        addon = scrapy(spider, *stored, "-s", 'ADDONS={"linksieve.scrapy.Addon": 0}')
        settings = [f"--set={setting}" for setting in SCRAPY_SETTINGS]
        commands = {
            "`linksieve runspider`": checkout.linksieve("runspider", spider, *settings, *stored),
            "The add-on": checkout.python(*addon[1:]),
            "Scrapy": scrapy(spider, *given),
        }
        outcomes = []

        def once(name: str) -> Timing:
            server.forget()
            taken = peer_crawl(commands[name], folder)
            requests = sorted(hit.target for hit in server.hits())
            outcomes.append((_take_items(folder / "items.jsonl"), requests))
            if outcomes[-1] != outcomes[0] or not outcomes[0][0]:
                raise RuntimeError(f"{name}: the items or the requests differ, or are none")
            return taken

        timings = alternating(commands, once, options.rounds or ROUNDS)
    peer = timings.pop("Scrapy")
    for way, taken in timings.items():
        subject = f"{way}, {len(outcomes[0][0]):,} items"
        comparison(subject, {"checkout": taken, "Scrapy": peer})


def _take_items(feed: Path) -> list[str]:
    lines = feed.read_bytes().splitlines()
    feed.unlink()
    return sorted(json.dumps(json.loads(line), sort_keys=True) for line in lines)


def tools(options: Namespace) -> None:
    """Commands that read a crawl file, against the time of the crawl."""
    with Site((options.site or ["rust-doc"])[0]).served() as server, scratch() as folder:
        (folder / "rules.toml").write_text(OTHER_RULES)
        builds = {build.name: build for build in options.builds}

        def medians(*arguments: str) -> list[float]:
            def once(name: str) -> Timing:
                store = f"{list(builds).index(name)}.crawl"  # each build reads its own
                filled = (store if each == "FILE" else each for each in arguments)
                return timed(builds[name].linksieve(*filled), folder)

            timings = alternating(builds, once, options.rounds or 3).values()
            return [median(each.wall for each in taken) for taken in timings]

        start = f"{server.origin}/index.html"
        crawl_times = medians("crawl", start, "--store", "FILE", "--fresh", "--quiet")
        last_page = server.origin + server.pages()[-1].target

        def row(*arguments: str) -> Sequence[object]:
            taken = medians(*arguments)
            share = taken[0] / crawl_times[0]
            shown = " ".join(arguments).replace(last_page, "URL")
            return f"`{shown}`", *taken, f"{share:.1%}"

        rows = [
            ("`crawl`", *crawl_times, "100%"),
            row("check", "--config", "rules.toml", "--against", "FILE"),
            row("explain", "FILE", last_page),
            row("audit", "FILE", "--html", "report.html"),
        ]
    table(("Seconds", *builds, "Of the checkout's crawl"), rows)
