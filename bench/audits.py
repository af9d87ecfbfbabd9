"""The audit and `diff` on large crawl files, which are copies of one small real crawl."""

import shutil
import sqlite3
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from builds import Build
from generated import generated_site
from harness import measured, scratch, table, timed

CRAWLED = 1000
# What differs in each copy of a row. Every copied page is deep, and has a text of its own.
COPIED = {
    "tasks": {"id": "id + {shift}", "url": "url || '/a-longer-path-as-on-real-sites-{shift}'"},
    "verdicts": {
        **{name: name + " + {shift}" for name in ("task", "node", "parent")},
        "depth": "depth + 5",
    },
    "visits": {
        "task": "task + {shift}",
        "title": "title || ' of part {shift} of the generated site'",
        "content_hash": "hex(randomblob(16))",
        "text_signature": "randomblob(128)",
    },
    "links": {name: name + " + {shift}" for name in ("source", "target")},
    "seeds": {"id": "NULL", "task": "task + {shift}", "sitemap": "'/sitemap.xml'"},
}


def enlarged(small: Path, pages: int) -> Path:
    path = shutil.copy(small, small.with_name(f"{pages}.crawl"))
    with closing(sqlite3.connect(path)) as db, db:
        for name, changes in COPIED.items():
            db.execute(f"CREATE TEMP TABLE original_{name} AS SELECT * FROM {name}")
            columns = [column for _, column, *_ in db.execute(f"PRAGMA table_info({name})")]
            values = ", ".join(changes.get(column, column) for column in columns)
            for shift in range(CRAWLED, pages, CRAWLED):
                select = f"SELECT {values.format(shift=shift)} FROM original_{name}"
                db.execute(f"INSERT INTO {name} {select}")
    return path


def diff_seconds(build: Build, old: Path) -> float:
    """A tenth of the pages have a new title, and a tenth have broken."""
    new = shutil.copy(old, old.with_suffix(".new"))
    with closing(sqlite3.connect(new)) as db, db:
        db.execute("UPDATE visits SET title = 'New' WHERE task % 10 = 1")
        db.execute("UPDATE visits SET state = 'failed', status = 404 WHERE task % 10 = 0")
        db.execute("UPDATE verdicts SET state = 'failed' WHERE task % 10 = 0")
    return min(timed(build.linksieve("diff", old, new), old.parent).cpu for _ in range(3))


def audit(options: Namespace, build: Build) -> None:
    """The audit's memory on a large site, and how the time of `diff` grows."""
    with scratch() as folder:
        small = folder / "small.crawl"
        with generated_site(CRAWLED) as (_, start):
            timed(build.linksieve("crawl", start, "--audit", "--store", small, "-q"), folder)
        few, many = (diff_seconds(build, enlarged(small, pages)) for pages in (10**4, 10**5))
        command = build.linksieve("audit", enlarged(small, options.pages))
        seconds, megabytes = measured(command, folder)
    rows = [
        (f"`audit` of {options.pages:,} pages, peak MB", round(megabytes)),
        ("Its seconds", round(seconds)),
        ("`diff` of 10,000 pages, CPU seconds", few),
        ("`diff` of 100,000 pages, CPU seconds", many),
    ]
    table(("Measure", "Value"), rows)
