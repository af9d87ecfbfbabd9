"""How a crawl went, as lines of text."""

import heapq
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from linksieve.core import urls
from linksieve.core.rules.actions import MAY_HAVE_ACTED, NOT_SENT
from linksieve.core.rules.file_types import DOCUMENT_EXTENSIONS, DOCUMENT_TYPES
from linksieve.core.rules.readable import readable_escapes
from linksieve.core.rules.verdicts import LEARNED
from linksieve.core.store import hosts, items, runs, totals
from linksieve.core.system import shell_word
from linksieve.core.text import counted, moment
from linksieve.nutch.loading import NUTCH_RULES
from linksieve.reports.diagnose.review import RuleReview, hit_lines, review_rules
from linksieve.reports.diagnose.survey import count_params, count_paths
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.history import why_unpublished
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.sequences import grouped

LARGE = 200_000  # URLs; the summary of a larger crawl does not go through them all
_SAMPLE = 10_000  # URLs; this gives any share of the crawl to about one percentage point
_SHOWN, _RULES_SHOWN = 5, 12  # rows of any one list
_STATE_WORDS = {
    "fetched": "fetched",
    "redirect": "redirected",
    "not_html": "not HTML",
    "failed": "failed",
    "queued": "still queued",
    "skipped": "skipped",
}
_CHANGES = ("new", "changed", "gone", "failing", "unchanged", "not due")
_STOPS = {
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


def why_stopped(crawl: StoredCrawl, *, is_kept: bool = True) -> str:
    """If the crawl file is kept, a second sentence says how to continue."""
    meta = crawl.meta
    words = _STOPS[meta.stop_reason]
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
    for origin in meta.shut_out_by[:_SHOWN]:
        yield (
            f"{origin} denied most requests, as a firewall or an expired login would. "
            "Those pages are not treated as gone."
        )
    if stale := totals.stale_pages(crawl.reader):
        yield (
            f"{counted(stale, 'page is', 'pages are')} stale: there was no answer, "
            "so the last good copy is kept."
        )
    if meta.unanswered:
        yield (
            f"{counted(meta.unanswered, 'URL')} got no answer, perhaps in an outage. "
            "Run the same command to try again."
        )
    pauses = [(until, host) for host, until in meta.retry_after.items() if until > time.time()]
    for until, host in sorted(pauses)[:_SHOWN] if not meta.finished else ():
        yield f"{host} sent Retry-After: come back after {moment(until)}."


def summary_lines(graph: Graph, *, store: str | None, effort: str = "") -> Iterator[str]:
    """`store` is how commands should name the crawl file; None leaves the commands out."""
    crawl = graph.stored
    counts, meta = crawl.counts(), crawl.meta
    nowhere = why_nowhere(crawl)
    if nowhere:
        yield nowhere
    states = [f"{counts[s]:,} {w}" for s, w in _STATE_WORDS.items() if counts[s] or s == "fetched"]
    yield ", ".join(states) + (f" ({effort})" if effort else "")
    yield why_stopped(crawl, is_kept=store is not None)
    yield from outage_lines(crawl)
    yield from _section("Since the last crawl", _changes(crawl))
    for state in ("failed", "queued", "skipped"):
        if counts[state]:
            yield from _section(_STATE_WORDS[state].capitalize(), _reasons(crawl, state))
    if crawl.settings.max_pages_per_host is not None:
        yield from _section("Hosts", _hosts(crawl, store))
    yield from _section("Fields", _fill_rates(crawl))
    yield from _section("Actions", action_lines(graph))
    yield from _section("Problems", problem_lines(graph))
    if not nowhere and meta.stop_reason != "interrupted":
        review = RuleReview([], []) if _is_large(crawl) else review_rules(crawl)
        yield from _section("Rules", hit_lines(review, most=15))
        yield from _section("Spider rules", spider_rule_lines(crawl))
        yield from _section("Where the crawl went", _patterns(crawl))
        yield from _section("Warnings", [*review.warnings, *starved_spider_rules(crawl)])
    if learned := list(_learned_rules(crawl, store)):
        yield from _section("Learned rules", learned)
    elif counts["queued"] and not crawl.settings.learn_rules:
        yield from _section("Trap", _trap(crawl, store))
    yield from _section("Notes", notes(crawl))
    if store and meta.start_urls:
        yield from _section("Next", _commands(crawl, shell_word(store), counts))


def summary_data(graph: Graph) -> dict[str, Any]:
    """The last run, with the number of URLs in each state and the warnings."""
    crawl = graph.stored
    run, counts = runs.last(crawl.reader), crawl.counts()
    warnings = [why_nowhere(crawl), *warning_lines(graph, _STOPS.keys() - {"done"})]
    return {
        **(run._asdict() if run else {}),
        "states": {state: counts[state] for state in _STATE_WORDS},
        "warnings": list(filter(None, warnings)),
    }


def warning_lines(
    graph: Graph, stops: Collection[str | None], *, is_kept: bool = True
) -> Iterator[str]:
    """What is said even where no summary is printed. `stops` are the reasons worth a warning."""
    crawl = graph.stored
    yield from (*action_lines(graph), *problem_lines(graph), *starved_spider_rules(crawl))
    if crawl.meta.stop_reason in stops:
        yield why_stopped(crawl, is_kept=is_kept)
    yield from (*outage_lines(crawl), *shell_lines(crawl, if_alone=True))


def action_lines(graph: Graph) -> Iterator[str]:
    """The requests that may have changed something, and the scripts' requests that were blocked."""
    for url, source, message in graph.problems:
        if source == MAY_HAVE_ACTED:
            yield f"{url} may have acted: {message}. Similar URLs were not requested."
    yield from _commonest((each for each in graph.problems if each[1] == NOT_SENT), 4 * _SHOWN)


def problem_lines(graph: Graph) -> Iterator[str]:
    others = (each for each in graph.problems if each[1] not in (MAY_HAVE_ACTED, NOT_SENT))
    return _commonest(others, _SHOWN)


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


def spider_rule_lines(crawl: StoredCrawl) -> Iterator[str]:
    if not crawl.spider.rules or _is_large(crawl):
        return
    links = crawl.links_by_spider_rule
    items = totals.items_by_rule(crawl.reader)
    for index, label in enumerate(crawl.spider.rules):
        taken, given = counted(links.get(index, 0), "link"), counted(items.get(index, 0), "item")
        yield f"{label}: {taken}, {given}"


def starved_spider_rules(crawl: StoredCrawl) -> Iterator[str]:
    if not (labels := crawl.spider.rules) or _is_large(crawl):
        return
    links = crawl.links_by_spider_rule
    for index in (index for index in range(len(labels)) if index not in links):
        if (taker := totals.rule_that_outranked(crawl.reader, index)) is not None:
            yield f"{labels[index]} got no link: {labels[taker]} comes first and took them"


def notes(crawl: StoredCrawl) -> Iterator[str]:
    for origin in crawl.meta.joined_origins[:_SHOWN]:
        yield f"A start URL redirected to {urls.host_of(origin)}, which joined the scope."
    if (more := len(crawl.meta.joined_origins) - _SHOWN) > 0:
        yield f"So did {counted(more, 'other host')}."
    if crawl.meta[NUTCH_RULES] and crawl.settings.allowed_domains is None:
        yield (
            "The crawl stays on the start URLs' sites. "
            "To leave that to the Nutch filters, use --allowed-domains '*'."
        )
    yield from shell_lines(crawl)
    if not (crawl.settings.documents or crawl.spider.name) and (left := _documents_left(crawl)):
        yield (
            f"{counted(left, 'document was', 'documents were')} skipped (PDF, DOCX, text or "
            "Markdown). To read them, use --documents --keep-html."
        )
    if _is_large(crawl):
        yield f"Over {LARGE:,} URLs, the summary does not count rule hits; use check --against."


def _documents_left(crawl: StoredCrawl) -> int:
    """Those that the setting would read, going by their extension or their type."""
    with_documents = crawl.settings.model_copy(update={"documents": True})
    extensions = set(DOCUMENT_EXTENSIONS) - set(with_documents.skipped_extensions)
    names = {*(f".{name}" for name in extensions), *DOCUMENT_TYPES}
    left = (each for s in ("skipped", "not_html") for each in totals.reasons(crawl.reader, s))
    by_kind = (each for each in left if each.reason in ("extension", "content-type"))
    return sum(each.urls for each in by_kind if not names.isdisjoint(each.detail.split()))


def shell_lines(crawl: StoredCrawl, *, if_alone: bool = False) -> Iterator[str]:
    """With `if_alone`, say nothing if the crawl has any page with content."""
    if if_alone and totals.has_page_with_content(crawl.reader):
        return
    if not crawl.settings.render and (shell := totals.a_script_shell(crawl.reader)):
        is_scrapy = crawl.spider.is_scrapy
        advice = "Scrapy runs no scripts." if is_scrapy else "To see its content, use --render."
        yield f"{shell} is an empty shell that a script fills. {advice}"


def _fill_rates(crawl: StoredCrawl) -> Iterator[str]:
    if crawl.settings.extracts:
        from linksieve.extensions.extract.rules import FieldRules  # selectors are slow to import

        for result in FieldRules(crawl.settings, crawl.sieve).yields(items.by_page(crawl.reader)):
            yield from result.lines()
        if repeats := items.count_repeats(crawl.reader):
            yield f"Left out by extract_key: {counted(repeats, 'repeated item')}"


def _section(heading: str, lines: Iterable[str]) -> Iterator[str]:
    if body := [f"  {line}" for line in lines]:
        yield from ("", heading, *body)


def _reasons(crawl: StoredCrawl, state: str) -> Iterator[str]:
    by_reason = grouped(totals.reasons(crawl.reader, state), lambda each: each.reason)
    for reason, details in by_reason.items():
        total = sum(each.urls for each in details)
        if reason == LEARNED and state == "skipped":
            yield f"{total:>8,}  {reason}: by the learned rules below"
            continue
        if len(details) == 1:
            yield f"{total:>8,}  {reason}: {details[0].detail}"
            continue
        yield f"{total:>8,}  {reason}"
        yield from (f"{each.urls:>14,}  {each.detail}" for each in details[:3])
        if rest := sum(each.urls for each in details[3:]):
            yield f"{rest:>14,}  others"


def _hosts(crawl: StoredCrawl, store: str | None) -> Iterator[str]:
    tally: Counter[bool] = Counter()

    def incomplete() -> Iterator[hosts.Host]:
        for host in hosts.hosts(crawl.reader):
            tally[host.complete] += 1
            if not host.complete:
                yield host

    longest = heapq.nlargest(_SHOWN, incomplete(), key=lambda host: host.queued)
    yield f"{tally[True]:,} of {counted(tally.total(), 'host is', 'hosts are')} complete."
    for host in longest:
        yield f"{host.queued:>8,}  queued at {host.host}, after {host.fetched:,} fetched"
    if store and tally.total() > len(longest):
        yield f"To list them all: linksieve export {shell_word(store)} hosts"


def _changes(crawl: StoredCrawl) -> Iterator[str]:
    run = runs.last(crawl.reader)
    if not (run and run.is_published and run.kind in runs.UPDATES):
        return
    changes = runs.changes_since(crawl.reader, run.base or 0)
    if counts := [f"{changes[kind]:,} {kind}" for kind in _CHANGES if changes.get(kind)]:
        yield ", ".join(counts)
    if changes.get("template"):
        yield "The template was edited."


def _is_large(crawl: StoredCrawl) -> bool:
    return crawl.counts().total() > LARGE


def _patterns(crawl: StoredCrawl) -> Iterator[str]:
    counts = crawl.counts()
    size = counts.total() - counts["skipped"]
    step = (counts.total() if _is_large(crawl) else size) // _SAMPLE or 1
    sample = totals.sample_of_nodes(crawl.reader, step)
    scale, about = size / max(1, len(sample)), "~" if step > 1 else ""
    params = [(f"?{name}=", count) for name, count in count_params(sample)[:_SHOWN]]
    for pattern, count in [*count_paths(sample)[:_SHOWN], *params]:
        yield f"{f'{about}{round(count * scale):,}':>8}  {readable_escapes(pattern)}"


def _trap(crawl: StoredCrawl, store: str | None) -> Iterator[str]:
    from linksieve.extensions.learn.traps import signs_of_trap

    if signs_of_trap(crawl.reader).is_trap:
        from linksieve.extensions.learn.warning import warning_lines

        yield from warning_lines(crawl.reader, store)


def _learned_rules(crawl: StoredCrawl, store: str | None) -> Iterator[str]:
    rules = [each for each in totals.reasons(crawl.reader, "skipped") if each.reason == LEARNED]
    for each in rules[:_RULES_SHOWN]:
        yield f"{each.urls:>8,}  {readable_escapes(each.detail or '')}"
    if rest := rules[_RULES_SHOWN:]:
        yield f"{sum(each.urls for each in rest):>8,}  by {counted(len(rest), 'other rule')}"
    if rules:
        again = "run the same command with --no-learn-rules" if store else "use learn_rules=False"
        yield f"These seem to be a trap, and were left out. To crawl them, {again}."


def _commands(crawl: StoredCrawl, store: str, counts: Counter[str]) -> Iterator[str]:
    example = totals.a_url_to_explain(crawl.reader) or crawl.meta.start_urls[0]
    yield f"linksieve explain {store} {shell_word(example) if len(example) < 200 else 'URL'}"
    if (run := runs.last(crawl.reader)) and run.is_published and run.kind in runs.UPDATES:
        yield f"linksieve diff {store}"
    if counts["fetched"]:
        yield f"linksieve audit {store} --html report.html"
    if counts["fetched"] and not (crawl.settings.audit or crawl.spider.name):
        yield "the same command with --audit gathers all that the audit can check, links too"
    if counts["failed"]:
        yield "the same command with --retry-failed requests what failed again"
