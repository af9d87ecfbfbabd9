"""Plugins in a crawl: the stages that run in the coordinator, and those around a fetch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Stop
from linksieve.core.errors import CrawlFileError
from linksieve.core.fetch.hooks import Exchange, PageHook, Proceed
from linksieve.core.fetch.response import HttpRequest
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import Extras, PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import PageProblem
from linksieve.core.store import refresh
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Notes
from linksieve.core.store.writer import Writer
from linksieve.core.text import inert
from linksieve.extensions.plugins import PLUGIN_NAMES
from linksieve.extensions.plugins.base import NodePluginContext, NodePluginType
from linksieve.extensions.plugins.pipeline import Pipeline, PluginRun
from linksieve.extensions.plugins.steering import steered_links

_PAGE_STAGES = (NodePluginType.ON_HTML_PARSED, NodePluginType.ON_AFTER_SCAN)
_METADATA = ("title", "description", "h1", "canonical_url", "language", "robots")


class _SoFar(NamedTuple):
    """What the plugins did with a URL before this attempt to fetch it."""

    notes: Notes
    problems: Sequence[PageProblem] = ()
    is_screened: bool = False  # the ON_BEFORE_SCAN plugins have run


class Plugins(Extension):
    unshardable = "plugins"

    def __init__(self, given: Sequence[Any], graph_of: Callable[[Reader], Any]) -> None:
        """`graph_of` makes the `Graph` that plugins see before and after the crawl."""
        self._graph_of = graph_of
        self._pipeline = Pipeline(given)
        self.page_hook = _PluginHook(self._pipeline) if self._pipeline.plugins else None

    async def plan(self, plan: Plan) -> None:
        names = {plugin.name for plugin in self._pipeline.plugins}
        before = set(plan.stored[PLUGIN_NAMES])
        plan.meta[PLUGIN_NAMES], self._has_new = sorted(names), names != before
        if missing := ", ".join(sorted(before - names)):
            message = f"{plan.path} was made with plugins and does not resume without: {missing}"
            raise CrawlFileError(message)

    async def check(self, plan: Plan) -> None:
        if self._has_new and not (plan.is_new or plan.begins_update):
            plan.warnings.append("the new plugins will not see stored pages without --update")

    def outdate(self, plan: Plan, writer: Writer) -> None:
        writer.forget_problems("plugin")
        if plan.begins_update and self._has_new:
            refresh.outdate(writer, (page.task for page in refresh.fetched_pages(writer)))

    async def opened(self) -> None:
        await self._show_crawl(NodePluginType.BEFORE_CRAWL)

    async def admitted(self, record: UrlRecord) -> None:
        store, is_wanted = self.crawl.store, self._pipeline.has(NodePluginType.ON_NODE_CREATED)
        if not is_wanted or record.outcome or store.was_announced(record.id):
            return
        run = PluginRun.begin(record.url, record.click_depth, store.notes_of(record.id))
        await self._pipeline.run(NodePluginType.ON_NODE_CREATED, run)
        store.set_notes(record.id, run.notes(), announced=True)
        if not run.context.should_scan:
            self.crawl.record(record, _vetoed(run))
        self._take(run, record.url, record.id)

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        task.contexts[_SoFar] = _SoFar(self.crawl.store.notes_of(record.id))

    async def closed(self, stop: Stop) -> None:
        if stop.reason != "interrupted":
            await self._show_crawl(NodePluginType.AFTER_CRAWL)

    async def _show_crawl(self, stage: NodePluginType) -> None:
        if not self._pipeline.has(stage):
            return
        self.crawl.commit()
        meta = self.crawl.plan.meta
        with closing(self._graph_of(Reader.open(self.crawl.store.path, "after writing"))) as graph:
            stats = graph.get_stats()
            shown: dict[str, Any] = {"graph": graph, "config": meta.settings, "stats": stats}
            shown["pages_crawled"] = stats["scanned_nodes"]
            run = PluginRun(NodePluginContext(meta.start_urls[0], user_data=shown))
            await self._pipeline.run(stage, run, everywhere=True)
        self._take(run, meta.start_urls[0], None)

    def _take(self, run: PluginRun, url: str, task: int | None) -> None:
        for source, message in run.problems:
            self.crawl.store.add_problem(url, source, message, task)
        if run.stop:
            self.crawl.stop("stopped", run.stop)


class _PluginHook(PageHook):
    is_user_code = True

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.needs_tree = pipeline.has(*_PAGE_STAGES)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with ExitStack() as stack:
            for plugin in self._pipeline.plugins:
                plugin.setup()
                stack.callback(plugin.teardown)
            yield

    async def handle(self, task: FetchTask, request: HttpRequest, proceed: Proceed) -> Exchange:
        if task.refusal:
            return await proceed()
        so_far: _SoFar = task.contexts[_SoFar]
        run = PluginRun.begin(task.url, task.depth, so_far.notes)
        if not so_far.is_screened:
            await self._pipeline.run(NodePluginType.ON_BEFORE_SCAN, run)
        exchange = await proceed() if run.context.should_scan else Exchange(_vetoed(run))
        result, facts = exchange.result, exchange.result.facts
        if exchange.page and self.needs_tree:
            await _show_page(self._pipeline, run, exchange.page, facts)
        if not task.extras & Extras.TEXT:
            run.context.user_data.pop("text_content", None)
        facts.user_data, facts.metadata = notes = run.notes()
        problems = list(dict.fromkeys([*so_far.problems, *run.problems]))
        facts.problems += problems
        result.stop = run.stop
        if facts.state != "fetched" or not result.is_final:
            result.contexts = {_SoFar: _SoFar(notes, problems, is_screened=True)}
        return exchange


def _vetoed(run: PluginRun) -> FetchResult:
    return FetchResult(PageFacts("skipped", "plugin", f"vetoed by {run.vetoed_by}"))


async def _show_page(pipeline: Pipeline, run: PluginRun, page: Page, facts: PageFacts) -> None:
    """Show a parsed page to the plugins, and turn what they did into facts."""
    context = run.context
    context.html, context.html_tree, context.response_status = page.html, page.tree, facts.status
    context.extracted_links = list(dict.fromkeys(facts.links.urls))
    context.user_data["text_content"] = page.text
    context.metadata |= {n: value for n in _METADATA if (value := getattr(facts, n)) is not None}
    for stage in _PAGE_STAGES:
        await pipeline.run(stage, run)

    context = run.context
    for name in _METADATA:
        if isinstance(value := context.metadata.get(name), str):
            del context.metadata[name]
            if value != getattr(facts, name):
                setattr(facts, name, inert(value))
    facts.links = steered_links(run, page, facts.links)
