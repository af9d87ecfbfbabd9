"""Finding similar texts among many, from their MinHash signatures, without comparing all pairs."""

from collections import defaultdict

import numpy

from linksieve.core.parse.main_text import SIGNATURE_SIZE

# The share of three-word runs that two texts have in common. One word in 27 changed leaves this.
THRESHOLD = 0.8
_ROWS_AT_ONCE = 50_000


def clusters(signatures: bytes | bytearray) -> list[list[int]]:
    """The row numbers of each set of similar signatures.

    Texts are compared only if they agree in a whole band of 8 bytes, and then only with the first
    that has that band. With 16 bands, that finds 95% of pairs at the threshold and 99% at 0.85.
    """
    rows = numpy.frombuffer(signatures, numpy.uint8).reshape(-1, SIGNATURE_SIZE)
    leaders = numpy.arange(len(rows))
    for band in rows.view(numpy.uint64).T:
        _, firsts, buckets = numpy.unique(band, return_index=True, return_inverse=True)
        candidates = firsts[buckets]
        pending = numpy.flatnonzero(candidates < leaders)
        for start in range(0, len(pending), _ROWS_AT_ONCE):
            some = pending[start : start + _ROWS_AT_ONCE]
            alike = some[(rows[some] == rows[candidates[some]]).mean(axis=1) >= THRESHOLD]
            leaders[alike] = candidates[alike]
    followers = defaultdict(list)
    for row in numpy.flatnonzero(leaders != numpy.arange(len(rows))).tolist():
        leaders[row] = leaders[leaders[row]]  # that row came earlier, so it is settled
        followers[int(leaders[row])].append(row)
    return [[leader, *others] for leader, others in followers.items()]
