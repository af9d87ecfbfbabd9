"""The figures that no change to a default crawl may give back, each with its limit."""

from argparse import Namespace
from collections.abc import Iterator

from builds import Build, prepare
from doc_sites import Site
from harness import Missing, median_ratio, scratch, table
from known_urls import START_URLS, from_file, wide_crawl
from real_sites import BARE_LOOP, ONE_PROCESS, ROUNDS, crawls_of

RELEASE = "1679119"  # 1.0
TIMES_AS_FAST_AS_SCRAPY = {"postgresql-doc-15": 10, "python3.11-doc": 28}
PEER_ROUNDS = 3  # each takes up to a minute
WIDE_PAGES = 3000

Row = tuple[str, float, str]


def at_most(name: str, value: float, limit: float) -> Row:
    return name, value, f"at most {limit}: {'met' if value <= limit else 'MISSED'}"


def at_least(name: str, value: float, limit: float) -> Row:
    return name, value, f"at least {limit}: {'met' if value >= limit else 'MISSED'}"


def against_release(checkout: Build, rounds: int | None) -> Iterator[Row]:
    with scratch() as folder:
        builds = [checkout, prepare([RELEASE], folder)[1]]
        for package in TIMES_AS_FAST_AS_SCRAPY:
            taken = crawls_of(site := Site(package, is_clean=True), builds, (), rounds or ROUNDS)
            ratio = median_ratio(taken["checkout"], taken[RELEASE])
            yield at_most(f"Time against release 1.0, on {site}", ratio, 1.1)


def against_scrapy(checkout: Build, rounds: int | None) -> Iterator[Row]:
    for package, limit in TIMES_AS_FAST_AS_SCRAPY.items():
        taken = crawls_of(Site(package), [checkout], ["Scrapy"], rounds or PEER_ROUNDS)
        if "Scrapy" in taken:
            ratio = median_ratio(taken["Scrapy"], taken["checkout"])
            yield at_least(f"Times as fast as Scrapy, on {package}", ratio, limit)


def on_rust_doc(checkout: Build, rounds: int | None) -> Iterator[Row]:
    taken = crawls_of(Site("rust-doc"), [checkout], ["wget2", BARE_LOOP], rounds or PEER_ROUNDS)
    if BARE_LOOP in taken:
        ratio = median_ratio(taken[ONE_PROCESS], taken[BARE_LOOP], "cpu")
        yield at_most("CPU with `--workers 0` against the bare loop, on rust-doc", ratio, 2.8)
    if "wget2" in taken:
        ratio = median_ratio(taken["checkout"], taken["wget2"])
        yield at_most("Time against wget2, on rust-doc", ratio, 4)


def of_memory(checkout: Build, _rounds: int | None) -> Iterator[Row]:
    usage = wide_crawl(checkout, WIDE_PAGES)
    yield at_most(f"MB for {WIDE_PAGES:,} pages of 1,000 new links", round(usage.megabytes), 300)
    usage, _ = from_file(checkout, START_URLS)
    yield at_most(f"MB for {START_URLS:,} start URLs", round(usage.megabytes), 300)


PARTS = {
    "release": against_release,
    "scrapy": against_scrapy,
    "rust-doc": on_rust_doc,
    "memory": of_memory,
}


def targets(options: Namespace) -> None:
    """The speed and memory of a default crawl, against the limits that it must keep."""
    rows: list[Row] = []
    for part in options.target or PARTS:
        try:
            rows += PARTS[part](options.builds[0], options.rounds)
        except Missing as missing:
            print(f"{part} is left out: {missing}\n")
    table(("Measure", "Value", "Target"), rows)
