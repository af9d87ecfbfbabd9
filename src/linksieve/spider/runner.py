"""One spider, as the engine sees it: settings, start requests, and who answers each request."""

import inspect
import operator
import sys
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.parse.records import PageProblem
from linksieve.core.text import describe_error
from linksieve.spider import crawl_rules, options
from linksieve.spider.arguments import digest_of
from linksieve.spider.crawl_rules import BoundRule, Function, method_of
from linksieve.spider.output import results_of
from linksieve.spider.requests import Request
from linksieve.spider.responses import Response
from linksieve.spider.specs import BY_RULE, EncodedRequest, RequestCodec, RequestSpec, repeat_tag
from linksieve.spider.spiders import CloseSpider, CrawlSpider, Spider
from linksieve.spider.unmatched import LinkRule
from linksieve.spider.unsupported import IGNORED_META, REFUSED_MEMBERS

EVERY_STATUS = range(1000)
_SETTINGS_AS_ATTRIBUTES = ("download_delay", "download_timeout", "download_maxsize", "user_agent")
# What `closed` is told, in Scrapy's words.
_CLOSE_REASONS = {
    "interrupted": "shutdown",
    "done": "finished",
    "max-depth": "finished",
    "max-pages": "closespider_pagecount",
    "time-limit": "closespider_timeout",
}


class Handlers(NamedTuple):
    """The functions that handle the response to one request."""

    callback: Function | None
    errback: Function | None
    rule: BoundRule | None
    # A request with a callback of its own is outside the rules.
    is_ruled: bool


class SpiderRunner:
    def __init__(self, spider: type[Spider] | Spider, arguments: Mapping[str, Any]) -> None:
        self.spider = spider = _instance(spider, arguments)
        self.name = spider.name or type(spider).__name__
        self.arguments = digest_of(self.name, arguments)
        self.rules = crawl_rules.bind(spider)
        self.link_rules = tuple(LinkRule(rule.label, rule.extractor) for rule in self.rules)
        self.codec = RequestCodec(spider)
        self.options = options.SpiderOptions(options.SpiderSettings())
        self.items_given = 0

    def settings(
        self,
        given: Sequence[Mapping[str, Any]],
        warn: Callable[[str], None],
        also_read: tuple[str, ...] = (),
    ) -> dict[str, Any]:
        """Merge `custom_settings`, the spider's attributes and each given set. Later ones win."""
        spider, custom = self.spider, self.spider.custom_settings or {}
        if not isinstance(custom, Mapping):
            raise InputError("custom_settings should be a dict")
        attributes: dict[str, Any] = {
            name.upper(): value
            for name in _SETTINGS_AS_ATTRIBUTES
            if isinstance(value := getattr(spider, name, None), str | int | float)
        }
        if domains := _domains_of(spider):
            attributes["allowed_domains"] = domains
        chosen: dict[str, Any] = {}
        spider.settings = options.SpiderSettings()
        for layer in (custom, attributes, *given):
            chosen |= options.translate(layer)
            spider.settings.update({name: layer[name] for name in layer if name.isupper()})
        self.options = options.SpiderOptions(spider.settings)
        for warning in options.unused(spider.settings, also_read):
            warn(warning)
        if getattr(spider, "rules", None) and not isinstance(spider, CrawlSpider):
            warn(f"{type(spider).__name__} has rules, which only a CrawlSpider uses")
        if chosen.get("workers") not in (None, 0, "0") or chosen.get("cluster"):
            _send_by_value(type(spider))
            if self.options.item_limit:
                warn("CLOSESPIDER_ITEMCOUNT is counted in each worker on its own")
        return chosen

    async def start(self) -> list[EncodedRequest]:
        """The start requests, with their URLs as the spider gave them."""
        spider, starts = self.spider, []  # `-a start=URL` may hide the method on the instance
        domains = _domains_of(spider)
        times: Counter[str] = Counter()
        try:
            async for request in results_of(type(spider).start(spider)):
                if not isinstance(request, Request):
                    raise TypeError(f"only Requests are supported, not a {type(request).__name__}")
                url = urls.resolve(request.url) or request.url
                times[url] += 1
                tag = repeat_tag("start", url, times[url])
                starts.append(self.encode(request, tag, secrets_key=tag)._replace(url=request.url))
        except CloseSpider as closing:
            raise InputError(f"{self.name} closed before it began: {closing.reason}") from None
        except Exception as error:
            raise InputError(f"the start of {self.name}: {describe_error(error)}") from error
        if not starts:
            raise InputError(f"{self.name} made no start request; give it start_urls, or start")
        if _domains_of(spider) != domains:
            raise InputError(f"{self.name} changes allowed_domains in start; set it in __init__")
        self.codec.values.end_of_starts()
        return starts

    def encode(
        self, request: Request, tag: str, *, rule: int | None = None, secrets_key: str = ""
    ) -> EncodedRequest:
        """`tag` is unique to this request. With `dont_filter`, it makes the request distinct."""
        handlers = self.handlers(request)  # a misspelt name is reported where it was written
        self.accepted(request)  # and so is a status that is no number
        self.unfollowed(request)
        return self.codec.encode(
            request,
            repeat=tag if request.dont_filter else "",
            rule=handlers.rule.position if handlers.rule else rule,
            secrets_key=secrets_key,
        )

    def handlers(self, request: Request) -> Handlers:
        spider, callback, errback = self.spider, request.callback, request.errback
        rule = self._rule_of(request) if BY_RULE in (callback, errback) else None
        if rule and errback == BY_RULE:
            errback = rule.errback
        errback = method_of(spider, errback, "errback")
        if rule and callback == BY_RULE:
            return Handlers(rule.callback, errback, rule, is_ruled=True)
        if callback is None and isinstance(spider, CrawlSpider):
            own = spider.parse_start_url
            is_empty = getattr(own, "__func__", None) is CrawlSpider.parse_start_url
            return Handlers(None if is_empty else own, errback, None, is_ruled=True)
        return Handlers(method_of(spider, callback or "parse", "callback"), errback, None, False)

    def answer(self, handlers: Handlers, response: Response) -> Any:
        """What the callback gives for a response, in any of the forms that it may take."""
        assert handlers.callback is not None
        keywords = (handlers.rule.cb_kwargs if handlers.rule else {}) | response.cb_kwargs
        given = handlers.callback(response, **keywords)
        process: Any = getattr(type(self.spider), "process_results", CrawlSpider.process_results)
        if not handlers.is_ruled or process is CrawlSpider.process_results:
            return given

        async def processed() -> Any:
            return process(self.spider, response, [each async for each in results_of(given)])

        return processed()

    def accepted(self, request: Request) -> Container[int]:
        """The statuses beyond 2xx that the callback is to see."""
        if request.meta.get("handle_httpstatus_all"):
            return EVERY_STATUS
        if "handle_httpstatus_list" in request.meta:
            return _statuses(request.meta["handle_httpstatus_list"])
        if self.options.allows_every_status:
            return EVERY_STATUS
        allowed = self.options.allowed_statuses
        return _statuses(getattr(self.spider, "handle_httpstatus_list", allowed))

    def unfollowed(self, request: Request) -> Container[int]:
        """The statuses with which a redirect is an answer, and is not followed."""
        meta, follows = request.meta, self.options.follows_redirects
        if meta.get("dont_redirect") or meta.get("handle_httpstatus_all") or not follows:
            return EVERY_STATUS
        of_spider = getattr(self.spider, "handle_httpstatus_list", ())
        return _statuses(meta.get("handle_httpstatus_list")) + _statuses(of_spider)

    def has_errback(self, spec: RequestSpec) -> bool:
        if spec.text is not None or spec.errback == BY_RULE:
            return any(rule.errback for rule in self.rules if spec.rule in (rule.position, None))
        return spec.errback is not None

    async def close(self, stop_reason: str, detail: str | None) -> str | None:
        """Call the spider's `closed`, and give the problem if it raises."""
        closed = getattr(self.spider, "closed", None)
        try:
            if callable(closed):
                given = closed(_CLOSE_REASONS.get(stop_reason) or detail or stop_reason)
                if inspect.isawaitable(given):
                    await given
        except Exception as error:
            return describe_error(error)
        return None

    def _rule_of(self, request: Request) -> BoundRule:
        index = request.meta.get("rule")
        if not (isinstance(index, int) and 0 <= index < len(self.rules)):
            raise ValueError(
                "a rule's request lost meta['rule']; add to its meta, do not replace it"
            )
        return self.rules[index]


