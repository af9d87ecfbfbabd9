"""What other rules would have made of a stored crawl. No request is made and nothing is written."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from operator import attrgetter

from linksieve.core import urls
from linksieve.core.frontier.judge import Judge
from linksieve.core.frontier.record import UNJUDGED, UrlRecord
from linksieve.core.rules.actions import ACTION
from linksieve.core.rules.edges import EdgeJudge
from linksieve.core.rules.sieve import Sieve
from linksieve.core.rules.verdicts import LEARNED, WAITING
from linksieve.core.settings.model import Settings
from linksieve.core.store.totals import StoredVerdict, verdicts
from linksieve.core.store.writer import Writer
from linksieve.core.text import counted
from linksieve.extensions.plugins import PLUGIN_NAMES
from linksieve.nutch.loading import NUTCH_RULES, chosen_nutch
from linksieve.reports.graph.stored import StoredCrawl

# With these causes a page is not really lost: it is now known by another URL.
REWRITTEN = _IS_REWRITTEN, _WAY_IS_REWRITTEN = "rewritten to another URL", "its way is rewritten"


@dataclass(frozen=True)
class WhatIf:
    """Pages gained and lost, and edges between the others, each grouped by the rule behind it."""

    gained: dict[str, list[str]]
    lost: dict[str, list[str]]
    edges_gained: dict[str, int]
    edges_lost: dict[str, int]
    # What a replay cannot know.
    caveats: list[str]


@contextmanager
def dry_run(crawl: StoredCrawl, sieve: Sieve, settings: Settings) -> Iterator[Judge]:
    """A judge that has replayed a private copy of the file."""
    with closing(Writer.on_private_copy(crawl.reader)) as copy:
        judge = Judge(copy, sieve, settings, replace(crawl.meta))
        judge.replay(with_copies=crawl.meta.refreshing)
        judge.table.load_all()  # so that every queued task gets its reason
        judge.settle()
        judge.table.load_all()
        yield judge


def rules_over(crawl: StoredCrawl, given: Settings) -> tuple[Settings, Sieve, list[str]]:
    """The settings and sieve that another run would have, and warnings about its Nutch conf."""
    meta = crawl.meta
    settings = given.over(meta.settings)
    # The stored copy, since a path in a crawl file must never lead to code being run.
    nutch, _ = chosen_nutch(given, meta[NUTCH_RULES])
    left_out = [f"the Python filter {name} is left out" for name in nutch.left_out] if nutch else []
    return settings, crawl.sieve_under(settings, nutch), left_out


def what_if(crawl: StoredCrawl, given: Settings) -> WhatIf:
    settings, sieve, left_out = rules_over(crawl, given)
    with crawl.reader.snapshot(), dry_run(crawl, sieve, settings) as judge:
        before = verdicts(crawl.reader)
        edges_gained, edges_lost = _edge_changes(crawl, judge, settings)

    table = judge.table
    was_in = {table.get(task).url for task, old in before.items() if _counts(*old[:2])}
    is_in = {record.url: record for record in table.cached() if _counts(*record.verdict[1:3])}
    new = [record for url, record in is_in.items() if url not in was_in]
    for record in _held_back(new, before, judge, _reasons_that_stand(crawl.settings, settings)):
        del is_in[record.url]
    gained: dict[str, list[str]] = {}
    lost: dict[str, dict[str, None]] = {}
    for url, record in is_in.items():
        if url not in was_in:
            gained.setdefault(_why_gained(record, before, sieve), []).append(url)
    for task, old in before.items():
        record = table.get(task)
        if _counts(old.state, old.reason) and record.url not in is_in:
            lost.setdefault(_why_lost(record, before, judge), {})[record.url] = None
    unfetched = [record for record in is_in.values() if record.verdict is WAITING]
    caveats = _caveats(crawl, judge, unfetched, anything_lost=bool(lost)) + left_out
    lost_urls = {why: list(found) for why, found in lost.items()}
    return WhatIf(gained, lost_urls, edges_gained, edges_lost, caveats)


def _counts(state: str, reason: str | None) -> bool:
    """Whether a crawl that ran to its end would request the URL."""
    return state != "skipped" and reason not in ("max-depth", "max-pages")


def _reasons_that_stand(old: Settings, new: Settings) -> set[str]:
    """The reasons that still apply, of those given just before a request. A replay gives none."""

    def limits(settings: Settings) -> tuple[object, ...]:
        budgets = {r.pattern: r.max_pages for r in settings.url_rules if r.max_pages is not None}
        return settings.max_pages, settings.max_pages_per_host, budgets

    learns = new.learn_rules is not False
    standing = {"max-pages": limits(old) == limits(new), LEARNED: learns, ACTION: True}
    return {reason for reason, stands in standing.items() if stands}


def _held_back(
    new: list[UrlRecord], before: dict[int, StoredVerdict], judge: Judge, standing: set[str]
) -> Iterator[UrlRecord]:
    """Of the URLs that would be gained, those that still would not be requested."""
    waiting = (record for record in new if record.verdict is WAITING)
    for record in sorted(waiting, key=attrgetter("sort_key")):
        reason = old.reason if (old := before.get(record.id)) else None
        ruling = record.ruling_by(judge.sieve)
        is_outranked = reason == LEARNED and ruling.is_asked_for
        is_outranked |= reason == ACTION and ruling.is_forced
        if (reason in standing and not is_outranked) or judge.leases.blocker(record):
            yield record
        else:
            judge.leases.take(record)


def _why_gained(record: UrlRecord, before: dict[int, StoredVerdict], sieve: Sieve) -> str:
    ruling = record.ruling_by(sieve)
    if ruling.rule and ruling.rule.should_scan:
        return f"now admitted by {ruling.label}"
    if old := before.get(record.id):
        return f"no longer stopped by {old.reason}: {old.detail}"
    if record.parent is None or _counts(*before.get(record.parent, ("skipped", None))[:2]):
        return "links are now rewritten to it"
    return "reached through a gained page"


def _why_lost(record: UrlRecord, before: dict[int, StoredVerdict], judge: Judge) -> str:
    """The URL's own refusal, or that of the nearest page on its old path that has one."""
    cut = record
    while cut.verdict is UNJUDGED:
        parent = before[cut.id].parent
        if parent is None or _counts(*judge.table.get(parent).verdict[1:3]):
            return _IS_REWRITTEN if cut is record else _WAY_IS_REWRITTEN
        cut = judge.table.get(parent)
    why = f"{cut.verdict.reason}: {cut.verdict.detail}"
    return why if cut is record else f"the only way there is cut by {why}"


