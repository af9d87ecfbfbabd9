"""Why a run stopped or failed, and what went wrong in it, in sentences."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator

from linksieve.core.rules.actions import MAY_HAVE_ACTED, NOT_SENT
from linksieve.core.store import items, spider_totals, totals
from linksieve.core.text import counted, moment
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.history import why_unpublished
from linksieve.reports.graph.stored import StoredCrawl

SHOWN = 5  # rows of any one list
STOPS = {
    None: "It is still running, or was killed. Run the same command to resume.",
    "done": "Nothing is left to crawl.",
    "max-pages": "Stopped at max_pages. Run again with a higher limit to resume.",
    "max-depth": "Stopped at max_depth. Run again with a higher limit to resume.",
    "time-limit": "Stopped at time_limit. Run the same command to resume.",
    "blocked": "Stopped: some hosts cannot be crawled now. Run the same command to try them again.",
    "stopped": "Stopped by your code ({detail}). Run the same command to resume.",
    "interrupted": "Interrupted. Run the same command to resume.",
    "login": "Stopped: the site asks for a login. Log in again, renew {credentials} and resume; "
    "or use --exclude for pages that this account may not see.",
}


def why_nowhere(crawl: StoredCrawl) -> str | None:
    """If no start URL could be fetched, the reason."""
    got = {"fetched", "not_html"} if crawl.spider.name else {"fetched"}
    if totals.has_start_in(crawl.reader, got):
        return None
    if end := totals.first_dead_end(crawl.reader):
        url, reason, detail = end
        is_json = reason == "content-type" and "json" in (detail or "")
        hint = ". To read JSON, give a field such as --extract name=json:name" * is_json
        return f"No start URL could be fetched: {url}: {detail} ({reason}){hint}"
    if not crawl.meta.start_urls:
        has_items = any(items.shown(crawl.reader))  # of local files, say
        return None if has_items else "The spider made no request for an http or https URL."
    return f"No start URL was fetched before the run ended: {crawl.meta.start_urls[0]}"


def why_failed(crawl: StoredCrawl, pipeline_error: str | None = None) -> str | None:
    """Why a spider's run failed, so that its items must not replace those of a good one."""
    if not crawl.spider.name:
        return None
    reader = crawl.reader
    has_items = totals.has_items(reader)
    if why_nowhere(crawl):
        return "no start URL was fetched"
    if error := spider_totals.callback_error(reader):
        return f"no callback gave an item without raising an exception: {error}"
    if pipeline_error and not has_items:
        return f"no item got through the pipelines: {pipeline_error}"
    requested, refused, unanswered = spider_totals.count_answers(reader)
    if 2 * refused > requested:
        return f"{refused:,} of {requested:,} pages answered 401 or 403"
    if not has_items and 0 < requested <= 2 * (failed := refused + unanswered):
        return f"there is no item, and {failed:,} of {requested:,} pages failed"
    return None


def why_stopped(crawl: StoredCrawl, *, is_kept: bool = True) -> str:
    """If the crawl file is kept, a second sentence says how to continue."""
    meta = crawl.meta
    words = STOPS[meta.stop_reason]
    if meta.stop_reason == "max-pages" and _has_only_hosts_at_limit(crawl):
        words = words.replace("max_pages", "max_pages_per_host")
    if crawl.spider.is_scrapy:  # the requests that a limit refused were not stored
        words = words.replace("limit to resume", "limit and --update, which crawls from the start")
    if not is_kept:
        words = words[: words.index(".") + 1]
    if meta.stop_reason == "done" and meta.unanswered:
        return "The queue is empty."
    return words.format(detail=meta.stop_detail, credentials=" and ".join(meta.credentials))


def _has_only_hosts_at_limit(crawl: StoredCrawl) -> bool:
    waiting = totals.reasons(crawl.reader, "queued")
    limits = {each.detail.split()[0] for each in waiting if each.reason == "max-pages"}
    return limits == {"max_pages_per_host"}


def outage_lines(crawl: StoredCrawl) -> Iterator[str]:
    """The temporary failures, so that nobody mistakes them for the state of the site."""
    meta = crawl.meta
    if unpublished := why_unpublished(crawl.reader):
        yield unpublished
    if meta.reached_nothing:
        yield "The update reached no page, so the stored pages are as they were."
    for origin in meta.shut_out_by[:SHOWN]:
        yield (
            f"{origin} denied most requests, as a firewall or an expired login would. "
            "Those pages are not treated as gone."
        )
    if stale := totals.stale_pages(crawl.reader):
        yield (
            f"{counted(stale, 'page is', 'pages are')} stale: the request failed, "
            "so the last good copy is kept."
        )
    if meta.unanswered:
        yield (
            f"{counted(meta.unanswered, 'URL')} got no answer or a server error, as in an outage. "
            "Run the same command to try again."
        )
    pauses = [(until, host) for host, until in meta.retry_after.items() if until > time.time()]
    for until, host in sorted(pauses)[:SHOWN] if not meta.finished else ():
        yield f"{host} sent Retry-After: come back after {moment(until)}."


def action_lines(graph: Graph) -> Iterator[str]:
    """The requests that may have changed something, and the scripts' requests that were blocked."""
    for url, source, message in graph.problems:
        if source == MAY_HAVE_ACTED:
            yield f"{url} may have acted: {message}. Similar URLs were not requested."
    yield from _commonest((each for each in graph.problems if each[1] == NOT_SENT), 4 * SHOWN)


def problem_lines(graph: Graph) -> Iterator[str]:
    others = (each for each in graph.problems if each[1] not in (MAY_HAVE_ACTED, NOT_SENT))
    return _commonest(others, SHOWN)


def _commonest(problems: Iterable[tuple[str, str, str]], shown: int) -> Iterator[str]:
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for url, source, message in problems:
        counts[source, message] += 1
        examples.setdefault((source, message), url)
    for (source, message), count in counts.most_common(shown):
        others = f" and {counted(count - 1, 'other')}" if count > 1 else ""
        yield f"{source}: {message}, at {examples[source, message]}{others}"
    if rest := sum(count for _, count in counts.most_common()[shown:]):
        yield f"and {rest:,} more, in graph.problems and the file's problems table"


def shell_lines(crawl: StoredCrawl, *, if_alone: bool = False) -> Iterator[str]:
    """With `if_alone`, say nothing if the crawl has any page with content."""
    if if_alone and totals.has_page_with_content(crawl.reader):
        return
    if not crawl.settings.render and (shell := totals.a_script_shell(crawl.reader)):
        is_scrapy = crawl.spider.is_scrapy
        advice = "Scrapy runs no scripts." if is_scrapy else "To see its content, use --render."
        yield f"{shell} is an empty shell that a script fills. {advice}"