def ignored_meta(request: Request) -> list[PageProblem]:
    """A problem for each of this request's meta keys that Scrapy supports and we ignore."""
    keys = sorted(IGNORED_META.intersection(request.meta))
    messages = (f"meta['{key}'] is not supported, and had no effect" for key in keys)
    return [PageProblem("request", message) for message in messages]


def _instance(spider: Any, arguments: Mapping[str, Any]) -> Spider:
    kind = spider if isinstance(spider, type) else type(spider)
    if not issubclass(kind, Spider):
        raise InputError(f"{kind.__name__} is not built on linksieve's Spider or CrawlSpider")
    for name, instead in REFUSED_MEMBERS.items():
        if getattr(spider, name, None) or name in arguments:
            raise InputError(f"{kind.__name__}.{name} is not supported: {instead}")
    if isinstance(spider, Spider):
        if arguments:
            raise InputError("spider_args go with a spider's class, not with an instance")
        return spider
    try:
        return kind(**arguments)
    except Exception as error:
        raise InputError(f"cannot make {kind.__name__}: {describe_error(error)}") from error


def _statuses(listed: Any) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, listed)) if listed else ()
    except TypeError:
        raise TypeError(f"handle_httpstatus_list should list numbers, not {listed!r}") from None


def _domains_of(spider: Spider) -> list[str]:
    domains = spider.allowed_domains or ()
    return sorted(filter(None, domains.split(",") if isinstance(domains, str) else domains))


def _send_by_value(kind: type) -> None:
    """A worker may be unable to import the spider's module, or be on a machine without it."""
    import cloudpickle

    module = sys.modules.get(kind.__module__)
    if module is not None and not kind.__module__.startswith("linksieve."):
        cloudpickle.register_pickle_by_value(module)
