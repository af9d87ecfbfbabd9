"""Rules that would have spared a stored crawl its useless requests. Nothing is requested."""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote_plus

from linksieve.core import urls
from linksieve.core.rules.readable import readable_escapes
from linksieve.core.settings.model import Settings
from linksieve.extensions.learn.candidates import Candidate
from linksieve.extensions.learn.evidence import Evidence, Group, why_useless
from linksieve.extensions.learn.groups import ANY_QUERY, escape
from linksieve.extensions.learn.selection import Choice, Selection, needless_params
from linksieve.extensions.learn.stored import read_evidence
from linksieve.reports.diagnose import suggested_config
from linksieve.reports.diagnose.suggested_config import Suggestion, Suggestions
from linksieve.reports.diagnose.whatif import REWRITTEN, what_if
from linksieve.reports.graph.stored import StoredCrawl

_EXAMPLES = 2
# With the suggested rules, a crawl should finish without these.
_LEFT_OUT = ("max_pages", "time_limit", "learn_rules")


def suggest(crawl: StoredCrawl) -> Suggestions:
    own = {name: value for name, value in crawl.meta.settings.items() if name not in _LEFT_OUT}
    with crawl.reader.snapshot():
        evidence = read_evidence(crawl.reader)
        useful = {page.url for page in evidence.pages.values() if page.has_content}
        rules = [_suggestion(choice, evidence) for choice in needless_params(evidence)]
        if rules:  # the other rules will see URLs without these parameters
            sieve = replace(crawl.sieve, drop_params=[rule.value for rule in rules], filters=None)
            evidence = read_evidence(crawl.reader, rewrite=lambda url: str(sieve.rewrite(url, "a")))
        selection = Selection(evidence, _asked_for(crawl, evidence))
        rules += [_suggestion(choice, evidence) for choice in selection.choices()]
        rules = _that_lose_nothing(rules, crawl, own, useful)
    settings = suggested_config.with_suggestions(own, rules)
    config = suggested_config.config_text(crawl.meta, own, rules, useful=len(useful))
    return Suggestions(rules=rules, settings=settings, config=config)


def _asked_for(crawl: StoredCrawl, evidence: Evidence) -> set[Candidate]:
    """What the user's own rules ask for by name. `exclude` would override those rules."""
    pages = evidence.pages.values() if crawl.settings.url_rules else ()
    return {page for page in pages if crawl.sieve.ruling(page.url).is_asked_for}


def _that_lose_nothing(
    rules: list[Suggestion], crawl: StoredCrawl, own: dict[str, Any], useful: set[str]
) -> list[Suggestion]:
    """Check the rules with `what_if`, which also applies the limits and the other rules."""

    def loses(tried: Sequence[Suggestion]) -> bool:
        given = suggested_config.with_suggestions(own, tried) | {"max_pages": None}
        lost = what_if(crawl, Settings.checked(given)).lost
        return any(not useful.isdisjoint(lost[why]) for why in lost if why not in REWRITTEN)

    if not rules or not loses(rules):
        return rules
    safe: list[Suggestion] = []
    for rule in rules:
        if not loses([*safe, rule]):
            safe.append(rule)
    return safe


def _suggestion(choice: Choice, evidence: Evidence) -> Suggestion:
    group = choice.group
    if choice.setting == "drop_params":
        value = glob.escape(unquote_plus(group.name))
    else:
        value = readable_escapes(_pattern(group, choice.exceptions, evidence))
    return Suggestion(
        setting=choice.setting,
        value=value,
        sampled=len(group.useless),
        why=why_useless(group.useless),
        saved=len(choice.saved),
        examples=[page.url for page in list(group.useless)[:_EXAMPLES]],
        exceptions=[page.url for page in choice.exceptions],
        max_pages=choice.budget,
    )


def _pattern(group: Group, exceptions: Iterable[Candidate], evidence: Evidence) -> str:
    """The group's pattern as a person would write it, without the exceptions."""
    origin = urls.origin_of(next(iter(group.useless)).url)
    site = "^" + escape(origin)
    rest = group.name.removeprefix(site)
    if spared := "|".join(escape(urls.target_of(page.url)) + "$" for page in exceptions):
        return f"{site}(?!{spared}){rest}"
    if rest.startswith(ANY_QUERY) and all(url.startswith(f"{origin}/") for url in evidence.pages):
        return rest.removeprefix("/.*")
    return group.name
