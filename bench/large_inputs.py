"""Small sites with one very large input, whose cost must stay in proportion to its size."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from builds import Build
from harness import Nginx, alternating, measured, median_ratio, nginx, scratch, table, timed
from known_urls import wide_crawl

from linksieve.core.parse.json_ld import MAX_CHARACTERS
from linksieve.core.rules.robots import MAX_SIZE

ROUNDS = 3
ROWS = 20_000
LINKS = 2000


class Case(NamedTuple):
    """A crawl with `flags` is compared with a crawl of the same files with `baseline`."""

    name: str
    files: Mapping[str, str]
    flags: Sequence[str]
    baseline: Sequence[str]


def json_ld(members: str, size: int) -> str:
    offers = ",".join([members] * (size // (len(members) + 1)))
    block = f'{{"@type": "Product", "name": "Tea", "offers": [{offers}]}}'
    return f'<script type="application/ld+json">{block}</script>'


def cases(origin: str) -> Iterator[Case]:
    rows = "".join(f"<tr><td>{number}<td>tea" for number in range(ROWS))
    offer = json.dumps({"@type": "Offer", "price": 1})
    page = {"index.html": f"{json_ld(offer, 3000)}<title>Tea</title><table>{rows}</table>"}
    each = ("--extract-each", "tr", "--extract")
    for field in ("//title", "jsonld:Product.name"):
        name = f"`{field}` for {ROWS:,} rows, against a field of the row"
        yield Case(name, page, (*each, f"on={field}"), (*each, "cell=td::text"))

    cells = "<table>" + ("<tr>" + "<td>12" * 20) * ROWS + "</table>"
    name = "A table of 2.4 MB, against a crawl that skips it"
    files = {"index.html": "<a href=table.html>Prices</a>", "table.html": cells}
    yield Case(name, files, (), ("--exclude=table",))

    readers = ("--audit", "--extract", "name=jsonld:Product.name")
    for name, block in (
        ("30 MB of JSON-LD", json_ld("{}", 30 * 10**6)),
        ("JSON-LD offers up to the limit", json_ld(offer, MAX_CHARACTERS - 100)),
        ("Nested lists up to the limit", json_ld("[" * 50 + "]" * 50, MAX_CHARACTERS - 100)),
    ):
        yield Case(f"{name}, against not reading it", {"index.html": block}, readers, ())

    rules = "".join(f"Disallow: /*{number}*x*{number}$\n" for number in range(MAX_SIZE // 20))
    links = "".join(f"<a href=/shelves/{number}/tea>x</a>" for number in range(LINKS))
    robots = f"User-agent: *\n{rules}"[:MAX_SIZE].rpartition("\n")[0]
    name = f"512 KiB of wildcard robots.txt rules and {LINKS:,} URLs, against ignoring it"
    yield Case(name, {"index.html": links, "robots.txt": robots}, (), ("--no-respect-robots",))

    def listing(tag: str, entry: str, paths: Sequence[str]) -> str:
        entries = "".join(f"<{entry}><loc>{origin}/{path}</loc></{entry}>" for path in paths)
        return f"<{tag}>{entries}</{tag}>"

    sitemaps = {f"{n}.xml": listing("urlset", "url", [f"{n}.html"]) for n in range(300)}
    files = {"index.html": "<p>Tea", "sitemap.xml": listing("sitemapindex", "sitemap", [*sitemaps])}
    files |= sitemaps | {f"{n}.html": f"<p>Tea {n}" for n in range(300)}
    name = "`--audit --max-pages 5` with 300 sitemaps, against no audit"
    yield Case(name, files, ("--audit", "--max-pages=5"), ("--max-pages=5",))


def row(case: Case, build: Build, server: Nginx, root: Path, rounds: int) -> Sequence[object]:
    for stale in root.iterdir():
        stale.unlink()
    for name, content in case.files.items():
        (root / name).write_text(content)
    crawl = build.linksieve("crawl", server.origin, "--fresh", "--workers=0")
    commands = {"baseline": [*crawl, *case.baseline], "case": [*crawl, *case.flags]}
    with scratch() as folder:
        server.forget()
        megabytes = measured(commands["case"], folder).megabytes
        requests = len(list(server.hits()))
        timings = alternating(commands, lambda name: timed(commands[name], folder), rounds)
    ratio = median_ratio(timings["case"], timings["baseline"], "cpu")
    return case.name, ratio, round(megabytes), requests


def inputs(options: Namespace, build: Build) -> None:
    """One large page, robots.txt or sitemap index, in one process."""
    with scratch() as root, nginx(f"root {root};") as server:
        rounds = options.rounds or ROUNDS
        rows = (row(case, build, server, root, rounds) for case in cases(server.origin))
        table(("Case", "Times the CPU", "Peak MB", "Requests"), rows)
    usage = wide_crawl(build, 230, "--workers=0")
    table(("Case", "Peak MB"), [("230 pages of 1,000 new links", round(usage.megabytes))])
