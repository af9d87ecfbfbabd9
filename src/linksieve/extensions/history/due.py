"""An update that requests only what is due.

The crawl begins with the start pages and those that their own history makes due, and takes every
other stored page as up to date. Each time the queue is empty, it queues the next group.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.store import runs, schedule
from linksieve.core.store.schedule import DAY
from linksieve.core.store.writer import Writer
from linksieve.extensions.comparison.comparison import Comparison

_LARGEST_SAMPLE = 100  # for an origin; it finds a change of 3% of the pages 19 times in 20
_MOST_CHANGED = 0.2  # of a sample; with more, the schedule cannot be trusted tonight


class DuePages(Extension):
    def outdate(self, plan: Plan, writer: Writer) -> None:
        if plan.begins_update:
            schedule.add_pages(writer)
        if plan.begins_update and plan.settings.due:
            schedule.outdate_due(writer, time.time(), plan.settings.max_age * DAY)

    async def opened(self) -> None:
        run = runs.last(self.crawl.store)
        is_due = self.crawl.plan.meta.updating and run and run.kind == "due"
        self._groups = self._next_groups() if is_due else iter(())

    async def drained(self) -> None:
        self.crawl.request_again(next(filter(None, self._groups), []))

    def _next_groups(self) -> Iterator[list[int]]:
        crawl, store = self.crawl, self.crawl.store
        crawl.commit()
        yield schedule.with_moved_lastmod(store)
        crawl.commit()
        samples = self._samples()
        yield [task for sample in samples.values() for task in sample]
        crawl.commit()
        yield [
            task for each in self._misjudged(samples) for task in schedule.of_origin(store, each)
        ]

    def _samples(self) -> dict[str, list[int]]:
        samples = {}
        rows = schedule.longest_unchecked(self.crawl.store)
        for (origin, pages), group in groupby(rows, itemgetter(0, 1)):
            size = math.ceil(min(pages / 5, 1.5 * math.sqrt(pages), _LARGEST_SAMPLE))
            samples[origin] = [task for *_, task in islice(group, size)]
        return samples

    def _misjudged(self, samples: dict[str, list[int]]) -> set[str]:
        """The origins that have more changes than their sitemap or their schedule foretold."""
        crawl, settings = self.crawl, self.crawl.plan.settings
        assert crawl.published
        pages = Comparison(
            crawl.published, crawl.store, settings.ignore_changes, pairs_origins=False
        ).pages()
        changed = {p.new.id: p.url for p in pages if p.old and p.new and "content" in p.changes}
        wrong = set(schedule.unannounced(crawl.store, changed))
        for origin in {origin for origin, _ in wrong}:
            schedule.doubt(crawl.store, origin, time.time() + settings.max_age * DAY)
        disproved = {origin for origin, was_believed in wrong if was_believed}
        for origin in disproved:
            crawl.warn(
                f"a page of {origin} changed and its lastmod did not, so all its pages are "
                f"requested, and for {settings.max_age:g} days their own history decides"
            )
        sampled = {task for sample in samples.values() for task in sample}
        hits = Counter(urls.origin_of(url) for task, url in changed.items() if task in sampled)
        stale = (o for o, count in hits.items() if count > max(1, _MOST_CHANGED * len(samples[o])))
        return disproved.union(stale)
