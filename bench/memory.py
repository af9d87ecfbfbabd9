"""What each command's memory grows with: its peak on a small crawl, and on a large one."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from builds import Build
from generated import generated_site
from harness import measured, nginx, scratch, table

EACH = 200  # new links or images on a page
PARAGRAPH = "<p>" + "$request_id " * 6 + "</p>"  # new on each page, so that none is a trap
FILE = "site.crawl"
OTHER_RULES = '[[url_rules]]\npattern = "/7"\nshould_scan = false\n'
CRAWLS = {
    "`crawl`": (),
    "`crawl --update`": ("--update",),
    "`crawl`, with changed rules": ("--config", "rules.toml"),
    "`crawl --learn-rules`": ("--fresh", "--learn-rules"),
}
READERS = {
    "`check --against`": ("check", "--config", "rules.toml", "--against", FILE),
    "`suggest`": ("suggest", FILE),
    "`audit`": ("audit", FILE),
}

Site = AbstractContextManager[list[str]]  # gives the arguments of its crawl


@contextmanager
def endless(body: str, pages: int) -> Iterator[list[str]]:
    directives = f"""location ~ \\.(txt|png)$ {{ return 404; }}
        location / {{
            default_type text/html;
            return 200 "<title>$uri</title>{PARAGRAPH}{body}";
        }}"""
    with nginx(directives) as server:
        yield [f"{server.origin}/catalogue/shelves/", f"--max-pages={pages}"]


def mostly_queued(urls: int) -> Site:
    return endless("".join(f"<a href={n}/>x</a>" for n in range(EACH)), urls // EACH)


@contextmanager
def all_fetched(pages: int) -> Iterator[list[str]]:
    with generated_site(pages) as (_, start):
        yield [start]


def peaks(build: Build, site: Site) -> dict[str, float]:
    with site as arguments, scratch() as folder:
        (folder / "rules.toml").write_text(OTHER_RULES)
        crawl = ("crawl", *arguments, "--store", FILE, "--workers=0", "--quiet")
        first, *later = ((name, (*crawl, *flags)) for name, flags in CRAWLS.items())
        return {
            name: measured(build.linksieve(*command), folder).megabytes
            for name, command in (first, *READERS.items(), *later)
        }


def peak_of_link_checks(build: Build, images: int) -> dict[str, float]:
    body = "".join(f"<img src={n}.png>" for n in range(EACH)) + "<a href=a/>a</a><a href=b/>b</a>"
    with endless(body, images // EACH) as arguments, scratch() as folder:
        command = build.linksieve("crawl", *arguments, "--check-links", "--workers=0", "--quiet")
        return {"`crawl --check-links`": measured(command, folder).megabytes}


def memory(_options: Namespace, build: Build) -> None:
    """Peak megabytes at two sizes, in one process, and the bytes for each URL between them."""
    for unit, sizes, measure in (
        ("known URLs", (500_000, 1_500_000), lambda n: peaks(build, mostly_queued(n))),
        ("fetched pages", (10_000, 100_000), lambda n: peaks(build, all_fetched(n))),
        ("checked links", (20_000, 100_000), lambda n: peak_of_link_checks(build, n)),
    ):
        small, large = map(measure, sizes)
        millions = (sizes[1] - sizes[0]) / 1e6
        rows = (
            (name, round(low), round(large[name]), round((large[name] - low) / millions))
            for name, low in small.items()
        )
        table(("MB", *(f"{size:,} {unit}" for size in sizes), "Bytes for each"), rows)
