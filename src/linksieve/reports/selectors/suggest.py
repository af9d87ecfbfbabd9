"""A config with selectors for a stored crawl. Nothing is requested."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from itertools import islice
from typing import Any

from linksieve.core.errors import InputError
from linksieve.core.rules.readable import readable_url
from linksieve.core.store import drafts, items, samples
from linksieve.core.store.reader import Reader
from linksieve.core.store.samples import KeptUrl
from linksieve.core.text import counted
from linksieve.extensions.extract.fields import Item
from linksieve.reports.diagnose import suggested_config
from linksieve.reports.diagnose.suggested_config import Comments, SuggestedField, Suggestions
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.selectors import evidence, examples, proposals, sample
from linksieve.reports.selectors.learning import Given, Learned, learn
from linksieve.reports.selectors.repair import Repaired, repair

_MOST_PROPOSED = 40

Examples = Sequence[tuple[str, Mapping[str, object]]]  # each URL, with the values of its fields


def by_example(crawl: StoredCrawl, given: Examples, each: bool | None = None) -> Suggestions:
    """With one URL and no value, the fields are those that its page seems to have."""
    with _latest(crawl) as now:
        pages = {url: examples.page_at(now, url) for url, _ in given}
        prefixes: dict[str, str] = {}
        found = [Given(pages[u], examples.wanted_on(pages[u], f, prefixes)) for u, f in given]
        others = sample.pages_around(now.reader, list(pages.values()))
    notes = []
    proposed: dict[str, proposals.Proposal] = {}
    where = readable_url(found[0].page.url)
    if not any(example.fields for example in found):
        proposed, each = proposals.propose(found[0].page, others, each)
        tried = sorted(proposed, key=lambda name: not proposed[name].is_sure)[:_MOST_PROPOSED]
        if more := len(proposed) - len(tried):
            notes.append(f"Left out: {counted(more, 'more field')}. To get one, give its value.")
        found[0] = Given(found[0].page, {n: p.wanted for n, p in proposed.items() if n in tried})
    elif unvalued := [name for _, fields in given for name in fields if name not in prefixes]:
        raise InputError(f"{unvalued[0]}: no example gives it a value")
    learned = learn(found, others, each)
    if each and not learned.is_listing:
        raise InputError(f"no block of {where} has the values and is repeated")
    if learned.unmatched and not proposed:
        name = learned.unmatched[0]
        raise InputError(f"{name}: its value is on {where}, but no selector gives just that")
    selectors = {name: choice.selector for name, choice in learned.fields.items()}
    made = evidence.items_of(selectors, learned.each, learned.kind.pages) if selectors else []
    if is_proposal := bool(proposed):
        kept = set(
            proposals.worth_keeping(proposed, learned.fields, made, is_listing=learned.is_listing)
        )
        selectors = {name: selector for name, selector in selectors.items() if name in kept}
    if not selectors:
        raise InputError(f"no field was found on {where}; give an example, with --field")

    is_held_back = now is not crawl  # so the other fields need their repairs too
    settings = repaired(crawl).settings if is_held_back else deepcopy(now.meta.settings)
    fields_found = [evidence.field_of(n, s, made, learned.fields[n]) for n, s in selectors.items()]
    comments = Comments([*_rule_lines(learned, made, list(selectors)), *notes], {})
    for each_field in fields_found:
        lines = comments.fields[each_field.name] = list(evidence.field_lines(each_field))
        if not is_proposal and learned.fields[each_field.name].agreement < 0.99:
            lines.append("No selector gives the values of all the examples.")
    at = _add_rule(settings, now, learned, selectors, [page.url for page in others])
    preamble = ["The crawl's own settings, and a rule with selectors."]
    config = suggested_config.config_text(now.meta, settings, preamble, comments={at: comments})
    return Suggestions(rules=[], fields=fields_found, settings=settings, config=config)


def repaired(crawl: StoredCrawl) -> Suggestions:
    """For a crawl whose last update is held back because fields collapsed."""
    with _latest(crawl) as now, crawl.reader.snapshot():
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
def _latest(crawl: StoredCrawl) -> Iterator[StoredCrawl]:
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
    new: Repaired = repair(holder["extract"], holder.get("extract_each"), old, others)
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


def _rule_lines(learned: Learned, made: Sequence[Item], names: Sequence[str]) -> Iterator[str]:
    kind = learned.kind
    pages = counted(len(kind.pages), "page")
    if learned.is_listing:
        yield f"An item for each row. Tried on {counted(len(made), 'row')} of {pages}."
        yield from evidence.key_lines(made, names)
        return
    yield f"An item for each page. Tried on {pages}."
    if len(kind.pages) == 1:
        yield "The crawl has no other page of this kind to try the selectors on."
    if kind.strangers:
        others, first = counted(len(kind.strangers), "page"), readable_url(kind.strangers[0].url)
        yield f"The pattern also matches {others} of other kinds, such as {first}"
    if kind.marker:
        yield "extract_each leaves out the pages of other kinds."


def _add_rule(
    settings: dict[str, Any],
    crawl: StoredCrawl,
    learned: Learned,
    selectors: Mapping[str, str],
    sampled: Sequence[str],
) -> int:
    """Only the first rule that matches counts, so the new one takes over what that one says."""
    rules, pattern = settings.setdefault("url_rules", []), learned.kind.pattern
    indexes = [crawl.sieve.ruling(page.url).rule_index for page in learned.kind.pages]
    own = dict(rules[indexes[0]]) if indexes[0] is not None else {}
    theirs = own.pop("extract", None) or {}
    each = own.pop("extract_each", None)
    is_listing = each is not None and not each.startswith(("html:has(", "/html["))
    fields = {**(theirs if is_listing == learned.is_listing else {}), **selectors}
    if own.get("extract_key") not in fields:
        own.pop("extract_key", None)
    rule = {"pattern": pattern} | own | {"pattern": pattern, "extract": fields}
    rule |= {"extract_each": learned.each} if learned.each else {}
    under_own = (u for u in sampled if crawl.sieve.ruling(u).rule_index == indexes[0])
    if (
        indexes[0] is not None
        and all(re.search(pattern, url) for url in under_own)
        and len(set(indexes)) == 1
    ):
        rules[indexes[0]] = rule | {"pattern": own["pattern"]}
        return indexes[0]
    at = min((index for index in indexes if index is not None), default=len(rules))
    rules.insert(at, rule)
    return at
