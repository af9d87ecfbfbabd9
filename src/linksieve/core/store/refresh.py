"""Marking what a run has to learn again. Nothing is deleted until the site has answered anew."""

import json
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from linksieve.core.rules.verdicts import WAITING
from linksieve.core.store.expressions import ORIGIN
from linksieve.core.store.totals import COUNTING
from linksieve.core.store.writer import Writer

# The next request is unconditional, since a 304 would bring nothing.
_IN_FULL = "UPDATE visits SET outdated = 1, etag = NULL, last_modified = NULL"
_EXPIRE_ORIGINS = "UPDATE origins SET reason = NULL, detail = NULL, fetched_at = 0"


class FetchedPage(NamedTuple):
    task: int
    url: str
    extras: int


def begin_run(writer: Writer, *, keeps_depth: bool) -> None:
    """Forget what applied only to the last run: its limits, and the hosts that it gave up on."""
    writer.run("DELETE FROM holds")
    index_verdicts(writer)
    held = "FROM totals WHERE state = 'queued' AND reason NOT IN ('', ?)"
    kept = "max-depth" if keeps_depth else ""  # which may be most of a crawl
    sql = f"""UPDATE verdicts INDEXED BY queue SET step = 0, reason = NULL, detail = NULL
              WHERE state = 'queued' AND reason IN (SELECT reason {held})"""
    writer.run(sql, kept)
    if urls := writer.value(f"SELECT sum(urls) {held}", kept):
        writer.add_to_totals({WAITING: urls})
    writer.run(f"DELETE {held}", kept)
    writer.run(f"{_EXPIRE_ORIGINS} WHERE reason != 'address'")


def index_verdicts(writer: Writer) -> None:
    """Needed after an older format. A place is that of `UrlRecord`, with no rank."""
    if writer.value("SELECT 1 FROM totals"):
        return
    writer.run(f"INSERT INTO totals {COUNTING}")
    writer.run(f"""
        UPDATE verdicts SET place = (10 - priority) << 48 | level,
            origin = (SELECT {ORIGIN} FROM tasks WHERE id = task)
        WHERE state = 'queued' AND origin IS NULL""")


def bare_failures(writer: Writer) -> list[int]:
    """The outdated failures that have no links, so that they can simply be queued again."""
    sql = """
        SELECT task FROM visits v CROSS JOIN visited USING (task)
        WHERE outdated AND state = 'failed'
        AND NOT EXISTS (SELECT 1 FROM links WHERE source = v.task)
        AND NOT EXISTS (SELECT 1 FROM items i WHERE i.task = v.task)"""
    return [task for (task,) in writer.rows(sql)]


def begin_update(writer: Writer, *, outdates_all: bool) -> None:
    sql = "UPDATE visits SET outdated = outdated OR ?, change = NULL, ask_again = 0"
    writer.run(sql, outdates_all)
    writer.run(_EXPIRE_ORIGINS)


def outdate(writer: Writer, tasks: Iterable[int]) -> None:
    writer.db.executemany(f"{_IN_FULL} WHERE task = ?", [(task,) for task in tasks])


def outdate_tasks(writer: Writer, tasks: Iterable[int]) -> None:
    """Unlike `outdate`, this leaves the requests conditional."""
    sql = "UPDATE visits SET outdated = 1 WHERE task = ?"
    writer.db.executemany(sql, ((task,) for task in tasks))


def outdate_types(writer: Writer, state: str, media_types: Iterable[str | None]) -> None:
    sql = f"""{_IN_FULL} WHERE state = ?
              AND coalesce(content_type, '') IN (SELECT value FROM json_each(?))"""
    writer.run(sql, state, json.dumps([name or "" for name in media_types]))


def outdate_unanswered(writer: Writer) -> None:
    writer.run("UPDATE visits SET outdated = 1, ask_again = 0 WHERE ask_again")


def outdate_failed(writer: Writer) -> None:
    writer.run("UPDATE visits SET outdated = 1 WHERE state = 'failed' OR stale NOT NULL")


def outdate_cut_by(writer: Writer, limit: str) -> None:
    """The pages that a limit cut short. Its messages name it."""
    cut = "SELECT task FROM problems WHERE source IN ('limit', 'render') AND instr(message, ?)"
    sql = f"{_IN_FULL} WHERE reason = 'limit' AND instr(detail, ?) OR task IN ({cut})"
    writer.run(sql, limit, limit)


def stored_page(writer: Writer, task: int) -> tuple[int, str | None, list[str]] | None:
    """The size, headers and problems of the stored copy, if that is a page."""
    row = writer.row("SELECT size, headers FROM visits WHERE task = ? AND state = 'fetched'", task)
    problems = writer.rows("SELECT message FROM problems WHERE task = ?", task)
    return (row[0], row[1], [message for (message,) in problems]) if row else None


