"""Thirty nights of updates on a site of which 1% changes each night, some pages far more often."""

import os
import random
import sqlite3
import time
from argparse import Namespace
from collections.abc import Iterable
from contextlib import closing
from itertools import accumulate
from pathlib import Path

from builds import Build
from harness import measured, nginx, scratch, table

PAGES, EDITED, NIGHTS = 10_000, 0.01, 30
_IN_A_SECTION = 100
_DAY = 86400
# The command, with a clock that is some seconds ahead.
_LATER = """import sys, time
now, ahead = time.time, float(sys.argv.pop(1))
time.time = lambda: now() + ahead
from linksieve.cli import main
main()"""


class EditedSite:
    """The chance of an edit falls with a page's rank, as in Zipf's law."""

    def __init__(self, root: Path, origin: str, began: float, pages: int = PAGES) -> None:
        self._root, self._origin = root, origin
        self._rng = rng = random.Random(0)
        self._words = [
            "".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)
        ]
        self._by_rank = rng.sample(range(pages), pages)
        self._weights = list(accumulate(1 / rank for rank in range(1, pages + 1)))
        self.editions = [0] * pages
        self._edited_at = [began - 30 * _DAY] * pages
        sections = range(0, pages, _IN_A_SECTION)
        self._write("index", "Home", _links(f"s{first}" for first in sections), began)
        for first in sections:
            listed = (f"p{number}" for number in range(first, first + _IN_A_SECTION))
            self._write(f"s{first}", f"Section {first}", _links(listed), began)
        for number in range(pages):
            self._write_page(number)
        self._write_sitemap()

    def edit(self, at: float) -> None:
        chosen: set[int] = set()
        while len(chosen) < len(self.editions) * EDITED:
            chosen.update(self._rng.choices(self._by_rank, cum_weights=self._weights))
        for number in chosen:
            self.editions[number] += 1
            self._edited_at[number] = at
            self._write_page(number)
        self._write_sitemap()

    def _write_page(self, number: int) -> None:
        rng, edition = random.Random(number), self.editions[number]
        paragraphs = [" ".join(rng.choices(self._words, k=60)) for _ in range(8)]
        paragraphs[edition % 8] += f" Revised for the {edition}th time."
        body = "".join(f"<p>{text}</p>" for text in paragraphs)
        body += _links(f"p{other}" for other in rng.sample(range(len(self.editions)), 10))
        self._write(f"p{number}", f"Page {number} edition {edition}", body, self._edited_at[number])

    def _write(self, name: str, title: str, body: str, at: float) -> None:
        menu = _links(f"s{first}" for first in range(0, 10 * _IN_A_SECTION, _IN_A_SECTION))
        path = self._root / f"{name}.html"
        path.write_text(f"<title>{title}</title><nav>{menu}</nav><main>{body}</main>")
        os.utime(path, (at, at))

    def _write_sitemap(self) -> None:
        entries = (
            f"<url><loc>{self._origin}/p{number}.html</loc>"
            f"<lastmod>{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(at))}</lastmod></url>"
            for number, at in enumerate(self._edited_at)
        )
        (self._root / "sitemap.xml").write_text(f"<urlset>{''.join(entries)}</urlset>")

    def stale_pages(self, store: Path) -> int:
        with closing(sqlite3.connect(store)) as db:
            titles = db.execute("SELECT title FROM urls WHERE title LIKE 'Page %'").fetchall()
        stored = {int(words[1]): int(words[3]) for words in (title.split() for (title,) in titles)}
        return sum(stored.get(number) != edition for number, edition in enumerate(self.editions))


def _links(names: Iterable[str]) -> str:
    return "".join(f"<li><a href=/{name}.html>To {name}</a>" for name in names)


def nights(_options: Namespace, build: Build) -> None:
    """Requests, stale pages and the file's growth, with and without `--due` and a sitemap."""
    cases = {
        "`--update`": (["--sitemap", "--keep-html"], []),
        "`--due`, with a sitemap": (["--sitemap", "--keep-html"], ["--due"]),
        "`--due`, with none, and no HTML kept": ([], ["--due"]),
    }
    heads = ("Requests a night", "Stale pages, mean", "At most", "Seconds a night", "File's growth")
    table((f"{NIGHTS} nights", *heads), ((name, *_run(build, *f)) for name, f in cases.items()))


def _run(build: Build, settings: list[str], flags: list[str]) -> tuple[object, ...]:
    with scratch() as root, nginx(f"root {root};") as server, scratch() as folder:
        began, store = time.time(), folder / "site.crawl"
        site = EditedSite(root, server.origin, began)
        command = ["crawl", f"{server.origin}/", "--store", store, *settings]
        measured(build.linksieve(*command), folder)
        size, stale, seconds = store.stat().st_size, [], 0.0
        server.forget()
        for night in range(1, NIGHTS + 1):
            site.edit(began + (night - 0.5) * _DAY)
            ahead = str(began + night * _DAY - time.time())
            update = build.python("-c", _LATER, ahead, *command, "--update", *flags)
            seconds += measured(update, folder).seconds
            stale.append(site.stale_pages(store))
        requests = sum(1 for _ in server.hits()) // NIGHTS
        growth = f"{store.stat().st_size / size - 1:.0%} of {size / 1e6:.0f} MB"
        return f"{requests:,}", round(sum(stale) / NIGHTS), max(stale), seconds / NIGHTS, growth
