"""Which pages of two sites have rare things in common, without comparing all pairs."""

from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

from linksieve.reports.migration.profiles import Hashes

# What more pages than this have is template. So no page is compared with more for one hash.
_MOST_PAGES = 20
_LONG = 5  # what a long block weighs against a short one


class Overlap:
    """Each page is a set of hashes. One weighs less the more pages of either site have it."""

    def __init__(self, old: Sequence[Hashes], new: Sequence[Hashes]) -> None:
        self._most = min(_MOST_PAGES, max(2, len(old) // 3, len(new) // 3))
        self._in_old = numpy.sort(_joined(old))
        hashes = _joined(new)
        order = numpy.argsort(hashes)
        self._in_new = hashes[order]
        self._owners = numpy.arange(len(new)).repeat([*map(len, new)])[order]

    def weight(self, hashes: Hashes) -> float:
        return float(self._weights(hashes).sum())

    def shared(self, hashes: Hashes) -> dict[int, float]:
        """The weight of what each new page has of these."""
        weights = self._weights(hashes)
        starts, counts = _found(self._in_new, hashes[weights > 0])
        rows = (starts - counts.cumsum() + counts).repeat(counts) + numpy.arange(counts.sum())
        pages, places = numpy.unique(self._owners[rows], return_inverse=True)
        sums = numpy.bincount(places, weights[weights > 0].repeat(counts))
        return dict(zip(pages.tolist(), sums.tolist(), strict=True))

    def _weights(self, hashes: Hashes) -> NDArray[numpy.float64]:
        pages = numpy.maximum(_found(self._in_old, hashes)[1], _found(self._in_new, hashes)[1])
        weights: NDArray[numpy.float64] = numpy.where(hashes & 1, _LONG, 1) / pages.clip(1)
        weights[pages > self._most] = 0
        return weights


def _joined(pages: Sequence[Hashes]) -> Hashes:
    return numpy.concatenate([numpy.empty(0, numpy.uint64), *pages])


def _found(among: Hashes, hashes: Hashes) -> tuple[NDArray[numpy.intp], NDArray[numpy.intp]]:
    """Where each begins in a sorted array, and how often it is there."""
    starts = among.searchsorted(hashes)
    return starts, among.searchsorted(hashes, "right") - starts
