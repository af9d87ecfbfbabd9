"""Jobs on Debian's documentation sites: against other crawlers, and against the crawl itself."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import unquote

from harness import (
    BENCH,
    ENVIRONMENT,
    LINKSIEVE,
    Command,
    Missing,
    Nginx,
    at_least,
    at_most,
    need_module,
    nginx,
    program,
    scratch,
    seconds,
    side_by_side,
    table,
    typical,
)

from linksieve.rules.file_types import SKIPPED_EXTENSIONS

FOLDERS = {
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
    "rust-doc": Path("/usr/share/doc/rust-doc/html"),
}
# How many times as fast as each peer linksieve is meant to be.
TARGETS = {
    "postgresql-doc-15": {"Scrapy": 10, "crawlee": 5},
    "python3.11-doc": {"Scrapy": 25, "wget": 2},
    "rust-doc": {"wget": 4, "wget2": 1 / 1.5},
}
SPIDER_TARGET = 4
SPIDER_ROUNDS = 9  # on a shared machine, single rounds differ by a third
# Peers are spared the files that linksieve skips.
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


@contextmanager
def served(site: str) -> Iterator[Nginx]:
    if not FOLDERS[site].is_dir():
        raise Missing(f"{site} is missing: apt install {site}")
    for page in FOLDERS[site].rglob("*.html"):
        page.read_bytes()  # into the page cache
    with nginx(f"root {FOLDERS[site]};") as server:
        yield server


def scrapy(spider: Path, *arguments: str) -> Command:
    need_module("scrapy", "bench")
    need_module("uvloop", "bench")
    settings = [f"--set={setting}" for setting in SCRAPY_SETTINGS]
    return [sys.executable, "-m", "scrapy", "runspider", spider, *settings, *arguments]


def command_of(crawler: str, origin: str) -> Command:
    start = f"{origin}/index.html"
    if crawler == "linksieve":
        return [LINKSIEVE, "crawl", start, "--quiet"]
    if crawler == "Scrapy":
        return scrapy(BENCH / "peer_scrapy.py", "-a", f"start={start}", "-a", f"skip={SKIP}")
    if crawler == "crawlee":
        need_module("crawlee", "bench")
        return [sys.executable, BENCH / "peer_crawlee.py", start, SKIP]
    common = ["-r", "--level=inf", "--quiet", "--no-config", "--no-hsts"]
    common += [f"--accept-regex=^{re.escape(origin)}/", f"--reject-regex={SKIP}"]
    if crawler == "wget":
        return [program("wget"), *common, "--follow-tags=a,area,frame,iframe,meta", start]
    offline = ["--no-local-db", "--no-hpkp", "--no-ocsp"]
    return [program("wget2"), *common, *offline, "--filter-urls", "--max-threads=4", start]


def crawl(command: Command, server: Nginx, folder: Path) -> float:
    """A peer's request for any other host would go to a proxy of ours, and fail the job."""
    server.forget()
    if command[0] == LINKSIEVE:
        return seconds(command, folder)
    with nginx("return 403;") as fence:
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), fence.origin)
        environment = ENVIRONMENT | proxies | {"no_proxy": "127.0.0.1"}
        is_wget = Path(command[0]).name.startswith("wget")
        taken = seconds(command, folder, environment, (0, WGET_MET_A_404) if is_wget else (0,))
        if stray := next(fence.hits(), None):
            raise RuntimeError(f"{command} tried to leave the site: {stray}")
    return taken


def measured(peer: str, server: Nginx) -> tuple[float, float, dict[str, set[str]]]:
    """Our time, the peer's, and the HTML pages that the server gave to each."""
    pages = {}

    def once(crawler: str, command: Command) -> float:
        with scratch() as folder:
            taken = crawl(command, server, folder)
        pages[crawler] = {unquote(hit.target) for hit in server.pages()}
        return taken

    runs = [partial(once, name, command_of(name, server.origin)) for name in ("linksieve", peer)]
    return *side_by_side(*runs), pages


def likeness(ours: set[str], theirs: set[str]) -> str:
    if ours == theirs:
        return "yes"
    example = min(ours ^ theirs)
    return f"NO: {len(theirs - ours)} more, {len(ours - theirs)} fewer, such as `{example:.80}`"


