"""The pages that a draft has lost, of those in `pages_before`."""

from typing import NamedTuple

from linksieve.core.store.reader import Reader

UNLINKED = "unlinked"
FEWEST_LOST = 10  # pages or values that hold an update back; a small site may well halve

_BEFORE = """pages_before p LEFT JOIN verdicts own ON own.task = p.task
             LEFT JOIN pages u ON u.id = own.node"""
_IS_UNLINKED = "(u.id IS NULL OR (is_unreached AND {counts_unreached}))"
_GONE = f"FROM {_BEFORE} WHERE is_page AND (u.state IS NOT 'fetched' OR {_IS_UNLINKED})"


class Loss(NamedTuple):
    pages: int
    cause: str  # unlinked, or the state that they have now
    example: str  # a URL


class Standing(NamedTuple):
    url: str
    state: str
    detail: str | None
    title: str | None
    location: str | None


def count_before(draft: Reader) -> int:
    return int(draft.value("SELECT total(is_page) FROM pages_before"))


def gone(draft: Reader, *, counts_unreached: bool) -> list[Loss]:
    """By their cause. `counts_unreached`: also the pages that stay only for want of an answer."""
    sql = f"""SELECT count(*), iif({_IS_UNLINKED}, '{UNLINKED}', u.state) AS cause,
                     (SELECT url FROM tasks WHERE id = p.task), min(p.level)
              {_GONE} GROUP BY cause, u.reason, u.status"""
    return [Loss(*row[:3]) for row in draft.rows(sql.format(counts_unreached=counts_unreached))]


def count_moved(draft: Reader, *, counts_unreached: bool) -> int:
    """How many of the pages that are gone have their text at a new URL."""
    sql = f"""SELECT total(min(went, came)) FROM (
                  SELECT p.text_hash, count(*) AS went {_GONE} GROUP BY 1
              ) JOIN (
                  SELECT text_hash, count(*) AS came FROM pages WHERE state = 'fetched'
                  AND id NOT IN (SELECT task FROM pages_before WHERE is_page) GROUP BY 1
              ) USING (text_hash)"""
    return int(draft.value(sql.format(counts_unreached=counts_unreached)))


def made_alike(draft: Reader, fewest: int) -> list[Loss]:
    """Pages that differed and now have one text, or one title and under half of their blocks."""
    sql = f"""SELECT count(*), u.state, u.url, min(p.level) FROM {_BEFORE}
              WHERE is_page AND u.state = 'fetched' AND NOT is_unreached
              AND u.text_hash != p.text_hash
              GROUP BY iif(2 * length(text_blocks) < p.blocks, 'title ' || title, u.text_hash)
              HAVING count(DISTINCT p.text_hash) >= ?"""
    return [Loss(*row[:3]) for row in draft.rows(sql, fewest)]


def cut_off_at(draft: Reader, url: str) -> str | None:
    """The page that used to lead to this one. None for the entry of a sitemap."""
    sql = """SELECT led.url FROM tasks t JOIN pages_before p ON p.task = t.id
             JOIN tasks led ON led.id = p.parent WHERE t.url = ?"""
    return draft.value(sql, url) or None


def standing_of(draft: Reader, url: str) -> Standing | None:
    sql = """SELECT url, state, detail, coalesce(h1, title), (
                 SELECT t.url FROM links JOIN tasks t ON t.id = target
                 WHERE source = pages.id AND kind = 'redirect'
             ) FROM pages WHERE url = ?"""
    return Standing._make(row) if (row := draft.row(sql, url)) else None
