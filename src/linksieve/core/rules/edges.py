"""Which followed links between two nodes are edges."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from linksieve.core.rules.filters import Opinion
from linksieve.core.rules.models import EdgeRule, URLRule, edge_rule_label, url_rule_label
from linksieve.core.rules.patterns import PatternTimeout
from linksieve.core.rules.url_patterns import UrlPatterns

_KEPT = Opinion(True, "no rule drops it")


class EdgeJudge:
    def __init__(self, url_rules: Sequence[URLRule], edge_rules: Sequence[EdgeRule]) -> None:
        self.rules = edge_rules
        self.keeps_all = not edge_rules and all(rule.create_edge is not False for rule in url_rules)
        self._url_rules = url_rules
        self._by_url = UrlPatterns(rule.pattern for rule in url_rules)
        self._opinions = [
            Opinion(rule.action == "create", edge_rule_label(index, rule))
            for index, rule in enumerate(edge_rules)
        ]
        sources = UrlPatterns(rule.source_pattern or "" for rule in edge_rules)
        targets = UrlPatterns(rule.target_pattern or "" for rule in edge_rules)
        # A URL is an end of many edges, and is matched once.
        self._as_source = lru_cache(1024)(lambda url: tuple(sources.matching(url)))
        self._as_target = lru_cache(65536)(lambda url: tuple(targets.matching(url)))
        self._by_create_edge = lru_cache(65536)(self._url_rule_opinion)

    def judge(
        self, source: str, target: str, source_depth: int | None, target_depth: int | None
    ) -> Opinion:
        if opinion := self._by_create_edge(target):
            return opinion
        try:
            index = next(self.matching(source, target, source_depth, target_depth), None)
        except PatternTimeout as timeout:
            return Opinion(False, f"{self._opinions[timeout.index].detail} ran out of time")
        return _KEPT if index is None else self._opinions[index]

    def matching(
        self, source: str, target: str, source_depth: int | None, target_depth: int | None
    ) -> Iterator[int]:
        """The index of every edge rule that matches, in order."""
        depths = source_depth, target_depth
        for index in self._as_source(source):
            if index in self._as_target(target) and self.rules[index]._matches_depths(*depths):
                yield index

    def about_target(self, target: str) -> tuple[list[Opinion], Opinion]:
        """The rules that depend on a link's source or depths, and the result if none matches."""
        if opinion := self._by_create_edge(target):
            return [], opinion
        conditional: list[Opinion] = []
        for index in self._as_target(target):
            rule = self.rules[index]
            if rule.source_pattern is None and rule.max_depth_diff is None:
                return conditional, self._opinions[index]
            conditional.append(self._opinions[index])
        return conditional, _KEPT

    def _url_rule_opinion(self, target: str) -> Opinion | None:
        try:
            index = self._by_url.first(target)
        except PatternTimeout as timeout:
            label = url_rule_label(timeout.index, self._url_rules[timeout.index])
            return Opinion(False, f"{label} ran out of time")
        if index is None or (rule := self._url_rules[index]).create_edge is None:
            return None
        return Opinion(rule.create_edge, f"create_edge of {url_rule_label(index, rule)}")
