"""Watching a crawl for a trap, and then learning rules or warning of it."""

from typing import TYPE_CHECKING

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store.writer import Writer
from linksieve.extensions.learn import STATE

if TYPE_CHECKING:
    from linksieve.extensions.learn.learning import Learning

# In pages that a trap could have made. A site of plain files has none, and is never looked at.
_FIRST_LOOK, _LONGEST_GAP = 30, 20_000
# So many of them for each other page are usual. It then takes ten times as many to cause a look.
_USUAL, _PATIENCE = 0.075, 10
_DEEP = 20  # links from a start URL
_MOST_NAMES = 10_000
_TRAPPED = "trapped"
_BEGINS = (
    "The crawl is in a trap, so it now skips URLs that only repeat the pages that it has. "
    "To crawl them all, use --no-learn-rules."
)


class TrapWatch(Extension):
    def __init__(self) -> None:
        self._learning: Learning | None = None
        self._suspects = self._since_look = 0
        self._excess = 0.0  # of those since the last look, beyond the usual share
        self._gap: float = _FIRST_LOOK
        self._names: set[str] = set()

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if "learn_rules" in plan.changed:
            writer.forget_extension_state(STATE)

    async def opened(self) -> None:
        was_trapped = self.crawl.store.extension_value(STATE, _TRAPPED)
        self._is_to_learn = bool(was_trapped or self.crawl.plan.settings.learn_rules)
        await self.committed()

    def rank(self, record: UrlRecord) -> int:
        return self._learning.rank(record) if self._learning else 0

    def refusal(self, record: UrlRecord) -> Verdict | None:
        return self._learning.refusal(record) if self._learning else None

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        if self._learning:
            self._learning.recorded(record, result)
        elif self._is_suspect(record):
            self._suspects += 1
            self._since_look += 1
            self._excess += 1
            if self._is_look_due():
                self.crawl.commit_soon()
        else:
            self._excess = max(self._excess - _USUAL, 0)

    async def committed(self) -> None:
        if self._learning:
            self._learning.committed()
        elif self._is_to_learn:
            # Shards may have left nothing to request, and reading all their pages takes long.
            if self.crawl.counts["queued"] or self.crawl.plan.meta.refreshing:
                await self._begin_learning()
        elif self._is_look_due():
            await self._look_for_trap()

    async def drained(self) -> None:
        if self._learning:
            self._learning.drained()

    def _is_look_due(self) -> bool:
        return max(self._excess, self._since_look / _PATIENCE) >= self._gap

    async def _look_for_trap(self) -> None:
        from linksieve.extensions.learn.traps import signs_of_trap

        crawl = self.crawl
        signs = signs_of_trap(crawl.store)
        self._excess = self._since_look = 0
        self._gap = min(signs.growth * self._suspects, _LONGEST_GAP)
        if not (signs.is_trap and crawl.counts["queued"]):
            return
        self._gap = float("inf")
        if _learns_by_default(crawl.plan):
            crawl.warn(_BEGINS)
            crawl.store.set_extension_state(STATE, _TRAPPED, "1")
            await self._begin_learning()
        elif not crawl.plan.meta.refreshing:
            from linksieve.extensions.learn.warning import warning_lines

            if lines := list(warning_lines(crawl.store, str(crawl.plan.path))):
                crawl.warn(" - ".join(lines))  # a line break would be shown as its code

    def _is_suspect(self, record: UrlRecord) -> bool:
        """It has parameters, lies on a long chain, or ends as an earlier path did."""
        url = record.url
        if "?" in url or ";" in url or record.level > _DEEP:
            return True
        if url.endswith(".html"):
            return False
        if (name := url.rstrip("/").rpartition("/")[2]) in self._names:
            return True
        if len(self._names) > _MOST_NAMES:
            self._names.clear()
        self._names.add(name)
        return False

    async def _begin_learning(self) -> None:
        from linksieve.extensions.learn.learning import Learning

        learning = Learning(self.crawl)
        await learning.catch_up()
        self._learning = learning


def _learns_by_default(plan: Plan) -> bool:
    """A limit ends the crawl anyway, and a spider chooses its own links."""
    settings = plan.settings
    limits = (
        settings.max_pages,
        settings.max_pages_per_host,
        settings.max_depth,
        settings.time_limit,
    )
    is_limited = any(limit is not None for limit in limits)
    return settings.learn_rules is None and not (is_limited or plan.links_are_chosen)
