"""A spider as the crawl sees it: its start requests, and its callbacks around each fetch."""

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import START_OVER, Plan, Start
from linksieve.core.errors import CrawlFileError
from linksieve.core.fetch.hooks import Exchange, PageHook, Proceed
from linksieve.core.fetch.response import HttpRequest
from linksieve.core.fetch.task import FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.settings.model import Settings
from linksieve.reports.diagnose.lint import lint_link_patterns
from linksieve.spider.callbacks import SpiderFetch, SpiderTask
from linksieve.spider.extractor import LinkExtractor
from linksieve.spider.runner import SpiderRunner
from linksieve.spider.specs import RequestSecrets, RequestSpec


class SpiderExtension(Extension):
    def __init__(self, runner: SpiderRunner) -> None:
        self._runner = runner

    async def plan(self, plan: Plan) -> None:
        runner, meta = self._runner, plan.meta
        for url, annotation, secrets in await runner.start():
            plan.starts.append(Start(url, annotation=annotation))
            plan.secrets |= secrets
        given = list(map(RequestSecrets.load, plan.secrets.values()))
        plan.redactor = plan.redactor.including(value for each in given for value in each.values())
        if any(each.logs_in for each in given):
            meta.credentials.append("the cookies or headers of the start requests")
        meta.spider, meta.spider_rules = runner.name, runner.rule_labels
        meta.spider_arguments = runner.arguments
        is_same_spider = plan.stored.spider == meta.spider
        if is_same_spider and plan.stored.spider_arguments not in (None, runner.arguments):
            raise CrawlFileError(
                f"{plan.path} was made with other arguments for the spider; {START_OVER}"
            )
        if is_same_spider and meta.spider_rules != plan.stored.spider_rules:
            plan.restarts_update = True
            if not plan.settings.update:
                raise CrawlFileError(
                    f"the spider's rules are not those of {plan.path}; use --update or --fresh"
                )
        for rule in runner.rules:
            if isinstance(extractor := rule.extractor, LinkExtractor):
                plan.warnings += lint_link_patterns(
                    rule.label, [*extractor._allow, *extractor._deny]
                )
        self.page_hook = _SpiderHook(runner, plan.settings)

    def hears_refusal(self, record: UrlRecord) -> bool:
        return self._runner.has_errback(RequestSpec.load(record.claim))

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        task.purpose, task.validators = "page", None  # a callback needs the body
        claim = record.claim and self.crawl.session.secrets.get(record.claim, record.claim)
        spec = None if claim is None else RequestSpec.load(claim)
        task.contexts[SpiderTask] = SpiderTask(
            spec,
            self.crawl.session.secrets.get(spec.secrets) if spec else None,
            self.crawl.state.table.get(record.parent).url if record.parent else None,
            bool(self.crawl.state.ruling(record).follows),
        )

    async def closed(self) -> None:
        meta = self.crawl.plan.meta
        if problem := await self._runner.close(meta.stop_reason or "", meta.stop_detail):
            self.crawl.writer.add_problem(meta.start_urls[0], "closed()", problem)


class _SpiderHook(PageHook):
    is_user_code = True

    def __init__(self, runner: SpiderRunner, settings: Settings) -> None:
        self._runner = runner
        self._settings = settings.portable()

    async def handle(self, task: FetchTask, request: HttpRequest, proceed: Proceed) -> Exchange:
        fetch = SpiderFetch(self._runner, task, self._settings)
        fetch.amend(request)
        exchange = await proceed()
        if exchange.result.is_final and exchange.result.facts.reason != "plugin":
            await fetch.finish(exchange.result, exchange.response, exchange.page)
        return exchange
