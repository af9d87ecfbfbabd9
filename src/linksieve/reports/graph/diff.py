"""What changed between two crawls, as a visitor or a search engine would see it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from linksieve.core import urls
from linksieve.core.rules.robots import parse_robots
from linksieve.core.rules.walls import wall_of_status
from linksieve.core.store import diff as queries
from linksieve.core.store.diff import PageVersion
from linksieve.reports.graph.stored import StoredCrawl

if TYPE_CHECKING:  # it brings the HTML parser, which is slow to import
    from linksieve.extensions.comparison.comparison import Comparison, PageChange

ChangeKind = Literal[
    "template", "added", "removed", "blocked", "changed", "broken", "mended", "findings"
]


@dataclass(frozen=True)
class ChangedFinding:
    """A finding that only one of two crawls has. `url` is the page or target that it is about."""

    kind: str
    severity: str
    url: str
    detail: str


@dataclass(frozen=True)
class Change:
    """`changes` maps each field that differs to its old and new value.

    `lines` are those of the text that went ("- ") and came ("+ "), where the text was kept.
    A page that now redirects has `moved_to`, and how that differs from it in `target_changes`.
    `broken` is a URL that fails now and has `referrers` that did not lead to a failure before.
    A `template` edit is on `pages` pages, of which `url` and `examples` are a few.
    """

    kind: ChangeKind
    url: str
    changes: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    referrers: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    moved_to: str | None = None
    target_changes: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    pages: int = 1
    examples: list[str] = field(default_factory=list)
    new_findings: list[ChangedFinding] = field(default_factory=list)
    mended_findings: list[ChangedFinding] = field(default_factory=list)


def comparison_of(old: StoredCrawl, new: StoredCrawl, ignored: Sequence[str] = ()) -> "Comparison":
    """`ignored` adds to the selectors that the new crawl was given."""
    from linksieve.extensions.comparison.comparison import Comparison

    return Comparison(old.reader, new.reader, [*new.settings.ignore_changes, *ignored])


def differences(
    old: StoredCrawl, new: StoredCrawl, comparison: "Comparison | None" = None
) -> Iterator[Change]:
    """All but the findings, which `reports/diff` adds."""
    comparison = comparison or comparison_of(old, new)
    for lines, pages, examples in comparison.template_edits:
        yield Change("template", examples[0], lines=lines, pages=pages, examples=examples)
    was_refused, is_refused = _robots_rule(old), _robots_rule(new)
    for page in comparison.pages():
        rule = page.new is None and is_refused(comparison.pairing.moved(page.url))
        if rule and not was_refused(page.url):
            yield Change("blocked", page.url, {"robots": (None, rule)})
        else:
            yield _row_of(page, new, comparison)
    yield from _broken_and_mended(old, new, comparison)


def _robots_rule(crawl: StoredCrawl) -> Callable[[str], str | None]:
    """The file is asked, since a blocked page may be linked only from other blocked pages."""
    facts_of, settings = cache(crawl.reader.origin), crawl.settings

    def rule_against(url: str) -> str | None:
        facts = facts_of(urls.origin_of(url)) if settings.respect_robots else None
        if facts and facts.robots:
            return parse_robots(facts.robots, settings.user_agent).refuses(url)
        return queries.robots_refusal(crawl.reader, url)  # Scrapy keeps the file to itself

    return rule_against


def _row_of(page: "PageChange", new: StoredCrawl, comparison: "Comparison") -> Change:
    old = page.old and page.old.as_answered()
    target = old and old.state == "fetched" and page.new and _final_page(new, page.new)
    if not (old and target):
        return Change(page.kind, page.url, page.changes, lines=page.lines)
    moved = comparison.between(old, target)
    changes = dict(moved.changes)
    if changes.get("canonical") == (old.url, target.url):
        del changes["canonical"]  # each names itself
    return Change(
        "changed", page.url, page.changes, [], moved.lines, target.url, target_changes=changes
    )


def _final_page(crawl: StoredCrawl, start: PageVersion) -> PageVersion | None:
    """Where its redirects end, if it has any and the crawl has followed them."""
    page: PageVersion | None = start
    seen = set()
    while page and (location := page.as_answered().location):
        if location in seen:
            return None
        seen.add(location)
        page = queries.page_version(crawl.reader, crawl.sieve.meant_by(location))
    return page if page and seen and page.state != "queued" else None


def _broken_and_mended(
    old: StoredCrawl, new: StoredCrawl, comparison: "Comparison"
) -> Iterator[Change]:
    key = comparison.pairing.key
    was_broken, is_broken = _broken(old), _broken(new)
    known: dict[str, set[str]] = {}
    for url, referrers in was_broken.items():
        known.setdefault(key(url), set()).update(map(key, referrers))
    for url, referrers in sorted(is_broken.items()):
        before = known.get(key(url))
        added = sorted(each for each in referrers if key(each) not in (before or ()))
        if before is None or added:
            yield Change("broken", url, referrers=added)
    for url in sorted(map(comparison.pairing.moved, was_broken)):
        if url not in is_broken and queries.has_answered(new.reader, url):
            yield Change("mended", url)


def _broken(crawl: StoredCrawl) -> dict[str, set[str]]:
    """The referrers of each broken URL."""
    accepted = crawl.settings.accepted_statuses
    broken: dict[str, set[str]] = {
        failed.url: set()
        for failed in queries.failed_requests(crawl.reader)
        if failed.status not in accepted
        and not (failed.is_probe and (failed.wall or wall_of_status(failed.status)))
    }
    for url, referrer in queries.referrers_of_failures(crawl.reader) if broken else ():
        if url in broken:
            broken[url].add(referrer)
    return broken
