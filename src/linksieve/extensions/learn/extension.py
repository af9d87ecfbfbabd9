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

# In pages. The looks grow rarer, so that they cost a large crawl next to nothing.
_FIRST_LOOK, _GROWTH, _LONGEST_GAP = 50, 0.3, 20_000
_TRAPPED = "trapped"
_BEGINS = (
    "The site makes URLs without end, so the crawl now skips those that only repeat the pages "
    "that it has. The summary lists them. To crawl them all, use --no-learn-rules."
)


class TrapWatch(Extension):
    _learning: "Learning | None" = None
    _suspects = 0
    _next_look: float = _FIRST_LOOK

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if "learn_rules" in plan.changed:
            writer.forget_extension_state(STATE)

    async def opened(self) -> None:
        if self.crawl.plan.settings.learn_rules or self.crawl.store.extension_value(STATE, _TRAPPED):
            await self._begin_learning()

    def rank(self, record: UrlRecord) -> int:
        return self._learning.rank(record) if self._learning else 0

    def refusal(self, record: UrlRecord) -> Verdict | None:
        return self._learning.refusal(record) if self._learning else None

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        if self._learning:
            self._learning.recorded(record, result)
        elif "?" in record.url or not record.url.endswith(".html"):
            self._suspects += 1
            if self._suspects >= self._next_look:
                self.crawl.commit_soon()

    async def committed(self) -> None:
        if self._learning or self._suspects < self._next_look:
            return
        from linksieve.extensions.learn.traps import is_in_trap

        crawl = self.crawl
        self._next_look = self._suspects + min(_GROWTH * self._suspects, _LONGEST_GAP)
        if not (crawl.counts["queued"] and is_in_trap(crawl.store)):
            return
        self._next_look = float("inf")
        if _learns_by_default(crawl.plan):
            crawl.warn(_BEGINS)
            crawl.store.set_extension_state(STATE, _TRAPPED, "1")
            await self._begin_learning()
        elif not crawl.plan.meta.refreshing:
            from linksieve.extensions.learn.warning import warning_lines

            if lines := list(warning_lines(crawl.store, str(crawl.plan.path))):
                crawl.warn("\n".join(lines))

    async def drained(self) -> None:
        if self._learning:
            self._learning.review()

    async def _begin_learning(self) -> None:
        from linksieve.extensions.learn.learning import Learning

        learning = Learning(self.crawl)
        await learning.catch_up()
        self._learning = learning


def _learns_by_default(plan: Plan) -> bool:
    """A limit ends the crawl anyway, and a spider chooses its own links."""
    settings = plan.settings
    limits = (settings.max_pages, settings.max_depth, settings.time_limit)
    is_limited = any(limit is not None for limit in limits)
    return settings.learn_rules is None and not (is_limited or plan.links_are_chosen)
