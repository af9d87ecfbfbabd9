"""Every command that works on a whole crawl, at a usual size and at ten times that."""

import shlex
import time
from argparse import Namespace

from builds import Build
from harness import Usage, measured, nginx, scratch, table
from nights import EditedSite

USUAL = 1000  # pages
SPIDER = """
from linksieve import CrawlSpider, Rule

class Titles(CrawlSpider):
    name, start_urls, rules = "titles", [{start!r}], [Rule(callback="title", follow=True)]

    def title(self, response):
        yield {{"title": response.css("title::text").get()}}
"""
BEFORE_THE_EDITS = (
    "crawl {start} --store old.crawl",
    "crawl {start} --store a.crawl --audit --keep-html",
    "runspider titles.py -O titles.csv",
    "audit a.crawl --html report.html",
    "explain a.crawl /p900.html",
    "check --against a.crawl --exclude /p9",
    "suggest a.crawl",
    "suggest a.crawl --on /p900.html --field 'title=Page 900 edition 0'",
    "crawl --store a.crawl --extract title=title -O items.csv",
    "export a.crawl pages -o pages.csv",
    "export a.crawl graph -o site.graphml",
    "export a.crawl markdown -o corpus",
    "search a.crawl page",
)
AFTER_THE_EDITS = (
    "crawl --store a.crawl --update",
    "crawl --store a.crawl --update --due",
    "diff a.crawl --since 1",
    "history a.crawl /p900.html",
    "export a.crawl changes --since 1",
    "search a.crawl revised",
    "migration old.crawl a.crawl --nginx redirects.conf",
)


def usages(build: Build, pages: int) -> dict[str, Usage]:
    with scratch() as folder, scratch() as root, nginx(f"root {root};") as server:
        site, start = EditedSite(root, server.origin, time.time(), pages), f"{server.origin}/"
        (folder / "titles.py").write_text(SPIDER.format(start=start))

        def usage(command: str) -> Usage:
            return measured(build.linksieve(*shlex.split(command.format(start=start))), folder)

        found = {command: usage(command) for command in BEFORE_THE_EDITS}
        site.edit(time.time())
        return found | {command: usage(command) for command in AFTER_THE_EDITS}


def tenfold(_options: Namespace, build: Build) -> None:
    """Each command's time and memory for 1,000 pages and for 10,000."""
    few, many = usages(build, USUAL), usages(build, 10 * USUAL)
    rows = (
        (
            f"`{command.format(start='URL')}`",
            *(few[command].seconds, usage.seconds),
            *(round(few[command].megabytes), round(usage.megabytes)),
        )
        for command, usage in many.items()
    )
    table(("Command", "Seconds", "At ten times", "MB", "At ten times"), rows)
