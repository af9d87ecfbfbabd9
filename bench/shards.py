"""What shards cost, in CPU time, on the pages of the realistic job."""

import os
import resource
import shutil
import sqlite3
import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from builds import Build
from harness import Command, need_module, running, scratch, table
from realistic import (
    CRAWL,
    HOSTS,
    IN_FLIGHT,
    PAGES_EACH,
    ROUNDS,
    Target,
    source_pages,
    tls_hosts,
    within_host,
)


class Cost(NamedTuple):
    seconds: float
    cpu: float  # of all processes
    serial: float  # the CPU of the one that has the crawl file
    megabytes: float  # the highest peak of the others
    disk: float  # bytes, of the crawl file
    warc: float
    urls: int
    links: int


def across_hosts(number: int, origins: list[str]) -> str:
    """Each link has a URL of its own, and one in four is to another host of the crawl."""
    return f"/{number}" if number >> 30 else f"{origins[number % len(origins)]}/{number}"


def cost_of(command: Command, folder: Path, expected: int) -> Cost:
    began, peak = time.perf_counter(), 0
    with running(command, folder) as process:
        # It is not reaped, so its own times can still be read.
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            with suppress(psutil.NoSuchProcess, OSError):
                for child in (
                    Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                ):
                    status = Path(f"/proc/{child}/status").read_text()
                    peak = max([peak, *map(int, status.partition("VmHWM:")[2].split()[:1])])
            time.sleep(0.05)
        seconds, times = time.perf_counter() - began, process.cpu_times()
        if process.wait():
            raise RuntimeError(f"{command} gave status {process.returncode}")
    store = folder / "site.crawl"
    with closing(sqlite3.connect(store)) as db:
        tables = ("visits", "tasks", "links")
        pages, urls, links = (db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables)
    if pages != expected:
        raise RuntimeError(f"{command} stored {pages:,} pages, and not {expected:,}")
    disk, warc = store.stat().st_size, sum(each.stat().st_size for each in folder.glob("warc/*"))
    store.unlink()
    shutil.rmtree(folder / "warc", ignore_errors=True)
    return Cost(seconds, sum(times[:4]), sum(times[:2]), peak / 1e3, disk, warc, urls, links)


def shards(options: Namespace, build: Build) -> None:
    """The realistic job with 1 to 8 shards, and then with links that make it a broad crawl."""
    need_module("trustme", "bench")
    need_module("uvloop", "bench")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    heads = ("Seconds", "CPU for a page, ms", "Serial, ms", "Serial share", "Largest shard, MB")
    heads += ("URLs a page", "Links a page", "File for a page, kB", "WARC for a page, kB")
    ways = {"": 1, "--workers 2": 1} | {f"--shards {n}": n for n in (1, 2, 8)}
    table((f"{HOSTS} hosts", *heads), _rows(build, ways, rounds=options.rounds or ROUNDS))
    ways = {f"--shards {n}": n for n in (2, 8)}
    table((f"{4 * HOSTS} hosts", *heads), _rows(build, ways, hosts=4 * HOSTS))
    ways = {f"--shards 2 --max-pages-per-host {PAGES_EACH + 1} --warc warc": 2}
    table(("Links across hosts", *heads), _rows(build, ways, across_hosts))


def _rows(
    build: Build,
    ways: dict[str, int],
    target: Target = within_host,
    *,
    hosts: int = HOSTS,
    rounds: int = 1,
) -> Iterator[list[object]]:
    """`ways` has the flags of each, and among how many processes its requests are divided."""
    costs: dict[str, list[Cost]] = {flags: [] for flags in ways}
    pages = hosts * (PAGES_EACH + 1)
    with scratch() as folder, tls_hosts(source_pages(), folder, target, hosts):
        for flags, parts in [*ways.items()] * rounds:
            words = f"{CRAWL} {flags} --concurrency {IN_FLIGHT // parts}".split()
            costs[flags].append(cost_of(build.linksieve(*words), folder, pages))
    for flags, taken in costs.items():
        cost = Cost(*map(statistics.median, zip(*taken, strict=True)))
        share = statistics.median(each.serial / each.cpu for each in taken)
        times = [cost.seconds, 1e3 * cost.cpu / pages, 1e3 * cost.serial / pages, f"{share:.1%}"]
        sizes = [cost.urls, cost.links, cost.disk / 1e3, cost.warc / 1e3]
        yield [flags or "Default", *times, round(cost.megabytes), *(n / pages for n in sizes)]
