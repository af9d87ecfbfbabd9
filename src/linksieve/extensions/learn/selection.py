"""Choosing a few rules that cover a crawl's useless URLs, and leave every real page in reach."""

import glob
import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal
from urllib.parse import unquote_plus

from linksieve.core import urls
from linksieve.core.rules.readable import readable_escapes
from linksieve.core.rules.url_patterns import UrlPatterns
from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.needless import needless_params
from linksieve.extensions.learn.nodes import Need, Node, merged, reached
from linksieve.extensions.learn.parts import parts_of, series_of, without_numbers
from linksieve.extensions.learn.patterns import (
    ANY_QUERY,
    Pattern,
    Patterns,
    escape,
    series_pattern,
)
from linksieve.extensions.learn.worth import Worth, why_useless

_MOST_RULES = 12
_MOST_EXCEPTIONS = 5  # URLs that a rule may name, to leave them in
_SAMPLES, _SECTION_SAMPLES, _LEAST_SAVED = 3, 10, 10
_MOST_DESCRIBED, _MOST_COMPARED = 5000, 400  # URLs, and the commonest of their patterns
_LONG_CHAIN = 12
_PLAINNESS = 0.92  # of two patterns that save about as much, the plainer is better


@dataclass
class Choice:
    setting: Literal["drop_params", "exclude", "url_rules"]
    rule: Pattern | str
    saved: list[Node]
    exceptions: list[Node] = field(default_factory=list)
    budget: int | None = None

    @property
    def samples(self) -> list[Node]:
        return [node for node in self.saved if node.is_sample]

    @property
    def why(self) -> str:
        return why_useless(Counter(node.worth for node in self.samples if node.worth))

    def written(self, *, is_one_site: bool) -> str:
        """As a person would write it in a config."""
        if isinstance(rule := self.rule, str):
            return glob.escape(unquote_plus(rule))
        if spared := "|".join(escape(urls.target_of(node.url)) + "$" for node in self.exceptions):
            rule = rule._replace(before=f"(?!{spared}){rule.before}")
        is_short = is_one_site and rule.before.startswith(ANY_QUERY)
        return readable_escapes(rule.target.removeprefix("/.*") if is_short else str(rule))


def choose_rules(nodes: Sequence[Node]) -> list[Choice]:
    choices = [Choice("drop_params", name, copies) for name, copies in needless_params(nodes)]
    if dropped := {str(choice.rule) for choice in choices}:
        nodes = merged(nodes, lambda url: _without(url, dropped))
    choices += _budgets(nodes)
    return [*choices, *_Exclusions(nodes).choose()][:_MOST_RULES]


def _without(url: str, names: set[str]) -> str:
    parts = parts_of(url)
    return parts.without(names) if names.intersection(dict(parts.params)) else url


def _budgets(nodes: Iterable[Node]) -> Iterator[Choice]:
    """A calendar or a list without an end is cut short, with much room to grow, and not refused."""
    by_series: defaultdict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        by_series[series_of(node.url)].append(node)
    for series in by_series.values():
        last = series[-1]
        growth = {Derivation.DATE: 2, Derivation.PAST_THE_END: 10}.get(last.derivation)
        if growth and _ends_long_chain(last):
            needed = max(
                (at for at, node in enumerate(series) if node.need > Need.SPARE), default=0
            )
            if len(series) - needed > 2 * _LONG_CHAIN:
                for node in series:
                    node.need = max(node.need, Need.WAY)
                budget = growth * (needed + _LONG_CHAIN)
                yield Choice(
                    "url_rules", series_pattern(last.url), series[needed + 1 :], [], budget
                )


def _ends_long_chain(node: Node) -> bool:
    series = series_of(node.url)
    for _ in range(_LONG_CHAIN):
        if node.parent is None or series_of((node := node.parent).url) != series:
            return False
    return True


