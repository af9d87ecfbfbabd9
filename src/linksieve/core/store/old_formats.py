"""The history of a file of format 1 or 2, which knew only what its last update had changed."""

import sqlite3

_HAS_PREVIOUS = "EXISTS (SELECT 1 FROM previous_pages)"
_FACTS = "title, description, language, robots, canonical_url, fetched_at, content_hash"


def add_runs(db: sqlite3.Connection) -> None:
    """A crawl and its last update are two runs, if the file has the pages from before that."""
    (has_previous,) = db.execute(f"SELECT {_HAS_PREVIOUS}").fetchone()
    is_updated = has_previous or db.execute("SELECT 1 FROM visits WHERE change NOT NULL").fetchone()
    last = 1 + has_previous
    if has_previous:
        db.execute("""INSERT INTO runs (number, kind, outcome, is_published, pages)
                      SELECT 1, 'crawl', 'done', 1, count(*) FROM previous_pages""")
    sql = """INSERT INTO runs (number, kind, outcome, is_published, base, pages) VALUES (?, ?,
             (SELECT json_extract(value, '$') FROM meta WHERE key = 'stop_reason'), 1, ?,
             coalesce((SELECT sum(urls) FROM totals WHERE state = 'fetched'),
                      (SELECT count(*) FROM verdicts WHERE state = 'fetched' AND node = task)))"""
    db.execute(sql, (last, "update" if is_updated else "crawl", has_previous or None))
    if is_updated:
        db.execute(f"""
            INSERT OR IGNORE INTO changes (run, task, change)
            SELECT {last}, id, 'gone' FROM previous_pages LEFT JOIN verdicts ON task = id
            WHERE state IS NOT 'fetched'
            UNION ALL SELECT {last}, task, change FROM visits JOIN visited USING (task)
            WHERE change NOT NULL AND change != 'unchanged' AND node = task
            UNION ALL SELECT {last}, task, 'gone' FROM visits WHERE outdated AND state != 'skipped'
            AND NOT {has_previous} AND task NOT IN (SELECT task FROM verdicts)""")


def undo_update(db: sqlite3.Connection) -> None:
    """As far as format 2 kept the earlier pages: their HTML and some facts, and not their links."""
    if not db.execute(f"SELECT {_HAS_PREVIOUS}").fetchone()[0]:
        return
    replaced = """SELECT id FROM previous_pages p LEFT JOIN visits v ON task = id
                  WHERE v.content_hash IS NOT p.content_hash"""
    for sql in (
        """DELETE FROM verdicts WHERE node NOT IN (SELECT id FROM previous_pages)
           AND node IN (SELECT task FROM visits WHERE state = 'fetched' OR change = 'new')""",
        """INSERT OR REPLACE INTO verdicts (task, node, step, state, hops, priority)
           SELECT id, id, 0, 'fetched', 0, 5 FROM previous_pages LEFT JOIN verdicts ON task = id
           WHERE state IS NOT 'fetched' OR node != id""",
        f"DELETE FROM bodies WHERE task IN ({replaced})",
        "INSERT OR REPLACE INTO bodies SELECT id, html FROM previous_pages WHERE html NOT NULL",
        f"""INSERT OR REPLACE INTO visits (task, state, status, h1, {_FACTS})
            SELECT id, 'fetched', 200, (SELECT h1 FROM visits WHERE task = id), {_FACTS}
            FROM previous_pages WHERE id IN ({replaced})""",
    ):
        db.execute(sql)
