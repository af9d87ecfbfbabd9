"""PageRank by power iteration.

Graph libraries take 50 bytes or more a link, which is a gigabyte for a million pages. This takes 4.
"""

import itertools
from array import array
from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

from linksieve.reports.audit.adjacency import Adjacency

_DAMPING = 0.85
_TOLERANCE = 1e-9
_SOURCES_AT_ONCE = 100_000


def pagerank(nodes: Sequence[int], targets: Adjacency) -> Sequence[float]:
    """The rank of each id. Links to and from anything but `nodes` do not count."""
    ids = len(targets)
    is_node = numpy.zeros(ids, bool)
    is_node[nodes] = True
    out_degree = numpy.zeros(ids, int)
    blocks: list[tuple[NDArray[numpy.int_], NDArray[numpy.uint32]]] = []
    for start in range(0, len(nodes), _SOURCES_AT_ONCE):
        sources = numpy.array(nodes[start : start + _SOURCES_AT_ONCE])
        lists = [targets[source] for source in sources.tolist()]
        linked = numpy.fromiter(itertools.chain.from_iterable(lists), numpy.uint32)
        owners = sources.repeat([*map(len, lists)])[is_node[linked]]
        out_degree += numpy.bincount(owners, minlength=ids)
        blocks.append((sources, linked[is_node[linked]]))

    uniform = is_node / max(1, len(nodes))
    ranks, change = uniform, 1.0
    while change > _TOLERANCE:
        shares = _DAMPING * ranks / numpy.maximum(out_degree, 1)
        new = numpy.zeros(ids)
        for sources, linked in blocks:
            new += numpy.bincount(linked, shares[sources].repeat(out_degree[sources]), ids)
        new += (1 - new.sum()) * uniform  # random jumps, and those from pages with no links
        ranks, change = new, abs(new - ranks).sum()
    return array("d", ranks.tobytes())
