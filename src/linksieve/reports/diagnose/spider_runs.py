"""Whether a spider's run failed, so that its items must not replace those of a good one."""

from linksieve.core.store import totals
from linksieve.reports.diagnose.summary import why_nowhere
from linksieve.reports.graph.stored import StoredCrawl


def why_failed(crawl: StoredCrawl, pipeline_error: str | None = None) -> str | None:
    if not crawl.spider.name:
        return None
    reader = crawl.reader
    has_items = totals.has_items(reader)
    if why_nowhere(crawl):
        return "no start URL was fetched"
    if error := totals.callback_error(reader):
        return f"no callback gave an item without raising an exception: {error}"
    if pipeline_error and not has_items:
        return f"no item got through the pipelines: {pipeline_error}"
    requested, refused, unanswered = totals.count_answers(reader)
    if 2 * refused > requested:
        return f"{refused:,} of {requested:,} pages answered 401 or 403"
    if not has_items and 0 < requested <= 2 * (failed := refused + unanswered):
        return f"there is no item, and {failed:,} of {requested:,} pages failed"
    return None
