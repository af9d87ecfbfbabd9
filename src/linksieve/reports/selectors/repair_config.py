"""The config for a crawl whose last update is held back because fields collapsed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from itertools import islice
from typing import Any

from linksieve.core.errors import InputError
from linksieve.core.store import drafts, items, samples
from linksieve.core.store.reader import Reader
from linksieve.core.store.samples import KeptUrl
from linksieve.reports.diagnose import suggested_config
from linksieve.reports.diagnose.suggested_config import Comments
from linksieve.reports.diagnose.suggestions import SuggestedField, Suggestions
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.selectors import evidence, sample
from linksieve.reports.selectors.repair import repair


def repaired(crawl: StoredCrawl) -> Suggestions:
    with latest(crawl) as now, crawl.reader.snapshot():
        settings = deepcopy(now.meta.settings)
        rules = settings.get("url_rules", [])
        by_holder: defaultdict[int | None, list[KeptUrl]] = defaultdict(list)
        for kept in sample.shuffled(samples.around(now.reader)):
            at = now.sieve.ruling(kept.url).rule_index
            by_holder[None].append(kept)
            if at is not None and rules[at].get("extract"):
                by_holder[at].append(kept)
        if not by_holder:
            raise InputError(
                "new selectors are learned from the new HTML, which the update did not keep; "
                "run it again with --keep-html"
            )
        comments: dict[int | None, Comments] = {}
        fields: list[SuggestedField] = []
        for at, urls in by_holder.items():
            holder = settings if at is None else rules[at]
            if holder.get("extract") and (found := _repair(holder, urls, crawl.reader, now.reader)):
                comments[at], changed = found
                fields += changed
    preamble = ["The crawl's own settings, with selectors that fit the site as it is now."]
    config = suggested_config.config_text(now.meta, settings, preamble, comments=comments)
    return Suggestions(rules=[], fields=fields, settings=settings, config=config, is_repair=True)


@contextmanager
def latest(crawl: StoredCrawl) -> Iterator[StoredCrawl]:
    """An update that is held back for its fields has the pages as they are now."""
    if not drafts.awaits_fields(crawl.reader.path):
        with crawl.reader.snapshot():
            yield crawl
        return
    with closing(Reader.open(drafts.path_of(crawl.reader.path))) as reader, reader.snapshot():
        yield StoredCrawl(reader)


def _repair(
    holder: dict[str, Any], urls: Sequence[KeptUrl], before: Reader, now: Reader
) -> tuple[Comments, list[SuggestedField]] | None:
    """Changes the selectors of a rule, or of the crawl. Gives the fields that needed it."""
    had_items = {kept: found for kept in urls if (found := items.of_page(before, kept.task))}
    pages = sample.parsed(now, islice(had_items, sample.PAGES))
    others = sample.parsed(now, islice((k for k in urls if k not in had_items), sample.PAGES // 3))
    if not pages:
        return None
    old = {page: had_items[page.kept] for page in pages}
    new = repair(holder["extract"], holder.get("extract_each"), old, others)
    made = evidence.items_of(new.fields, new.each, pages)
    comments, fields = Comments([], {}), []
    if new.each != holder.get("extract_each"):
        comments.rule.append(f"extract_each was {holder.pop('extract_each')}")
    for name, selector in new.fields.items():
        if selector == holder["extract"][name] and name not in new.broken:
            continue
        choice = new.choices.get(name)
        fields.append(evidence.field_of(name, selector, made, choice, is_broken=name in new.broken))
        lines = comments.fields[name] = list(evidence.field_lines(fields[-1]))
        if choice:
            share = int(100 * choice.agreement)
            lines += [
                f"It gives {share}% of the last good values.",
                f"It was {holder['extract'][name]}",
            ]
    holder["extract"] = new.fields
    holder.update({"extract_each": new.each} if new.each else {})
    return comments, fields
