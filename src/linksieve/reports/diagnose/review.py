"""Finding faults in a rule set: what can be proved before a crawl, and what one showed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.rules.filters import RuleList
from linksieve.core.rules.models import EdgeRule, edge_rule_label, url_rule_label
from linksieve.core.rules.patterns import PatternTimeout
from linksieve.core.rules.sieve import WAIVED_FOR_STARTS, Sieve
from linksieve.core.rules.verdicts import START, Step, Verdict
from linksieve.core.settings.model import Settings
from linksieve.core.store.totals import KnownUrl, known_urls
from linksieve.core.text import counted
from linksieve.reports.graph.stored import StoredCrawl

_STEPS = {
    "exclude": Step.URL_RULE,
    "url_rules": Step.URL_RULE,
    "include": Step.INCLUDE,
    "filter": Step.FILTERS,
}


@dataclass
class RuleHits:
    """How many URLs a rule matched, and how many it decided. An edge rule counts links."""

    rule: str
    matched: int = 0
    decided: int = 0


@dataclass(frozen=True)
class RuleReview:
    hits: list[RuleHits]
    warnings: list[str]


class _Match(NamedTuple):
    url: str
    indexes: list[int]  # of the rules that match, in order
    was_asked: bool


def lint_before(sieve: Sieve, settings: Settings, start_urls: Iterable[str]) -> list[str]:
    warnings = list(_refused_starts(sieve, start_urls))
    rule_lists = [rules for rules in sieve.rule_lists() if rules.labels]
    if rule_lists or settings.edge_rules:
        from linksieve.reports.diagnose.lint import lint_rules

        warnings += [warning for rules in rule_lists for warning in lint_rules(rules)]
        warnings += _opening_the_web(sieve)
        warnings += _edge_rule_faults(settings.edge_rules)
    return warnings


def _refused_starts(sieve: Sieve, start_urls: Iterable[str]) -> Iterator[str]:
    for url in start_urls:
        target = sieve.rewrite(url, START)
        if not isinstance(target, Verdict):
            refused = sieve.ruling(urls.identity(target)).first_refusal(WAIVED_FOR_STARTS)
        else:
            refused = target
        if refused:
            yield f"the start URL {url} is refused: {refused.detail}"


def _opening_the_web(sieve: Sieve) -> Iterator[str]:
    from linksieve.reports.diagnose.lint import matches_any_site

    is_meant = sieve.scope.everywhere and not sieve.scope.is_default
    for index, rule in enumerate(() if is_meant else sieve.url_rules):
        should_follow = rule.should_follow_links
        follows = sieve.follow_links if should_follow is None else should_follow
        lifts_scope = rule.should_scan or (rule.should_scan is None and should_follow)
        if follows and lifts_scope and rule.max_pages is None and matches_any_site(rule.pattern):
            field = "should_scan" if rule.should_scan else "should_follow_links"
            yield (
                f"{url_rule_label(index, rule)} opens the whole web: it matches any site, and "
                f"{field} = true overrides the scope; name the host in its pattern"
            )


def _edge_rule_faults(rules: Sequence[EdgeRule]) -> Iterator[str]:
    from linksieve.reports.diagnose.lint import hidden_edge_rules, lint_pattern

    hidden_by = dict(hidden_edge_rules(rules))
    for index, rule in enumerate(rules):
        label = edge_rule_label(index, rule)
        for pattern in filter(None, (rule.source_pattern, rule.target_pattern)):
            yield from (f"{label}: {warning}" for warning in lint_pattern(pattern))
        if (earlier := hidden_by.get(index)) is not None:
            yield f"{label} is unreachable: {edge_rule_label(earlier, rules[earlier])} comes first"
    if rules and all(rule.action == "create" for rule in rules):
        yield "no edge rule skips, so every edge is kept; end the list with action = 'skip'"


def review_rules(crawl: StoredCrawl) -> RuleReview:
    hits: list[RuleHits] = []
    warnings: list[str] = []
    for rules in crawl.sieve.rule_lists():
        if rules.labels:
            matches = _matches(rules, crawl)
            if rules.role == "url_rules":
                matches = _noting_hidden_refusals(matches, crawl, warnings)
            hits += _tally(rules.labels, matches)
    if edge_rules := crawl.settings.edge_rules:
        labels = [edge_rule_label(*numbered) for numbered in enumerate(edge_rules)]
        hits += _tally(labels, _edge_matches(crawl))
    for each in hits:
        if each.matched and not each.decided:
            matched = f"{each.rule} matched {counted(each.matched, 'time')}"
            warnings.append(f"{matched}, but an earlier rule or step always decided")
    return RuleReview(hits, warnings)


def hit_lines(review: RuleReview, most: int | None = None) -> Iterator[str]:
    hits = review.hits
    if most and len(hits) > most:
        hits = sorted(hits, key=lambda each: -each.decided)[:most]
    for each in hits:
        note = "" if each.decided else "  (always lost)" if each.matched else "  (never matched)"
        yield f"{each.decided:>8,}  {each.rule}{note}"
    if rest := len(review.hits) - len(hits):
        unused = sum(not each.matched for each in review.hits)
        others = counted(rest, "other rule")
        yield f"and {others}; {unused:,} in all never matched (check --against lists them)"


def _matches(rules: RuleList, crawl: StoredCrawl) -> Iterator[_Match]:
    longest = crawl.settings.max_url_length
    for known in (each for each in known_urls(crawl.reader) if len(each.url) <= longest):
        indexes: list[int] = []
        try:
            indexes.extend(rules.matching(known.url))
        except PatternTimeout as timeout:  # that rule decides, unless an earlier one matched
            indexes = indexes or [timeout.index]
        if indexes:
            yield _Match(known.url, indexes, _was_asked(rules, indexes[0], known, crawl.sieve))


def _was_asked(rules: RuleList, index: int, known: KnownUrl, sieve: Sieve) -> bool:
    """Whether the URL reached this rule, and was not decided by an earlier step."""
    if known.refused_at is not None and known.refused_at < _STEPS[rules.role]:
        return False
    if rules.role == "exclude":
        return True
    if rules.role == "url_rules":
        return sieve.ruling(known.url).rule is not None or not sieve.exclude
    if sieve.ruling(known.url).is_forced:
        return False
    if rules.role == "filter" and sieve.filters:  # the chain ends at its first refusal
        return any(rules.labels[index] in each.detail for each in sieve.filters.opinions(known.url))
    return True


def _edge_matches(crawl: StoredCrawl) -> Iterator[_Match]:
    for source, target, _, _, _, source_depth, target_depth in crawl.followed_links():
        with suppress(PatternTimeout):
            if found := list(crawl.edge_judge.matching(source, target, source_depth, target_depth)):
                yield _Match(target, found, was_asked=True)


def _noting_hidden_refusals(
    matches: Iterator[_Match], crawl: StoredCrawl, warnings: list[str]
) -> Iterator[_Match]:
    rules = crawl.settings.url_rules
    hidden: dict[tuple[int, int], tuple[int, str]] = {}
    for match in matches:
        yield match
        url, indexes, was_asked = match
        if was_asked and len(indexes) > 1 and rules[indexes[0]].should_scan is None:
            later = next((i for i in indexes if rules[i].should_scan is not None), None)
            if later is not None and rules[later].should_scan is False:
                count, example = hidden.get((indexes[0], later), (0, url))
                hidden[indexes[0], later] = count + 1, example
    for (first, later), (count, example) in hidden.items():
        warnings.append(
            f"{url_rule_label(first, rules[first])} hid the refusal of "
            f"{url_rule_label(later, rules[later])} from {counted(count, 'URL')}, "
            f"such as {example}; only the first match counts, so put the refusal first"
        )


def _tally(labels: Sequence[str], matches: Iterable[_Match]) -> list[RuleHits]:
    hits = [RuleHits(label) for label in labels]
    for match in matches:
        for index in match.indexes:
            hits[index].matched += 1
        hits[match.indexes[0]].decided += match.was_asked
    return hits
