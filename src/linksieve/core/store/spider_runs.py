"""What tells a spider's crawl that failed from one that found little."""

from linksieve.core.store.reader import Reader

_RAISED = "(source GLOB 'callback*' OR source = 'spider rules')"


def has_items(reader: Reader) -> bool:
    return bool(reader.value("SELECT 1 FROM items"))


def callback_error(reader: Reader) -> str | None:
    """The first, unless some callback gave an item and did not raise."""
    error: str | None = reader.value(f"SELECT message FROM problems WHERE {_RAISED}")
    # An item with no page is from `start`, unless the spider reads local files.
    sql = f"""
        SELECT 1 FROM items LEFT JOIN visits USING (task)
        WHERE iif(task, state != 'failed', NOT EXISTS (SELECT 1 FROM visits))
        AND task NOT IN (SELECT task FROM problems WHERE task NOT NULL AND {_RAISED})"""
    return None if error and reader.value(sql) else error


def answers(reader: Reader) -> tuple[int, ...]:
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