class _Exclusions:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._patterns = Patterns(nodes)
        self._chosen: dict[Pattern, Choice] = {}
        self._reached = reached(nodes, set())

    def choose(self) -> list[Choice]:
        """Greedily. Only if a trap is still left may a rule match what could be of use later."""
        some = random.Random(0).sample(waste := self._waste(), min(len(waste), _MOST_DESCRIBED))
        samples = (node for node in waste if node.worth)
        uses = Counter(
            pattern
            for node in {*some, *islice(samples, _MOST_DESCRIBED)}
            for pattern in self._patterns.of(node)
        )
        matches = self._matches_of(
            sorted(uses, key=lambda each: (-uses[each], each))[:_MOST_COMPARED]
        )
        self._take({p: m for p, m in matches.items() if all(map(_is_dispensable, m))})
        pairs = self._matches_of(list(self._patterns.of_two_filters(self._waste())))
        for pattern, matched in pairs.items():
            self._try(pattern, matched, spares_lists=False)
        self._take(matches)
        return _joined(self._chosen)

    def _waste(self) -> list[Node]:
        return [node for node in self._nodes if node.need is Need.WASTE and node in self._reached]

    def _matches_of(self, patterns: list[Pattern]) -> dict[Pattern, list[Node]]:
        """Without the patterns that match a real page, or one that the site may add."""
        if not patterns:
            return {}
        real = (node.url for node in self._nodes if node.need is Need.REAL)
        compiled = UrlPatterns(map(str, patterns))
        needed = chain(real, _future_pages(self._nodes, self._patterns.pagers))
        unsafe = {index for url in needed for index in compiled.matching(url)}
        safe = [pattern for index, pattern in enumerate(patterns) if index not in unsafe]
        matches: dict[Pattern, list[Node]] = {pattern: [] for pattern in safe}
        compiled = UrlPatterns(map(str, safe))
        for node in self._nodes if safe else ():
            for index in compiled.matching(node.url) if node.need is not Need.REAL else ():
                matches[safe[index]].append(node)
        return matches

    def _take(self, matches: dict[Pattern, list[Node]]) -> None:
        def merit(pattern: Pattern) -> float:
            matched = self._reached.keys() & matches[pattern]
            saved = sum(node.need is Need.WASTE for node in matched)
            others = sum(node.need is not Need.WASTE for node in matched)
            flaws = min(pattern.target.count("[") + others, 8)
            return saved * _PLAINNESS**flaws if saved >= max(_LEAST_SAVED, 2 * others) else 0

        left = list(matches)
        while left := sorted(filter(merit, left), key=merit):
            while left and not self._try(pattern := left.pop(), matches[pattern]):
                pass

    def _try(self, pattern: Pattern, matched: list[Node], *, spares_lists: bool = True) -> bool:
        samples = [node for node in matched if node.is_sample and node.worth is not Worth.ERROR]
        saved = {node: None for node in matched if node in self._reached}
        least = Need.WAY if spares_lists else Need.TEXT
        kept = [node for node in saved if node.need >= least and not _pages_a_view(node)]
        if not _is_proved(samples, saved):
            return False
        while _may_be_named(kept, most=len(samples) // _SAMPLES):
            for node in kept:
                saved.pop(node, None)
            now = reached(self._nodes, self._refused().union(saved))
            cut_off = (node for node in self._reached if node not in now)
            if not (lost := next((node for node in cut_off if node.must_stay_in_reach), None)):
                self._chosen[pattern] = Choice("exclude", pattern, list(saved), kept)
                self._reached = now
                return True
            kept += filter(saved.__contains__, self._way_to(lost))
        return False

    def _way_to(self, node: Node | None) -> Iterator[Node]:
        while node:
            yield node
            node = self._reached[node]

    def _refused(self) -> set[Node]:
        return {node for choice in self._chosen.values() for node in choice.saved}


def _is_proved(samples: Sequence[Node], saved: Collection[Node]) -> bool:
    """It takes more to call a section useless than a view."""
    is_section = 2 * sum(node.derivation is Derivation.OWN for node in saved) > len(saved)
    views = sum(node.need is Need.VIEW for node in saved)
    needed = max(_SECTION_SAMPLES if is_section else _SAMPLES, _SAMPLES * views)
    return len(saved) >= _LEAST_SAVED and len(samples) >= needed


def _may_be_named(exceptions: Sequence[Node], *, most: int) -> bool:
    """Not a list, whose next page the rule would refuse, nor two of a sort, which has more."""
    queries = [parts_of(node.url) for node in exceptions if "?" in node.url]
    sorts = {(parts.address, *sorted(dict(parts.params))) for parts in queries}
    has_list = any(
        node.is_next
        or (node.need < Need.TEXT and "?" in node.url and node.worth is not Worth.REDIRECT)
        for node in exceptions
    )
    return (
        len(exceptions) <= min(most, _MOST_EXCEPTIONS)
        and len(sorts) == len(queries)
        and not has_list
    )


def _is_dispensable(node: Node) -> bool:
    return node.need not in (Need.SPARE, Need.VIEW) or not node.is_near


def _pages_a_view(node: Node) -> bool:
    """The next page of a list that is itself not needed."""
    first = node
    while first.is_next and first.parent:
        first = first.parent
    return node.is_next and node.need is Need.WAY and first.need is Need.WASTE


def _joined(choices: Mapping[Pattern, Choice]) -> list[Choice]:
    alike: defaultdict[tuple[Pattern, tuple[Node, ...]], list[Pattern]] = defaultdict(list)
    for pattern, choice in choices.items():
        alike[pattern._replace(middle=()), tuple(choice.exceptions)].append(pattern)
    joined = []
    for (form, kept), patterns in alike.items():
        middle = tuple(sorted(each for pattern in patterns for each in pattern.middle))
        saved = [node for pattern in patterns for node in choices[pattern].saved]
        joined.append(Choice("exclude", form._replace(middle=middle), saved, list(kept)))
    return sorted(joined, key=lambda choice: -len(choice.saved))


def _future_pages(nodes: Iterable[Node], pagers: Collection[str]) -> Iterator[str]:
    """For each sort of real page: its next page, and siblings with other numbers or names."""
    sorts = {without_numbers(n.url): n.url for n in nodes if n.need is Need.REAL and n.worth}
    for url in islice(sorts.values(), _MOST_DESCRIBED):
        parts = parts_of(url)
        target = url.removeprefix(parts.origin)
        yield parts.origin + re.sub(r"(?<=[=/])[1-9]\d*\b", "987", target)
        yield from (f"{url}{'&' if parts.params else '?'}{name}=987" for name in pagers)
        if not parts.params:
            yield parts.origin + re.sub(r"[^/:]+(/?)$", r"next-week\1", target)
