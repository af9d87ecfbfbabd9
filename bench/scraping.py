"""Selectors from one example, judged by each application's own database."""

import json
import random
import sqlite3
import subprocess
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from builds import Build
from generated import generated_site
from harness import ENVIRONMENT, alternating, median_ratio, program, scratch, table, timed
from learning import Application, application

EXAMPLES = 5
ROUNDS = 5

Items = dict[str, dict[str, str | None]]  # by the decoded path of their page


def query(database: Path, sql: str) -> Items:
    """The first column is the page's path."""
    with closing(sqlite3.connect(database)) as db:
        rows = db.execute(sql)
        names = [column[0] for column in rows.description[1:]]
        texts = ([None if each is None else str(each) for each in row] for row in rows)
        return {str(path): dict(zip(names, values, strict=True)) for path, *values in texts}


def products(app: Application) -> Items:
    """A page shows no number where the stock is 0."""
    sql = """SELECT printf('/en-gb/catalogue/%s_%d/', slug, p.id), title,
             printf('£%.2f', price) AS price, upc AS code, nullif(num_in_stock, 0) AS stock
             FROM catalogue_product p JOIN partner_stockrecord ON product_id = p.id
             WHERE is_public"""
    return query(app.folder / "shop.db", sql)


def issues(app: Application) -> Items:
    sql = """SELECT printf('/boss/%s/issues/%d', r.name, "index"), i.name AS title,
             "index" AS number, content AS body, iif(is_closed, 'Closed', 'Open') AS state,
             l.name AS label, u.name AS author
             FROM issue i JOIN repository r ON r.id = i.repo_id JOIN user u ON u.id = poster_id
             JOIN issue_label ON issue_id = i.id JOIN label l ON l.id = label_id"""
    return query(app.folder / "state/gitea.db", sql)


def teas(app: Application) -> Items:
    return query(app.folder / "tea.db", "SELECT '/tea/teas/' || id, * FROM teas")


def posts(app: Application) -> Items:
    sql = """SELECT post_name, post_title, post_date, display_name, t.name
             FROM wp_posts p JOIN wp_users u ON u.ID = post_author
             JOIN wp_term_relationships ON object_id = p.ID
             JOIN wp_term_taxonomy USING (term_taxonomy_id) JOIN wp_terms t USING (term_id)
             WHERE post_type = 'post' AND post_status = 'publish' AND taxonomy = 'category'"""
    found: Items = {}
    for slug, title, moment, author, category in mariadb(app, sql):
        day = datetime.fromisoformat(moment)
        values = {"title": title, "date": f"{day:%B} {day.day}, {day.year}", "author": author}
        found[f"/{day:%Y/%m}/{unquote(slug)}/"] = {**values, "category": category}
    return found


def mariadb(app: Application, sql: str) -> list[list[str]]:
    options = ("--no-defaults", "--default-character-set=utf8mb4", "-NBS", app.folder / "db.sock")
    printed = subprocess.check_output([program("mariadb"), *options, "wp", "-e", sql], text=True)
    return [line.split("\t") for line in printed.splitlines()]


TRUTHS: dict[str, Callable[[Application], Items]] = {
    "oscar": products,
    "gitea": issues,
    "datasette": teas,
    "wordpress": posts,
}


def run(app: Application, *arguments: str, status: int = 0) -> str:
    command = app.build.linksieve(*arguments)
    done = subprocess.run(command, cwd=app.folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(f"{arguments} gave status {done.returncode}:\n{done.stderr}")
    return done.stdout


def scraped(app: Application, store: str, *suggest: str) -> Items:
    (app.folder / "rules.toml").write_text(run(app, "suggest", store, *suggest))
    printed = run(app, "crawl", "--config", "rules.toml", "--store", store, "-O", "-")
    items = map(json.loads, printed.splitlines())
    return {unquote(item.pop("url").removeprefix(app.origin)): item for item in items}


def by_example(app: Application, truth: Items, path: str) -> Items:
    """In a copy of the crawl, so that no example learns from the one before."""
    with (
        closing(sqlite3.connect(app.folder / "site.crawl")) as crawl,
        closing(sqlite3.connect(app.folder / "copy.crawl")) as copy,
    ):
        crawl.backup(copy)
    fields = (f"--field={name}={value}" for name, value in truth[path].items())
    return scraped(app, "copy.crawl", "--on", app.origin + path, *fields)


def share_right(found: Items, truth: Items) -> float:
    """An item that is missing, or that another page gave, counts as wrong in every field."""
    names, paths = next(iter(truth.values())), {*found, *truth}
    both = found.keys() & truth.keys()
    right = sum(found[path].get(name) == truth[path][name] for path in both for name in names)
    return right / (len(paths) * len(names))


def examples_of(truth: Items, count: int) -> list[str]:
    complete = sorted(path for path, item in truth.items() if None not in item.values())
    return random.Random(0).sample(complete, count)


def examples(_options: Namespace, build: Build) -> None:
    """The values that are right, from each of five examples, and after a change of theme."""

    def rows() -> Iterator[Sequence[object]]:
        for name, read in TRUTHS.items():
            with application(name, build) as app:
                app.crawl("--keep-html", "--learn-rules")
                truth = read(app)
                found = [by_example(app, truth, path) for path in examples_of(truth, EXAMPLES)]
                shares = [f"{share_right(items, truth):.1%}" for items in found]
                yield name, len(truth), ", ".join(next(iter(truth.values()))), ", ".join(shares)
                if name == "wordpress":
                    share = share_right(after_change_of_theme(app), found[-1])
                    yield "wordpress, repaired", len(truth), "The same", f"{share:.1%}"

    table(("Application", "Items", "Fields", "Values that are right"), rows())


def after_change_of_theme(app: Application) -> Items:
    theme = "'twentytwentythree' WHERE option_name IN ('template', 'stylesheet')"
    mariadb(app, f"UPDATE wp_options SET option_value = {theme}")
    run(app, "crawl", "--store", "copy.crawl", "--update", status=1)
    return scraped(app, "copy.crawl")


def sampling(_options: Namespace, build: Build) -> None:
    """The time that `suggest` takes for a field, on a small crawl and on a large one."""
    commands = {}
    with scratch() as folder:
        for pages in (1000, 100_000):
            with generated_site(pages) as (_, start):
                store = f"{pages}.crawl"
                timed(build.linksieve("crawl", start, "--keep-html", "--store", store), folder)
            field = f"--field=title=Page {start.rpartition('/')[2]}"
            commands[f"{pages:,}"] = build.linksieve("suggest", store, "--on", start, field)
        timings = alternating(commands, lambda name: timed(commands[name], folder), ROUNDS)
    rows = (
        (name, min(each.wall for each in taken), median_ratio(taken, timings["1,000"]))
        for name, taken in timings.items()
    )
    table(("Pages", "Seconds", "Against 1,000 pages"), rows)
