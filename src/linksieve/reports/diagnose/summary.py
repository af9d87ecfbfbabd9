"""The summary of a crawl, as lines of text or as data."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from linksieve.core import urls
from linksieve.core.rules.file_types import DOCUMENT_EXTENSIONS, DOCUMENT_TYPES
from linksieve.core.rules.readable import readable_escapes
from linksieve.core.rules.verdicts import LEARNED
from linksieve.core.store import hosts, items, runs, spider_totals, totals
from linksieve.core.system import shell_word
from linksieve.core.text import counted
from linksieve.nutch.loading import NUTCH_RULES
from linksieve.reports.diagnose.outcome import (
    SHOWN,
    STOPS,
    action_lines,
    outage_lines,
    problem_lines,
    shell_lines,
    why_nowhere,
    why_stopped,
)
from linksieve.reports.diagnose.review import RuleReview, hit_lines, review_rules
from linksieve.reports.diagnose.survey import count_params, count_paths
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.sequences import grouped

LARGE = 200_000  # URLs; the summary of a larger crawl does not go through them all
_SAMPLE = 10_000  # URLs; this gives any share of the crawl to about one percentage point
_RULES_SHOWN = 12
_STATE_WORDS = {
    "fetched": "fetched",
    "redirect": "redirected",
    "not_html": "not HTML",
    "failed": "failed",
    "queued": "still queued",
    "skipped": "skipped",
}
_CHANGES = ("new", "changed", "gone", "failing", "unchanged", "not due")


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
    warnings = [why_nowhere(crawl), *warning_lines(graph, STOPS.keys() - {"done"})]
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


def spider_rule_lines(crawl: StoredCrawl) -> Iterator[str]:
    if not crawl.spider.rules or _is_large(crawl):
        return
    links = crawl.links_by_spider_rule
    items = spider_totals.items_by_rule(crawl.reader)
    for index, label in enumerate(crawl.spider.rules):
        taken, given = counted(links.get(index, 0), "link"), counted(items.get(index, 0), "item")
        yield f"{label}: {taken}, {given}"


def starved_spider_rules(crawl: StoredCrawl) -> Iterator[str]:
    if not (labels := crawl.spider.rules) or _is_large(crawl):
        return
    links = crawl.links_by_spider_rule
    for index in (index for index in range(len(labels)) if index not in links):
        if (taker := spider_totals.rule_that_outranked(crawl.reader, index)) is not None:
            yield f"{labels[index]} got no link: {labels[taker]} comes first and took them"


def notes(crawl: StoredCrawl) -> Iterator[str]:
    for origin in crawl.meta.joined_origins[:SHOWN]:
        yield f"A start URL redirected to {urls.host_of(origin)}, which joined the scope."
    if (more := len(crawl.meta.joined_origins) - SHOWN) > 0:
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

    longest = heapq.nlargest(SHOWN, incomplete(), key=lambda host: host.queued)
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
    params = [(f"?{name}=", count) for name, count in count_params(sample)[:SHOWN]]
    for pattern, count in [*count_paths(sample)[:SHOWN], *params]:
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
