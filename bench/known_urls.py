"""Crawls that know very many URLs: from links, or from a file of start URLs."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from builds import Build
from harness import Nginx, Usage, measured, nginx, scratch, table

LINKS = 200  # on each page of the job `known`
START_URLS = 400_000
HOSTS = 100_000
FEW_PAGES = 100
_ROBOTS = 'location = /robots.txt { return 200 "User-agent: *\\nDisallow: /admin/\\n"; }'


@contextmanager
def endless_site(links: int, prefix: str = "") -> Iterator[tuple[Nginx, str]]:
    """Every page has this many links, and all are new."""
    with scratch() as root:
        anchors = (f"<a href={prefix}{number}/>x</a>" for number in range(links))
        (root / "page.html").write_text("".join(anchors))
        with nginx(f"{_ROBOTS} location / {{ root {root}; try_files /page.html =404; }}") as server:
            yield server, f"{server.origin}/catalogue/shelves/"


def expect_pages(server: Nginx, pages: int) -> None:
    if len(hits := server.pages()) != pages:
        raise RuntimeError(f"{len(hits):,} requests were made for {pages:,} pages")


def wide_crawl(build: Build, pages: int, *flags: str) -> Usage:
    """Each page has 1,000 new links."""
    with endless_site(1000, "section-") as (server, start), scratch() as folder:
        usage = measured(build.linksieve("crawl", start, f"--max-pages={pages}", *flags), folder)
        expect_pages(server, pages)
    return usage


def known(options: Namespace, build: Build) -> None:
    """Memory, and the time to resume, with millions of URLs in the queue."""
    pages = options.millions * 10**6 // LINKS
    with endless_site(LINKS) as (server, start), scratch() as folder:
        command = build.linksieve("crawl", start, "--store", "site.crawl")
        first = measured([*command, f"--max-pages={pages}"], folder)
        resumed_at = time.time()
        second = measured([*command, f"--max-pages={pages + FEW_PAGES}"], folder)
        expect_pages(server, pages + FEW_PAGES)
        if len({hit.target for hit in server.pages()}) != pages + FEW_PAGES:
            raise RuntimeError("a page was requested twice")
        rows = [
            ("Seconds to crawl", first.seconds),
            ("Peak memory of all processes, MB", round(max(first.megabytes, second.megabytes))),
            ("Seconds from resuming to the first request", server.pages()[pages].at - resumed_at),
            (f"Seconds to resume, fetch {FEW_PAGES} pages and print the summary", second.seconds),
            ("The crawl file, MB", (folder / "site.crawl").stat().st_size // 10**6),
        ]
    table((f"{options.millions} million known URLs", "Value"), rows)


def update(options: Namespace, build: Build) -> None:
    """The memory of an update with millions of known URLs, which are queued or are refused."""
    pages = options.millions * 10**6 // LINKS

    def row(name: str, limit: str) -> tuple[object, ...]:
        with endless_site(LINKS) as (server, start), scratch() as folder:
            command = build.linksieve("crawl", start, "--store", "site.crawl", limit)
            first = measured([*command, f"--max-pages={pages}"], folder)
            server.forget()
            again = measured([*command, "--update"], folder)
            if (requests := sum(1 for _ in server.hits())) < pages:
                raise RuntimeError(f"the update made {requests:,} requests for {pages:,} pages")
        return name, first.seconds, round(first.megabytes), again.seconds, round(again.megabytes)

    cases = {"Queued": "--max-depth=none", "Refused": r"--exclude=shelves/(\d+/){3}"}
    heads = ("Crawl, s", "Crawl, peak MB", "Update, s", "Update, peak MB")
    table((f"{options.millions} million known URLs", *heads), (row(*c) for c in cases.items()))


def from_file(
    build: Build, count: int, *flags: str, pages: int | None = None, own_hosts: bool = False
) -> tuple[Usage, int]:
    """Crawls start URLs, and counts the requests for robots.txt.

    With `own_hosts` each URL has its own host, and the server is the proxy for them all.
    """
    page = 'location / { default_type text/html; return 200 "<title>$host$uri</title>"; }'
    with nginx(_ROBOTS + page) as server, scratch() as folder:
        url = "http://h{}.test/\n" if own_hosts else server.origin + "/products/item-{}\n"
        (folder / "starts.txt").write_text("".join(map(url.format, range(count))))
        flags += ("--proxy", server.origin, "--delay=0") if own_hosts else ()
        flags += (f"--max-pages={pages}",) if pages else ()
        usage = measured(build.linksieve("crawl", "--urls=starts.txt", *flags), folder)
        expect_pages(server, pages or count)
        return usage, sum(hit.target.endswith("robots.txt") for hit in server.hits())


def starts(_options: Namespace, build: Build) -> None:
    """Start URLs from `--urls FILE`, on one host and on many, and the memory for each host."""

    def row(count: int, pages: int | None, own_hosts: bool) -> tuple[object, ...]:
        usage, robots = from_file(build, count, pages=pages, own_hosts=own_hosts)
        cells = (count, count if own_hosts else 1, pages or count, robots, round(usage.megabytes))
        return *(f"{cell:,}" for cell in cells), usage.seconds

    cases = [(START_URLS, None, False), (START_URLS, FEW_PAGES, False)]
    cases += [(START_URLS // 4, FEW_PAGES, True)]
    heads = ("Start URLs", "Hosts", "Pages fetched", "robots.txt requests", "Peak MB", "Seconds")
    table(heads, (row(*case) for case in cases))

    few, many = (
        from_file(build, count, "--workers=0", own_hosts=True)[0].megabytes
        for count in (HOSTS, 2 * HOSTS)
    )
    heads = (f"MB for {HOSTS:,} hosts of one page", "For twice as many", "Bytes for each host")
    table(heads, [(round(few), round(many), round((many - few) * 1e6 / HOSTS))])