def _edge_changes(
    crawl: StoredCrawl, judge: Judge, settings: Settings
) -> tuple[dict[str, int], dict[str, int]]:
    old, new = crawl.edge_judge, EdgeJudge(settings.url_rules, settings.edge_rules)
    gained, lost = Counter[str](), Counter[str]()
    if old.keeps_all and new.keeps_all:
        return {}, {}
    nodes = (judge.table.node(e) for e in judge.table.cached() if e.verdict.state != "skipped")
    depths = {node.url: node.click_depth for node in nodes}
    for source, target, _, _, _, source_depth, target_depth in crawl.followed_links():
        if source in depths and target in depths:
            then = old.judge(source, target, source_depth, target_depth)
            now = new.judge(source, target, depths[source], depths[target])
            if now.admits and not then.admits:
                gained[f"no longer dropped by {then.detail}"] += 1
            elif then.admits and not now.admits:
                lost[now.detail] += 1
    return dict(gained), dict(lost)


def _caveats(
    crawl: StoredCrawl, judge: Judge, unfetched: list[UrlRecord], *, anything_lost: bool
) -> list[str]:
    caveats = []
    if unfetched:
        caveats.append(
            f"{counted(len(unfetched), 'admitted page was', 'admitted pages were')} never fetched, "
            "so what lies behind them is unknown"
            + (", and they may lead to pages shown as lost" if anything_lost else "")
        )
    origins = {urls.origin_of(record.url) for record in unfetched}
    if unknown := sum(not judge.policy.knows(origin) for origin in origins):
        caveats.append(f"robots.txt is not known for {counted(unknown, 'host')}")
    if crawl.meta[PLUGIN_NAMES] or crawl.spider.name:
        caveats.append("what plugins and spider rules decided is replayed as it was recorded")
    return caveats
