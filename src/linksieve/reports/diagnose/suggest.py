"""Rules that would have spared a stored crawl its useless requests. Nothing is requested."""

from collections.abc import Sequence
from typing import Any

from linksieve.core.settings.model import Settings
from linksieve.core.text import counted
from linksieve.extensions.learn.choice import Choice
from linksieve.extensions.learn.nodes import read_nodes
from linksieve.extensions.learn.parts import parts_of
from linksieve.extensions.learn.selection import choose_rules
from linksieve.reports.diagnose import suggested_config
from linksieve.reports.diagnose.suggestions import Suggestion, Suggestions
from linksieve.reports.diagnose.whatif import REWRITTEN, what_if
from linksieve.reports.graph.stored import StoredCrawl

_EXAMPLES = 2
# With the suggested rules, a crawl should finish without these.
_LEFT_OUT = ("max_pages", "time_limit", "learn_rules")


def suggest(crawl: StoredCrawl) -> Suggestions:
    own = {name: value for name, value in crawl.meta.settings.items() if name not in _LEFT_OUT}

    def is_asked_for(url: str) -> bool:
        """By the user's own rules, which `exclude` would override."""
        return bool(crawl.settings.url_rules) and crawl.sieve.ruling(url).is_asked_for

    with crawl.reader.snapshot():
        nodes = read_nodes(crawl.reader, is_asked_for)
        useful = {node.url for node in nodes if node.must_stay_in_reach and node.worth}
        is_one_site = len({parts_of(node.url).origin for node in nodes}) == 1
        rules = [_suggestion(choice, is_one_site=is_one_site) for choice in choose_rules(nodes)]
        rules = _that_lose_nothing(rules, crawl, own, useful)
    settings = suggested_config.with_suggestions(own, rules)
    config = suggested_config.config_text(crawl.meta, own, _preamble(rules, len(useful)), rules)
    return Suggestions(rules=rules, settings=settings, config=config)


def _preamble(rules: Sequence[Suggestion], useful: int) -> list[str]:
    if not rules:
        return ["Nothing to suggest. These are the crawl's own settings."]
    return [
        "The crawl's own settings, and below each comment a suggested rule.",
        f"Tried on the stored crawl, they lose none of the {counted(useful, 'page')} that had new "
        "text.",
    ]


def _that_lose_nothing(
    rules: list[Suggestion], crawl: StoredCrawl, own: dict[str, Any], useful: set[str]
) -> list[Suggestion]:
    """Check the rules with `what_if`, which also applies the limits and the other rules."""

    def loses(tried: Sequence[Suggestion]) -> bool:
        given = suggested_config.with_suggestions(own, tried)
        given |= {"max_pages": None, "max_pages_per_host": None}
        lost = what_if(crawl, Settings.checked(given)).lost
        return any(not useful.isdisjoint(lost[why]) for why in lost if why not in REWRITTEN)

    if not rules or not loses(rules):
        return rules
    safe: list[Suggestion] = []
    for rule in rules:
        if not loses([*safe, rule]):
            safe.append(rule)
    return safe


def _suggestion(choice: Choice, *, is_one_site: bool) -> Suggestion:
    return Suggestion(
        setting=choice.setting,
        value=choice.written(is_one_site=is_one_site),
        sampled=len(choice.samples),
        why=choice.why,
        saved=len(choice.saved),
        examples=[node.url for node in [*choice.samples, *choice.saved][:_EXAMPLES]],
        exceptions=[node.url for node in choice.exceptions],
        max_pages=choice.budget,
    )
