"""Telling the user, while the crawl runs, that it is sinking into a trap."""

import time

from linksieve.core.engine.extension import Extension
from linksieve.core.rules.verdicts import REQUESTED

_FIRST_LOOK = 100  # pages
_TOO_SOON = 3.0  # seconds; a crawl that ends by then needs no warning before its summary


class TrapWatch(Extension):
    _next_look: float = _FIRST_LOOK

    async def opened(self) -> None:
        self._began = time.monotonic()

    async def committed(self) -> None:
        crawl = self.crawl
        counts = crawl.counts
        requested = sum(counts[state] for state in REQUESTED)
        if requested < self._next_look or not counts["queued"] or crawl.plan.meta.refreshing:
            return
        if time.monotonic() - self._began < _TOO_SOON:
            return
        from linksieve.extensions.learn.traps import find_trap

        # Ever more rarely, so that looking costs a large crawl nothing.
        self._next_look = 2 * requested
        if trap := find_trap(crawl.store):
            self._next_look = float("inf")
            crawl.warn(". ".join(trap.lines(str(crawl.plan.path))))
