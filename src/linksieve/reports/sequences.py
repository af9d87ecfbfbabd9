"""Grouping items, and finding how sequences begin alike."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import takewhile
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def common_prefix(sequences: Iterable[Iterable[str]]) -> list[str]:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
