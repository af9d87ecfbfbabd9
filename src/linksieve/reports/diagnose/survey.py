"""Where a crawl went: its URLs grouped by path and by parameter."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

# A random sample of this size gives any share of the crawl to about half a percentage point.
SAMPLE_SIZE = 20_000
_LEAST_SHARE = 0.02  # a smaller group is counted with its parent
_DEEPEST = 8

_NUMBER = re.compile(r"/\d+(?=/|$|\.[a-z]+$)")


class Share(NamedTuple):
    """A path pattern or a parameter's name, and how many URLs have it."""

    name: str
    urls: int


@dataclass(frozen=True, slots=True)
class Survey:
    """Each list has its largest entry first. Every URL is counted in just one of `paths`."""

    total: int
    paths: list[Share]
    params: list[Share]

    @property
    def estimated(self) -> bool:
        """Whether the counts, other than `total`, are scaled up from a sample."""
        return self.total > SAMPLE_SIZE


class _Url(NamedTuple):
    origin: str
    path: str  # with "{n}" for each number
    params: Collection[str]


def survey(urls: Iterable[str]) -> Survey:
    """Read serialised URLs once, holding at most `SAMPLE_SIZE` of them."""
    sample, total = _sample(urls)
    parsed = list(map(_split, sample))
    names = Counter(name for url in parsed for name in url.params)

    def scaled(count: int) -> int:
        return round(count * total / len(sample))

    return Survey(
        total,
        [Share(name, scaled(count)) for name, count in _path_groups(parsed)],
        [Share(name, scaled(count)) for name, count in names.most_common()],
    )


def _sample(urls: Iterable[str]) -> tuple[list[str], int]:
    """A reservoir sample, the same at each run. Every n-th URL could keep step with a site."""
    chance = random.Random(0).random
    sample: list[str] = []
    total = 0
    for total, url in enumerate(urls, 1):
        if total <= SAMPLE_SIZE:
            sample.append(url)
        elif (place := chance() * total) < SAMPLE_SIZE:
            sample[int(place)] = url
    return sample, total


def _split(url: str) -> _Url:
    address, _, query = url.partition("?")
    root = address.index("/", 8)
    params = dict.fromkeys(pair.partition("=")[0] for pair in re.split("[&;]", query) if pair)
    return _Url(address[:root], _NUMBER.sub("/{n}", address[root:].partition(";")[0]), params)


def _path_groups(urls: list[_Url]) -> list[tuple[str, int]]:
    """From the deepest paths upwards, each that is too rare joins the `*` of its parent."""
    least = max(2, len(urls) * _LEAST_SHARE)
    levels: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for address, count in Counter(url.origin + url.path for url in urls).items():
        *folders, rest = address.split("/", _DEEPEST + 2)
        levels[len(folders)]["/".join((*folders, "*")) if "/" in rest else address] += count
    groups: Counter[str] = Counter()
    for level in range(_DEEPEST + 2, 2, -1):
        rest_of: Counter[str] = Counter()
        for address, count in levels[level].items():
            if count >= least and not address.endswith("/*"):
                groups[address] = count
            else:
                rest_of[address.rpartition("/")[0]] += count
        for folder, count in rest_of.items():
            if count >= least or level == 3:
                groups[f"{folder}/*"] = count
            else:
                levels[level - 1][f"{folder.rpartition('/')[0]}/*"] += count
    origins = {url.origin for url in urls}
    common = origins.pop() if len(origins) == 1 else ""
    return [(name.removeprefix(common), count) for name, count in groups.most_common()]
