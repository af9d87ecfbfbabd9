"""Where a crawl went: its URLs grouped by path and by parameter."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from linksieve.core.urls import origin_of, target_of

_LEAST_SHARE = 0.02  # a smaller group is counted with its parent
_DEEPEST = 8

_NUMBER = re.compile(r"/\d+(?=/|$|\.[a-z]+$)")


def count_params(urls: Iterable[str]) -> list[tuple[str, int]]:
    """How many of the URLs have each query parameter, the most common first."""
    names: Counter[str] = Counter()
    for url in urls:
        pairs = re.split("[&;]", url.partition("?")[2])
        names.update({pair.partition("=")[0]: 1 for pair in pairs if pair})
    return names.most_common()


def count_paths(urls: Iterable[str]) -> list[tuple[str, int]]:
    """How many of the URLs have each path pattern, the most common first.

    Each URL counts once. A pattern that is too rare is counted as `*` in its parent folder.
    """
    patterns = Counter(map(_pattern, urls))
    least = max(2, patterns.total() * _LEAST_SHARE)
    by_depth: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for address, count in patterns.items():
        *folders, rest = address.split("/", _DEEPEST + 2)
        by_depth[len(folders)]["/".join((*folders, "*")) if "/" in rest else address] += count
    groups: Counter[str] = Counter()
    for depth in range(_DEEPEST + 2, 2, -1):
        rest_of: Counter[str] = Counter()
        for address, count in by_depth[depth].items():
            if count >= least and not address.endswith("/*"):
                groups[address] = count
            else:
                rest_of[address.rpartition("/")[0]] += count
        for folder, count in rest_of.items():
            if count >= least or depth == 3:
                groups[f"{folder}/*"] = count
            else:
                by_depth[depth - 1][f"{folder.rpartition('/')[0]}/*"] += count
    origins = set(map(origin_of, patterns))
    common = origins.pop() if len(origins) == 1 else ""
    return [(name.removeprefix(common), count) for name, count in groups.most_common()]


def _pattern(url: str) -> str:
    return origin_of(url) + _NUMBER.sub("/{n}", re.split("[?;]", target_of(url))[0])