def outdate_refusals(writer: Writer) -> None:
    """What robots.txt and the address guard refused."""
    writer.run(f"{_IN_FULL} WHERE reason IN ('robots', 'address')")
    writer.run("DELETE FROM origins WHERE reason IS NOT NULL")


def outdate_denied(writer: Writer) -> None:
    """What was denied for want of credentials."""
    writer.run("UPDATE visits SET outdated = 1 WHERE status IN (401, 403, 407)")


def expire_absent_robots(writer: Writer) -> None:
    """An empty robots.txt may stand for a 401."""
    writer.run("UPDATE origins SET fetched_at = 0 WHERE length(robots) = 0")


def fetched_pages(writer: Writer) -> Iterator[FetchedPage]:
    sql = "SELECT id, url, extras FROM visits JOIN tasks ON id = task WHERE state = 'fetched'"
    return map(FetchedPage._make, writer.rows(sql))


def shown_outdated(writer: Writer) -> int:
    """How many copies readers see that are still to be fetched again."""
    writer.flush()
    sql = "SELECT count(*) FROM visits CROSS JOIN visited USING (task) WHERE outdated"
    return int(writer.value(sql))


def outdated_tasks(writer: Writer) -> list[int]:
    sql = "SELECT task FROM visits CROSS JOIN visited USING (task) WHERE outdated"
    return [task for (task,) in writer.rows(sql)]


def pages_answered(writer: Writer, origin: str, *, in_update: bool) -> int:
    """How many of an origin's pages are up to date. In an update, only those that it requested."""
    writer.flush()
    sql = """SELECT count(*) FROM tasks CROSS JOIN visits ON task = id
             WHERE url >= ? AND url < ? AND state = 'fetched' AND NOT outdated AND stale IS NULL
             AND (change NOT NULL OR NOT ?)"""
    return int(writer.value(sql, f"{origin}/", f"{origin}0", in_update))


def update_has_answer(writer: Writer) -> bool:
    """In any of its runs."""
    writer.flush()
    return bool(writer.value("SELECT 1 FROM visits WHERE change NOT NULL AND state != 'failed'"))


def count_unanswered(writer: Writer) -> int:
    return int(writer.value("SELECT count(*) FROM visits WHERE ask_again"))


def has_outdated(writer: Writer) -> bool:
    return bool(writer.value("SELECT 1 FROM visits WHERE outdated"))


def mark_stale(writer: Writer, origin: str, failure: str) -> None:
    """The copies of an origin that could not be asked. They stay outdated."""
    writer.flush()
    sql = """UPDATE visits SET stale = ?, stale_since = coalesce(stale_since, ?)
             WHERE outdated AND state NOT IN ('skipped', 'failed')
             AND task IN (SELECT id FROM tasks WHERE url >= ? || '/' AND url < ? || '0')"""
    writer.run(sql, failure, time.time(), origin, origin)


def forget_start_urls(writer: Writer) -> None:
    writer.run("DELETE FROM seeds WHERE sitemap IS NULL")


def forget_notes(writer: Writer, *, of_start_urls: bool) -> None:
    """A seed list's metadata is kept, unless the start URLs are given again."""
    starts = "SELECT task FROM seeds WHERE sitemap IS NULL"
    writer.run(f"DELETE FROM notes WHERE ? OR task NOT IN ({starts})", of_start_urls)
    writer.run("UPDATE notes SET greeted = 0, user_data = NULL")


def outdate_sitemap_entries(writer: Writer) -> None:
    writer.run("UPDATE seeds SET outdated = 1 WHERE sitemap IS NOT NULL")


def forget_outdated_entries(writer: Writer, sitemaps: Iterable[str] | None = None) -> bool:
    """Those of the sitemaps that were read anew, or all. False if there were none."""
    sql = """DELETE FROM seeds WHERE outdated
             AND (? IS NULL OR sitemap IN (SELECT value FROM json_each(?)))"""
    listed = None if sitemaps is None else json.dumps(list(sitemaps))
    return writer.db.execute(sql, [listed, listed]).rowcount > 0


def forget_repeated_entries(writer: Writer) -> None:
    """A sitemap that broke off is read again from its start. The newest row of an entry stays."""
    writer.run("""DELETE FROM seeds WHERE sitemap IS NOT NULL
                  AND id NOT IN (SELECT max(id) FROM seeds GROUP BY task, sitemap)""")


def sitemaps_with_entries(writer: Writer) -> set[str]:
    sql = "SELECT DISTINCT sitemap FROM seeds WHERE sitemap IS NOT NULL"
    return {sitemap for (sitemap,) in writer.rows(sql)}


def forget_entries(writer: Writer, sitemap: str) -> None:
    writer.run("DELETE FROM seeds WHERE sitemap = ?", sitemap)
