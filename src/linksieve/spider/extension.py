"""A spider as the crawl sees it: its start requests, and its callbacks around each fetch."""

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Stop
from linksieve.core.engine.starts import Start
from linksieve.core.errors import CrawlFileError
from linksieve.core.fetch.hooks import Exchange, PageHook, Proceed
from linksieve.core.fetch.response import HttpRequest
from linksieve.core.fetch.task import FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.settings.model import Settings
from linksieve.extensions.stored_spider import StoredSpider
from linksieve.spider.callbacks import SpiderFetch, SpiderTask
from linksieve.spider.runner import SpiderRunner
from linksieve.spider.specs import RequestSecrets, RequestSpec
from linksieve.spider.unmatched import pattern_warnings


class SpiderExtension(Extension):
    unshardable = "a spider"

    def __init__(self, runner: SpiderRunner) -> None:
        self._runner = runner

    async def plan(self, plan: Plan) -> None:
        runner, stored = self._runner, StoredSpider.of(plan.stored)
        labels = [rule.label for rule in runner.rules]
        StoredSpider(runner.name, runner.arguments, labels).keep_in(plan.meta)
        starts = await runner.start()
        plan.starts = [Start(url, annotation=annotation) for url, annotation, _ in starts]
        plan.secrets |= {key: secret for *_, secrets in starts for key, secret in secrets.items()}
        plan.links_are_chosen = True
        given = list(map(RequestSecrets.load, plan.secrets.values()))
        plan.redactor = plan.redactor.including(value for each in given for value in each.values())
        if any(each.logs_in for each in given):
            plan.credentials.append("the cookies or headers of the start requests")
        if stored.name == runner.name and stored.rules != tuple(labels):
            plan.restarts_update = plan.accepts_loss = True
            if not plan.settings.update:
                raise CrawlFileError(
                    f"the spider's rules are not those of {plan.path}; use --update or --fresh"
                )
        plan.warnings += pattern_warnings(runner.link_rules)
        self.page_hook = _SpiderHook(runner, plan.settings)

    def hears_refusal(self, record: UrlRecord) -> bool:
        return self._runner.has_errback(RequestSpec.load(record.claim))

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        task.purpose, task.validators = "page", None  # a callback needs the body
        claim = record.claim and (self.crawl.secret(record.claim) or record.claim)
        spec = None if claim is None else RequestSpec.load(claim)
        task.contexts[SpiderTask] = SpiderTask(
            spec,
            self.crawl.secret(spec.secrets) if spec else None,
            self.crawl.task(record.parent).url if record.parent else None,
            bool(record.ruling_by(self.crawl.plan.sieve).follows),
        )

    async def closed(self, stop: Stop) -> None:
        if problem := await self._runner.close(*stop):
            self.crawl.store.add_problem(self.crawl.plan.meta.start_urls[0], "closed()", problem)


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
