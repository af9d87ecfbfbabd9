"""Fitting the number of connections to the limit on open files."""

from typing import NamedTuple

from linksieve.core import system

_RESERVED = 64  # for the crawl file, workers, a browser, and the program around us
_PER_REQUEST = 3  # a socket for each address family, and the resolver's


class Connections(NamedTuple):
    in_flight: int
    kept: int  # open between requests
    open_files: int


def fit_connections(concurrency: int) -> Connections:
    """Raise the soft limit if need be, and if that is not enough, make do with less."""
    kept = max(128, 2 * concurrency)
    needed = _RESERVED + _PER_REQUEST * concurrency + kept
    if (limit := system.raise_open_files(needed)) >= needed:
        return Connections(concurrency, kept, limit)
    available = limit - _RESERVED
    in_flight = max(1, min(concurrency, available // (_PER_REQUEST + 1)))
    kept = max(1, available - _PER_REQUEST * in_flight)
    return Connections(in_flight, kept, limit)