def sites(options: Namespace) -> None:
    """Whole crawls, against other crawlers."""

    def rows(site: str) -> Iterator[Sequence[object]]:
        with served(site) as server:
            for peer, target in TARGETS[site].items():
                try:
                    our_time, their_time, pages = measured(peer, server)
                except Missing as missing:
                    yield site, f"left out: {missing}"
                    continue
                ratio, same = their_time / our_time, likeness(pages["linksieve"], pages[peer])
                verdict = at_least(ratio, target, ".2g")
                yield site, peer, len(pages[peer]), same, our_time, their_time, ratio, verdict

    def all_rows() -> Iterator[Sequence[object]]:
        for site in [options.site] if options.site else TARGETS:
            try:
                yield from rows(site)
            except Missing as missing:
                yield site, f"left out: {missing}"

    heads = ("Site", "Peer", "Pages", "Same pages", "linksieve, s", "Peer, s", "Times as fast")
    table((*heads, "Target"), all_rows())


def spider(_options: Namespace) -> None:
    """One spider file, run by linksieve and by Scrapy."""
    ours = BENCH / "spider_job.py"
    with served("postgresql-doc-15") as server, scratch() as folder:
        theirs = folder / "scrapy_job.py"
        imports = (
            "from scrapy import Request, Spider; from scrapy.http import Response; "
            "from scrapy.linkextractors import LinkExtractor; "
            "from scrapy.spiders import CrawlSpider, Rule"
        )
        our_imports = re.compile(r"^from linksieve\S* import (\([^)]*\)|.*)", re.MULTILINE)
        theirs.write_text(our_imports.sub(imports, ours.read_text()))
        arguments = ("-a", f"start={server.origin}/index.html", "-O", "items.jsonl")
        default = [LINKSIEVE, "runspider", ours, *arguments]
        commands = {
            "Scrapy": scrapy(theirs, *arguments),
            "default": default,
            "--workers 0": [*default, "--workers", "0"],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        expected: list[str] = []
        for _ in range(SPIDER_ROUNDS):
            for name, command in commands.items():
                times[name].append(crawl(command, server, folder))
                items = _take_items(folder / "items.jsonl")
                expected = expected or items
                if not items or items != expected:
                    counts = f"{len(items)} against Scrapy's {len(expected)}"
                    odd = min(set(items) ^ set(expected), default="")
                    raise RuntimeError(
                        f"{name}: the items differ, or are none: {counts} {odd:.300}"
                    )
    peer = times.pop("Scrapy")

    def row(name: str) -> Sequence[object]:
        ratios = [slow / quick for slow, quick in zip(peer, times[name], strict=True)]
        ratio, spread = median(ratios), f"{min(ratios):.2f} to {max(ratios):.2f}"
        verdict = at_least(ratio, SPIDER_TARGET) if name == "default" else ""
        return name, len(expected), median(times[name]), median(peer), ratio, spread, verdict

    heads = ("Settings", "Items, all equal", "linksieve, s", "Scrapy, s", "Times as fast")
    table((*heads, "Single rounds", "Target"), map(row, times))


def _take_items(feed: Path) -> list[str]:
    lines = feed.read_bytes().splitlines()
    feed.unlink()
    return sorted(json.dumps(json.loads(line), sort_keys=True) for line in lines)


def tools(options: Namespace) -> None:
    """Commands that read a crawl file, against the time of the crawl."""
    with served(options.site or "rust-doc") as server, scratch() as folder:
        (folder / "rules.toml").write_text(OTHER_RULES)
        command = [*command_of("linksieve", server.origin), "--store", "site.crawl", "--fresh"]
        crawl_time = typical(partial(crawl, command, server, folder))
        last_page = server.origin + server.pages()[-1].target

        def row(share: float | None, *arguments: str) -> Sequence[object]:
            taken = typical(partial(seconds, [LINKSIEVE, *arguments], folder))
            verdict = at_most(taken / crawl_time, share, ".0%") if share else ""
            shown = " ".join(arguments).replace(last_page, "URL")
            return f"`{shown}`", taken, f"{taken / crawl_time:.1%}", verdict

        rows = [
            ("`crawl`", crawl_time, "100%", ""),
            row(1 / 3, "check", "--config", "rules.toml", "--against", "site.crawl"),
            row(None, "explain", "site.crawl", last_page),
            row(1, "audit", "site.crawl", "--html", "report.html"),
            row(None, "--help"),
        ]
    table(("Command", "Seconds", "Of the crawl's time", "Target"), rows)
