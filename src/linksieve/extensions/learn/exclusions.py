"""Patterns that cover a crawl's useless URLs, and leave every real page in reach."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from linksieve.core.rules.url_patterns import UrlPatterns
from linksieve.extensions.learn.choice import Choice
from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.nodes import Need, Node, reached
from linksieve.extensions.learn.parts import parts_of, without_numbers
from linksieve.extensions.learn.patterns import Pattern, Patterns
from linksieve.extensions.learn.worth import Worth

_MOST_EXCEPTIONS = 5  # URLs that a rule may name, to leave them in
_SAMPLES, _SECTION_SAMPLES, _LEAST_SAVED = 3, 10, 10
_MOST_DESCRIBED, _MOST_COMPARED = 5000, 400  # URLs, and the commonest of their patterns
_LONGEST_URL = 2000  # as far as it is matched, since some patterns take quadratic time
_PLAINNESS = 0.92  # of two patterns that save about as much, the plainer is better


class Exclusions:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._patterns = Patterns(nodes)
        self._chosen: dict[Pattern, Choice] = {}
        self._reached = reached(nodes, set())

    def choose(self) -> list[Choice]:
        """Greedily. Only if a trap is still left may a rule match what could be of use later."""
        matches = self._matches_of(self._commonest_patterns())
        self._take({p: m for p, m in matches.items() if all(map(_is_dispensable, m))})
        pairs = self._matches_of(list(self._patterns.of_two_filters(self._waste())))
        for pattern, matched in pairs.items():
            self._try(pattern, matched, spares_lists=False)
        self._take(matches)
        return _joined(self._chosen)

    def _commonest_patterns(self) -> list[Pattern]:
        waste = self._waste()
        some = random.Random(0).sample(waste, min(len(waste), _MOST_DESCRIBED))
        uses = Counter(chain.from_iterable(map(self._patterns.of, some)))
        return [pattern for pattern, _ in uses.most_common(_MOST_COMPARED)]

    def _waste(self) -> list[Node]:
        return [node for node in self._nodes if node.need is Need.WASTE and node in self._reached]

    def _matches_of(self, patterns: list[Pattern]) -> dict[Pattern, list[Node]]:
        """Without the patterns that match a real page, or one that the site may add."""
        if not patterns:
            return {}
        real = (node.url for node in self._nodes if node.need is Need.REAL)
        compiled = UrlPatterns(map(str, patterns))
        needed = chain(real, _future_pages(self._nodes, self._patterns.pagers))
        unsafe = {index for url in needed for index in compiled.matching(url[:_LONGEST_URL])}
        safe = [pattern for index, pattern in enumerate(patterns) if index not in unsafe]
        matches: dict[Pattern, list[Node]] = {pattern: [] for pattern in safe}
        compiled = UrlPatterns(map(str, safe))
        for node in self._nodes if safe else ():
            for index in (
                compiled.matching(node.url[:_LONGEST_URL]) if node.need is not Need.REAL else ()
            ):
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
