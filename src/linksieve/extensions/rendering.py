"""Telling each rendered page what to wait for, how far to scroll, and about its stored copy."""

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import InputError
from linksieve.core.fetch.browser import check_selectors
from linksieve.core.fetch.completeness import RenderedCopy
from linksieve.core.fetch.task import FetchTask, PageActions
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import Extras
from linksieve.core.rules.models import URLRule
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import sieve_of_crawl
from linksieve.core.store import refresh
from linksieve.core.store.writer import Writer


class RenderedPages(Extension):
    async def check(self, plan: Plan) -> None:
        settings = plan.settings
        if not plan.settings.renders and settings.waits_or_scrolls:
            raise InputError(
                "wait_for and scroll are for rendered pages: add --render, "
                "or turn them off with --wait-for none --scroll 0"
            )
        wanted = {_actions(settings, rule).wait_for for rule in (None, *settings.url_rules)}
        if selectors := sorted(filter(None, wanted)):
            await check_selectors(selectors)

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if not plan.rules_changed:
            return
        before = Settings.checked(plan.stored.settings)
        old_sieve = sieve_of_crawl(before, plan.meta, None)
        changed = [
            page.task
            for page in refresh.fetched_pages(writer)
            if page.extras & Extras.RENDERED
            and _actions(before, old_sieve.ruling(page.url).rule)
            != _actions(plan.settings, plan.sieve.ruling(page.url).rule)
        ]
        refresh.outdate(writer, changed)

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        rule = record.ruling_by(self.crawl.plan.sieve).rule
        task.contexts[PageActions] = _actions(self.crawl.plan.settings, rule)
        is_rendered = task.extras & Extras.RENDERED
        if is_rendered and (copy := refresh.stored_page(self.crawl.store, record.id)):
            task.contexts[RenderedCopy] = RenderedCopy(*copy)


def _actions(settings: Settings, rule: URLRule | None) -> PageActions:
    return PageActions(
        settings.wait_for if rule is None or rule.wait_for is None else rule.wait_for,
        settings.scroll if rule is None or rule.scroll is None else rule.scroll,
    )
