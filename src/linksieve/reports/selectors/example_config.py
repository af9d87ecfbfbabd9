"""The config with selectors for the pages like an example. Nothing is requested."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from linksieve.core.errors import InputError
from linksieve.core.rules.readable import readable_url
from linksieve.core.text import counted
from linksieve.extensions.extract.fields import Item
from linksieve.reports.diagnose import suggested_config
from linksieve.reports.diagnose.suggested_config import Comments
from linksieve.reports.diagnose.suggestions import Suggestions
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.selectors import evidence, examples, proposals, sample
from linksieve.reports.selectors.learning import Given, Learned, learn
from linksieve.reports.selectors.likeness import MARKERS
from linksieve.reports.selectors.repair_config import latest, repaired
from linksieve.reports.selectors.sample import SamplePage

_MOST_PROPOSED = 40

Examples = Sequence[tuple[str, Mapping[str, object]]]  # each URL, with the values of its fields


def by_example(crawl: StoredCrawl, given: Examples, each: bool | None = None) -> Suggestions:
    """With no value, the fields are those that the first page seems to have."""
    with latest(crawl) as now:
        pages = {url: examples.page_at(now, url) for url, _ in given}
        others = sample.pages_around(now.reader, list(pages.values()))
        prefixes: dict[str, str] = {}
        found = [Given(pages[u], examples.wanted_on(pages[u], f, prefixes)) for u, f in given]
        if unvalued := [name for _, fields in given for name in fields if name not in prefixes]:
            raise InputError(f"{unvalued[0]}: no example gives it a value")
        learned, notes = (_from_values if prefixes else _proposed)(found, others, each)
        # After a redesign, the other fields need their new selectors too.
        settings = deepcopy(now.meta.settings) if now is crawl else repaired(crawl).settings
        at = _add_rule(settings, now, learned, [page.url for page in (*others, *pages.values())])
        meta = now.meta
    made = evidence.items_of(learned.selectors, learned.each, learned.kind.pages)
    fields = [evidence.field_of(n, each.selector, made, each) for n, each in learned.fields.items()]
    comments = Comments(
        [*_rule_lines(learned, made), *notes],
        {field.name: list(evidence.field_lines(field)) for field in fields},
    )
    preamble = ["The crawl's own settings, and a rule with selectors."]
    config = suggested_config.config_text(meta, settings, preamble, comments={at: comments})
    return Suggestions(rules=[], fields=fields, settings=settings, config=config)


def _from_values(
    given: Sequence[Given], others: Sequence[SamplePage], each: bool | None
) -> tuple[Learned, list[str]]:
    ruled_out = _ruled_out(given)
    learned = learn([g for g in given if g.page not in ruled_out], others, each, ruled_out)
    kind, where = learned.kind, readable_url(given[0].page.url)
    if left_in := [p for p in ruled_out if re.search(kind.pattern, p.url) and not kind.marker]:
        learned = learn(given, others, each)  # then the selectors have to find nothing there
        if any(choice.agreement < 1 for choice in learned.fields.values()):
            other = readable_url(left_in[0].url)
            raise InputError(
                f"neither its URL nor its markup tells {other} from the pages like {where}"
            )
    if each and not learned.is_listing:
        raise InputError(f"no block of {where} has the values and is repeated")
    for name in learned.unmatched:
        raise InputError(f"{name}: its value is on {where}, but no selector gives just that")
    for name in (name for name, choice in learned.fields.items() if choice.agreement < 1):
        raise InputError(f"{name}: no selector gives its values in all of the examples")
    return learned, []


def _ruled_out(given: Sequence[Given]) -> list[SamplePage]:
    """The further examples that give every field as empty. A lone field may just be missing."""
    names = {name for example in given for name in example.fields}
    return [
        page
        for page, fields in given[1:]
        if len(names) > 1 and names == {n for n, wanted in fields.items() if wanted.value is None}
    ]


def _proposed(
    given: Sequence[Given], others: Sequence[SamplePage], each: bool | None
) -> tuple[Learned, list[str]]:
    """With a note, if the page has too many fields to try."""
    page = given[0].page
    proposed, each = proposals.propose(page, others, each)
    tried = sorted(proposed, key=lambda name: not proposed[name].is_sure)[:_MOST_PROPOSED]
    wanted = {name: proposal.wanted for name, proposal in proposed.items() if name in tried}
    learned = learn([Given(page, wanted), *given[1:]], others, each)
    if learned.fields:
        made = evidence.items_of(learned.selectors, learned.each, learned.kind.pages)
        kept = set(proposals.worth_keeping(proposed, learned, made))
        learned.fields = {name: choice for name, choice in learned.fields.items() if name in kept}
    if not learned.fields:
        where = readable_url(page.url)
        raise InputError(f"no field was found on {where}; give an example, with --field")
    more = len(proposed) - len(tried)
    return learned, [
        f"Left out: {counted(more, 'more field')}. To get one, give its value."
    ] * bool(more)


def _rule_lines(learned: Learned, made: Sequence[Item]) -> Iterator[str]:
    kind = learned.kind
    pages = counted(len(kind.pages), "page")
    if learned.is_listing:
        yield f"An item for each row. Tried on {counted(len(made), 'row')} of {pages}."
        yield from evidence.key_lines(made, list(learned.fields))
        return
    yield f"An item for each page. Tried on {pages}."
    if len(kind.pages) == 1:
        yield "The crawl has no other page of this kind to try the selectors on."
    if kind.of_other_kinds:
        others, first = (
            counted(len(kind.of_other_kinds), "page"),
            readable_url(kind.of_other_kinds[0].url),
        )
        yield f"The pattern also matches {others} of other kinds, such as {first}"
    if kind.marker:
        yield "extract_each leaves out the pages of other kinds."


def _add_rule(
    settings: dict[str, Any], crawl: StoredCrawl, learned: Learned, sampled: Sequence[str]
) -> int:
    """Only the first rule that matches counts, so the new one takes over what that one says.

    It replaces that rule if they have the same pages. Gives its index.
    """
    rules, pattern = settings.setdefault("url_rules", []), learned.kind.pattern
    indexes = [crawl.sieve.ruling(page.url).rule_index for page in learned.kind.pages]
    own = {} if (at := indexes[0]) is None else dict(rules[at])
    each, fields = own.pop("extract_each", None), own.pop("extract", None) or {}
    was_listing = each is not None and not each.startswith(MARKERS)
    fields = (fields if was_listing == learned.is_listing else {}) | learned.selectors
    if own.get("extract_key") not in fields:
        own.pop("extract_key", None)
    rule = {"pattern": pattern, **own, "extract": fields}
    rule |= {"extract_each": learned.each} if learned.each else {}
    under_own = (url for url in sampled if crawl.sieve.ruling(url).rule_index == at)
    if at is not None and set(indexes) == {at} and all(re.search(pattern, u) for u in under_own):
        rules[at] = rule
        return at
    at = min((index for index in indexes if index is not None), default=len(rules))
    rules.insert(at, rule | {"pattern": pattern})
    return at
