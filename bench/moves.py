"""Moving a site: how many proposals are right, and how their cost grows with the site."""

import json
import random
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import lxml.html
from builds import Build
from doc_sites import FOLDERS
from harness import ENVIRONMENT, Missing, nginx, scratch, table, timed

GONE, DROPPED = 0.1, 0.2  # of the pages, and of the paragraphs of the others
MAIN = "//*[@role='main'] | //div[@id='docContent'] | //main | //body"
TEMPLATE = """<!doctype html><meta charset=utf-8><title>{title} | The new manual</title>
<div class=top><a href="/">Start</a> <a href="/all.html">All articles</a> Read our news</div>
<div class=text><h1>{title}</h1>{body}</div><div>Made with care, and free to copy.</div>"""
TYPOGRAPHY = str.maketrans("'\"’“”", '’”\'""')


def moved(old: Path, new: Path, pages: list[str], *, is_rewritten: bool) -> dict[str, str]:
    """Write the new site, whose URLs and titles say nothing. Gives each page's new path.

    A rewritten page also loses its links and headings, and has other quotation marks.
    """
    chance = random.Random(1)
    kept = chance.sample(pages, round(len(pages) * (1 - GONE)))
    paths = {page: f"/a/{chance.getrandbits(40):010x}.html" for page in kept}
    (new / "a").mkdir(parents=True)
    for number, (page, path) in enumerate(paths.items()):
        tree = lxml.html.fromstring((old / page[1:]).read_bytes())
        main = tree.xpath(MAIN)[-1]
        unwanted = ".//h1 | .//script | .//*[@class='navheader' or @class='navfooter']"
        dropped = [p for p in main.iter("p") if chance.random() < DROPPED]
        for element in [*dropped, *main.xpath(unwanted + " | .//h2 | .//h3" * is_rewritten)]:
            element.drop_tree()
        for link in main.xpath(".//a[@href]"):
            target = paths.get(urljoin(page, link.get("href")).partition("#")[0])
            link.drop_tag() if is_rewritten else link.set("href", target or "/")
        for element in main.iter() if is_rewritten else ():
            element.text = element.text and element.text.translate(TYPOGRAPHY)
            element.tail = element.tail and element.tail.translate(TYPOGRAPHY)
        body = "".join(lxml.html.tostring(child, encoding="unicode") for child in main)
        (new / path[1:]).write_text(TEMPLATE.format(title=f"Article {number}", body=body))
    listing = "".join(f'<a href="{path}">{n}</a> ' for n, path in enumerate(paths.values()))
    (new / "all.html").write_text(TEMPLATE.format(title="All articles", body=listing))
    (new / "index.html").write_text(TEMPLATE.format(title="Start", body=""))
    return paths


@contextmanager
def crawled(build: Build, root: Path, store: Path) -> Iterator[str]:
    with nginx(f"root {root};") as server:
        command = build.linksieve("crawl", server.origin, "--store", store, "--no-learn-rules")
        timed([*command, "--allowed-domains", server.origin.partition("//")[2]], store.parent)
        yield server.origin


def rows_of(build: Build, *words: str | Path) -> list[dict]:
    done = subprocess.run(build.linksieve(*words), env=ENVIRONMENT, capture_output=True, check=True)
    return list(map(json.loads, done.stdout.splitlines()))


def scores(build: Build, root: Path, *, is_rewritten: bool) -> tuple[object, ...]:
    if not root.is_dir():
        raise Missing(f"{root} is missing: install its Debian package")
    with scratch() as folder:
        old, new = folder / "old.crawl", folder / "new.crawl"
        with crawled(build, root, old) as origin:
            found = (r for r in rows_of(build, "export", old, "pages") if r["state"] == "fetched")
        pages = sorted({row["url"].removeprefix(origin) for row in found} - {"/", "/index.html"})
        pages = [page for page in pages if (root / page[1:]).is_file()]
        paths = moved(root, folder / "new", pages, is_rewritten=is_rewritten)
        with crawled(build, folder / "new", new) as host:
            rows = rows_of(build, "migration", old, new, "--json")
    given = {r["url"].removeprefix(origin): r["proposed_url"] for r in rows if r["proposed_url"]}
    proposed = [page for page in pages if page in given]
    right = sum(given[page] == host + paths.get(page, "") for page in proposed)
    of_gone = sum(page not in paths for page in proposed)
    return len(paths), right, len(proposed) - right - of_gone, len(pages) - len(paths), of_gone


def write_pages(root: Path, count: int) -> list[str]:
    """Each has ten paragraphs of its own, a shared one, and links to ten others."""
    chance = random.Random(count)
    words = [f"w{n}" for n in range(5000)]
    pages = [f"/p/{n}.html" for n in range(count)]
    (root / "p").mkdir(parents=True)
    for n, page in enumerate(pages):
        texts = [" ".join(chance.choices(words, k=50)) for _ in range(10)] + ["Said on all " * 20]
        targets = [pages[(n + 1) % count], *chance.sample(pages, 9)]
        body = "".join(f"<p>{text}" for text in texts)
        body += "".join(f'<li><a href="{target}">See {target}</a>' for target in targets)
        (root / page[1:]).write_text(f"<title>Page {n}</title><main><h1>Page {n}</h1>{body}</main>")
    (root / "index.html").write_text(f'<title>Home</title><a href="{pages[0]}">Start</a>')
    return pages


def cpu_seconds(build: Build, count: int) -> float:
    with scratch() as folder:
        old, new = folder / "old.crawl", folder / "new.crawl"
        moved(
            folder / "old", folder / "new", write_pages(folder / "old", count), is_rewritten=False
        )
        with crawled(build, folder / "old", old), crawled(build, folder / "new", new):
            return timed(build.linksieve("migration", old, new, "--nginx", "map"), folder).cpu


def moves(_options: Namespace, build: Build) -> None:
    """The proposals of `migration` for moved manuals, and its cost on ten times the pages."""
    kinds = {"as it was": False, "rewritten": True}
    rows = [
        (name, text, *scores(build, FOLDERS[name], is_rewritten=is_rewritten))
        for name in ("python3.11-doc", "postgresql-doc-15")
        for text, is_rewritten in kinds.items()
    ]
    heads = ("Moved pages", "Right", "Wrong", "Gone pages", "Of those, with a proposal")
    table(("Manual", "Text", *heads), rows)
    few, many = cpu_seconds(build, 3000), cpu_seconds(build, 30_000)
    table(("CPU seconds, 3,000 pages", "30,000 pages", "Ratio"), [(few, many, many / few)])
