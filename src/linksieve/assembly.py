"""The one place that lists the extensions. Each is imported only by a crawl that uses it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from linksieve.core.engine.context import Listener
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import START_OVER, Plan
from linksieve.core.engine.run import run_crawl
from linksieve.core.engine.starts import Start
from linksieve.core.errors import CrawlFileError, InputError
from linksieve.core.settings.model import Settings
from linksieve.core.store.records import Meta
from linksieve.core.text import counted
from linksieve.extensions.action_watch import ActionWatch
from linksieve.extensions.learn.extension import TrapWatch
from linksieve.extensions.plugins import PLUGIN_NAMES
from linksieve.extensions.stored_spider import StoredSpider
from linksieve.nutch.loading import NUTCH_RULES
from linksieve.reports.diagnose.review import lint_before

_FAULTS_SHOWN = 8


async def crawl_into(
    path: Path,
    starts: Iterable[Start],
    given: Settings,
    listener: Listener,
    own: Sequence[Extension] = (),
) -> None:
    """`own` are the caller's extensions, such as a spider."""
    open_shards = None
    if given.shards:
        from linksieve.shards.supervisor import Supervisor

        open_shards = partial(Supervisor.open, partial(_extensions, (), in_shard=True))
    await run_crawl(path, starts, given, listener, partial(_extensions, own), open_shards)


def _extensions(
    own: Sequence[Extension], settings: Settings, stored: Meta, *, in_shard: bool = False
) -> Iterator[Extension]:
    """In the order in which their hooks run. The first page hook is the outermost."""
    has_past = stored.start_urls and not in_shard
    yield from own
    yield (actions := ActionWatch())
    if settings.nutch_conf or stored[NUTCH_RULES]:
        from linksieve.nutch.extension import NutchFilters

        yield NutchFilters()
    if stored[PLUGIN_NAMES] or settings.plugins:
        from linksieve.extensions.plugins.extension import Plugins
        from linksieve.reports.graph.graph import Graph

        yield Plugins(settings.plugins, Graph)
    if settings.sitemap or stored.settings.get("sitemap"):
        from linksieve.extensions.sitemaps.extension import Sitemaps

        yield Sitemaps()
    if settings.check_links or stored.settings.get("check_links"):
        from linksieve.extensions.linkcheck.extension import LinkChecks

        yield LinkChecks(actions)
    before = Settings.checked(stored.settings)
    if settings.renders or settings.waits_or_scrolls or before.waits_or_scrolls:
        from linksieve.extensions.rendering import RenderedPages

        yield RenderedPages()
    if settings.documents or before.documents:
        from linksieve.extensions.documents.extension import Documents

        yield Documents()
    if settings.warc or before.warc:
        from linksieve.extensions.warc.extension import WarcOutput

        yield WarcOutput()
    if has_past:
        from linksieve.extensions.history.loss import PageLoss

        yield PageLoss(settings)
    if settings.has_selectors or before.has_selectors:
        from linksieve.extensions.extract.extension import FieldExtraction

        yield FieldExtraction()
    if settings.ignore_changes:
        yield _IgnoredChanges()
    yield TrapWatch()
    if has_past:
        from linksieve.extensions.history.due import DuePages
        from linksieve.extensions.history.extension import History

        yield DuePages()
        yield History(settings)
    if not in_shard:
        yield _Checks()


class _IgnoredChanges(Extension):
    async def plan(self, plan: Plan) -> None:
        from linksieve.extensions.comparison.ignoring import IgnoredParts

        self.page_hook = IgnoredParts(plan.settings.ignore_changes)


class _Checks(Extension):
    async def plan(self, plan: Plan) -> None:
        spider = StoredSpider.of(plan.meta)
        made = StoredSpider.of(plan.stored).difference(spider.name, spider.arguments)
        if made and not plan.is_new:
            raise CrawlFileError(f"{plan.path} was made {made}, unlike this run; {START_OVER}")
        if plan.settings.site_url and not plan.local_servers:
            raise InputError("site_url is for a folder: name the folder in place of a start URL")
        if plan.settings.ignore_findings:
            from linksieve.reports.audit.selection import ignored_patterns

            ignored_patterns(plan.settings.ignore_findings)  # report a mistake before crawling

    async def check(self, plan: Plan) -> None:
        starts = plan.start_list.urls() if plan.start_list else plan.meta.start_urls
        faults = lint_before(plan.sieve, plan.settings, starts)
        plan.warnings += faults[:_FAULTS_SHOWN]
        if more := len(faults[_FAULTS_SHOWN:]):
            plan.warnings.append(
                f"the rules have {counted(more, 'more fault')}: see linksieve check"
            )
