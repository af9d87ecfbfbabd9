"""Jobs on a generated site, which nginx makes up from the digits of each path."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from builds import Build
from harness import BENCH, Nginx, need_module, nginx, running, scratch, table, timed, wait_until

MOST_HEAVY_PAGES = 1000


@contextmanager
def generated_site(pages: int) -> Iterator[tuple[Nginx, str]]:
    """A page links to the 20 whose numbers are its own, shifted by a digit either way."""
    digits = len(str(pages)) - 1
    numbers = [f"${{middle}}${{last}}{digit}" for digit in range(10)]
    numbers += [f"{digit}${{first}}${{middle}}" for digit in range(10)]
    links = "".join(f"<li><a href=/pages/{number}>Page {number}</a>" for number in numbers)
    location = f"""location / {{ return 404; }}
        location ~ "^/pages/(?<first>\\d)(?<middle>\\d{{{digits - 2}}})(?<last>\\d)$" {{
            default_type text/html;
            return 200 "<!doctype html><title>Page $first$middle$last</title><ul>{links}</ul>";
        }}"""
    with nginx(location) as server:
        yield server, f"{server.origin}/pages/{'0' * digits}"


def served_rate(server: Nginx, pages: int) -> float:
    """Pages a second as the server saw them, once it is sure that each was asked for once."""
    hits = server.pages()
    if not len(hits) == len({hit.target for hit in hits}) == pages:
        raise RuntimeError(f"{len(hits):,} requests were made for {pages:,} pages")
    return pages / (hits[-1].at - hits[0].at)


@contextmanager
def pool_of(build: Build, kind: str, workers: int, folder: Path) -> Iterator[dict[str, object]]:
    """The settings that send the fetching there."""
    if kind == "workers=":
        yield {"workers": workers}
        return
    address = folder / "scheduler.txt"
    with running(build.python(BENCH / "local_cluster.py", str(workers), address), folder) as dask:
        wait_until(address.exists, dask)
        yield {"cluster": address.read_text()}


def pooled_crawl(
    build: Build, kind: str, workers: int, pages: int, *, heavy: bool
) -> tuple[float, float]:
    """Pages a second, and pages for each second of the coordinator's CPU."""
    with (
        generated_site(pages) as (server, start),
        scratch() as folder,
        pool_of(build, kind, workers, folder) as settings,
    ):
        job = json.dumps(settings | {"url": start, "heavy": heavy})
        timed(build.python(BENCH / "pooled_crawl.py", job, "cpu.txt"), folder)
        return served_rate(server, pages), pages / float((folder / "cpu.txt").read_text())


def cluster(options: Namespace, build: Build) -> None:
    """Fetching in other processes: the coordinator's ceiling, and a plugin that needs much CPU."""
    need_module("distributed", "cluster")
    kinds, pages = ("Dask", "workers="), options.pages // 10
    rates = (
        (kind, *map(round, pooled_crawl(build, kind, 2, pages, heavy=False))) for kind in kinds
    )
    heads = (f"{pages:,} pages, 2 workers", "Pages a second")
    table((*heads, "Ceiling: pages for each CPU second of the coordinator"), rates)

    def scaling(kind: str) -> Sequence[object]:
        few = min(MOST_HEAVY_PAGES, pages // 10)
        one, two = (pooled_crawl(build, kind, n, few, heavy=True)[0] for n in (1, 2))
        return kind, one, two, two / one

    heads = ("A CPU-heavy plugin", "Pages a second, 1 worker")
    table((*heads, "2 workers", "Times as fast"), map(scaling, kinds))
