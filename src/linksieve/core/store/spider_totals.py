"""What a spider's rules and callbacks came to."""

from linksieve.core.store.expressions import IS_VISITED
from linksieve.core.store.reader import Reader

_RAISED = "(source GLOB 'callback*' OR source = 'spider rules')"


def links_by_rule(reader: Reader) -> dict[int, int]:
    """How many links each link rule took. It costs a scan of every link."""
    sql = """SELECT json_extract(remark, '$.rule') AS rule, count(*) FROM url_links
             WHERE remark NOT NULL AND rule NOT NULL GROUP BY 1"""
    return dict(reader.rows(sql))


def items_by_rule(reader: Reader) -> dict[int, int]:
    sql = """SELECT json_extract(claim, '$.rule'), count(*)
             FROM items JOIN visited USING (task) JOIN verdicts USING (task) GROUP BY 1"""
    return dict(reader.rows(sql))


def rule_that_outranked(reader: Reader, rule: int) -> int | None:
    sql = """SELECT json_extract(remark, '$.rule') FROM links, json_each(remark, '$.outranked')
             WHERE remark NOT NULL AND value = ?"""
    found: int | None = reader.value(sql, rule)
    return found


def callback_error(reader: Reader) -> str | None:
    """The first, unless some callback gave an item and did not raise."""
    sql = f"SELECT message FROM problems i WHERE {_RAISED} AND (task IS NULL OR {IS_VISITED})"
    error: str | None = reader.value(sql)
    # An item with no page is from `start`, unless the spider reads local files.
    sql = f"""
        SELECT 1 FROM items i LEFT JOIN visits USING (task) WHERE iif(
            task, state != 'failed' AND stale IS NULL AND {IS_VISITED},
            NOT EXISTS (SELECT 1 FROM visits))
        AND task NOT IN (SELECT task FROM problems WHERE task NOT NULL AND {_RAISED})"""
    return None if error and reader.value(sql) else error


def count_answers(reader: Reader) -> tuple[int, ...]:
    """How many pages were requested, got a 401 or 403, and failed otherwise but are not gone.

    A page that gave an item does not count as a failure.
    """
    sql = """
        SELECT count(*), total(is_empty AND status IN (401, 403)),
               total(is_empty AND status NOT IN (401, 403, 404, 410))
        FROM (
            SELECT coalesce(status, 0) AS status,
                   state = 'failed' AND task NOT IN (SELECT task FROM items) AS is_empty
            FROM visited CROSS JOIN visits USING (task) WHERE state NOT IN ('redirect', 'skipped')
        )"""
    return tuple(map(int, reader.row(sql)))
