"""Choosing the few rules that `suggest` writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from linksieve.extensions.learn.choice import Choice
from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.exclusions import Exclusions
from linksieve.extensions.learn.needless import needless_params
from linksieve.extensions.learn.nodes import Need, Node, merged
from linksieve.extensions.learn.parts import parts_of, series_of
from linksieve.extensions.learn.patterns import series_pattern

_MOST_RULES = 12
_LONG_CHAIN = 12
_ROOM_TO_GROW = {Derivation.DATE: 4, Derivation.PAST_THE_END: 10}  # times the pages needed today


def choose_rules(nodes: Sequence[Node]) -> list[Choice]:
    choices = [Choice("drop_params", name, copies) for name, copies in needless_params(nodes)]
    if dropped := {str(choice.rule) for choice in choices}:
        nodes = merged(nodes, lambda url: _without(url, dropped))
    choices += _budgets(nodes)
    return [*choices, *Exclusions(nodes).choose()][:_MOST_RULES]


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
        growth = _ROOM_TO_GROW.get(last.derivation)
        needed = max((at for at, node in enumerate(series) if node.need > Need.SPARE), default=0)
        if growth and _ends_long_chain(last) and len(series) - needed > 2 * _LONG_CHAIN:
            for node in series:  # so that no pattern refuses them all
                node.need = max(node.need, Need.WAY)
            budget = growth * (needed + _LONG_CHAIN)
            yield Choice("url_rules", series_pattern(last.url), series[needed + 1 :], [], budget)


def _ends_long_chain(node: Node) -> bool:
    series = series_of(node.url)
    for _ in range(_LONG_CHAIN):
        if node.parent is None or series_of((node := node.parent).url) != series:
            return False
    return True
