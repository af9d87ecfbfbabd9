"""A spider's part in a fetch: the request, the callback, and the rules on the page's links."""

from collections import Counter
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

from linksieve.core import urls
from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.fetch.response import HttpRequest, HttpResponse, WantedBodies
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.parse.facts import Extras, PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import FoundLink, Links, PageProblem, links_were_left
from linksieve.core.rules.verdicts import REDIRECT, REQUEST, LinkAnnotation
from linksieve.core.settings.model import Settings
from linksieve.core.text import describe_error
from linksieve.spider import crawl_rules, specs
from linksieve.spider.matches import RuleMatches, all_refused
from linksieve.spider.output import CallbackOutput
from linksieve.spider.requests import Request, Resolved
from linksieve.spider.responses import Failure, HttpError, IgnoreRequest, Response
from linksieve.spider.runner import EVERY_STATUS, Handlers, SpiderRunner, ignored_meta
from linksieve.spider.specs import RequestSpec
from linksieve.spider.spiders import CloseSpider
from linksieve.spider.values import name_of

_LONGEST_REFRESH = 100  # seconds; as in Scrapy, a page that waits longer is a page of its own
_RENDERED = int(Extras.RENDERED)
_MOVES = (REDIRECT, "refresh")
_not_followed = partial(LinkAnnotation, "not-followed")
_NO_REDIRECTS = _not_followed("the spider asked that this redirect not be followed")


class SpiderTask(NamedTuple):
    spec: RequestSpec | None  # none for a URL from a sitemap
    secrets: str | None  # the part of the request that must stay out of the crawl file
    referrer: str | None
    must_follow: bool  # set by a URL rule, which overrides the spider rule's `follow`


class SpiderFetch:
    def __init__(self, runner: SpiderRunner, task: FetchTask, settings: Settings) -> None:
        self._runner = runner
        self._task = task
        self._given: SpiderTask = task.contexts[SpiderTask]
        self._settings = settings
        self._spec = self._given.spec or self._spec_by_rules()
        self._request = self._fresh_request()
        self._handlers = runner.handlers(self._request)
        self._output = CallbackOutput(self._add_request)
        self._requests: dict[tuple[str, str], FoundLink] = {}
        self._repeats: Counter[str] = Counter()
        self._secrets: dict[str, str] = {}

    def amend(self, plain: HttpRequest) -> None:
        """Turn the plain request into the one that the spider made."""
        request, task = self._request, self._task
        referer = _referer(self._given.referrer, task.url)
        if referer and self._runner.options.sends_referer:
            request.headers.setdefault("Referer", referer.encode())
        plain.method, plain.body = request.method, request.body
        plain.headers = request.headers.to_unicode_dict()
        plain.cookies = [*plain.cookies, *self._own_cookies]
        plain.html_only = self._handlers.callback is None
        plain.wants_body = WantedBodies(
            any_type=not plain.html_only,
            statuses=EVERY_STATUS if self._handlers.errback else self._runner.accepted(request),
            redirects=self._runner.unfollowed(request),
        )

    async def finish(self, result: FetchResult, http: HttpResponse, page: Page | None) -> None:
        facts, output = result.facts, self._output
        self._request.meta["depth"] = self._task.depth or 0
        self._request.headers.setdefault("User-Agent", self._user_agent().encode())
        if http.status is not None and self._own_cookies:
            added, removed = result.cookies or CookieChanges()
            result.cookies = CookieChanges([*self._own_cookies, *added], removed)

        if move := self._move(result, http, page):
            facts.links = self._moved_links(facts.links, *move)
        elif error := self._error(facts, http):
            await self._call_errback(error)
            facts.links = all_refused(facts.links, _NO_REDIRECTS)
        else:
            response = self._response(http, page)
            went_well = await self._call_back(response)
            result.callback_failed = not (went_well or output.items or self._requests)
            facts.links = self._ruled_links(facts.links, response, went_well)

        if self._requests:  # first, so that they win over a rule's request
            facts.links = Links.of([*self._requests.values(), *facts.links])
        facts.items = output.items
        facts.problems += dict.fromkeys([*ignored_meta(self._request), *output.problems])
        result.secrets = self._secrets
        result.stop = output.stop or self._count_items(len(output.items)) or result.stop

    # The request

    def _spec_by_rules(self) -> RequestSpec:
        rule = crawl_rules.first_match(self._runner.rules, self._task.url)
        return RequestSpec(rule.position, "") if rule else RequestSpec()

    def _fresh_request(self) -> Request:
        url = Resolved(self._task.url)
        return self._runner.codec.decode(self._spec, url, self._given.secrets)

    @cached_property
    def _own_cookies(self) -> list[Cookie]:
        """The request's cookies, without those for a domain that does not include this host."""
        given: Any = self._request.cookies
        cookies = []
        for each in given:
            host = urls.host_of(self._task.url).strip("[]")
            domain = each.get("domain", host).lstrip(".").lower()
            if f".{host}".endswith(f".{domain}"):
                is_shared = "domain" in each and not urls.address_of(host)
                name, value, path = each["name"], each["value"], each.get("path", "/")
                cookies.append(Cookie(domain, name, value, path, is_shared, "secure" in each))
        return cookies

    def _user_agent(self) -> str:
        named = (v for name, v in self._settings.headers.items() if name.lower() == "user-agent")
        return next(named, self._settings.user_agent)

    # Redirects

    def _move(
        self, result: FetchResult, http: HttpResponse, page: Page | None
    ) -> tuple[str, int | str] | None:
        """Where the request is redirected to, and why."""
        runner, request = self._runner, self._request
        if result.location and http.status:
            follows = http.status not in runner.unfollowed(request)
            return (result.location, http.status) if follows else None
        if not (page and page.refresh and runner.options.follows_refreshes):
            return None
        delay, target = page.refresh.delay, page.refresh.url
        is_obeyed = (
            delay < _LONGEST_REFRESH
            and urls.identity(target) != urls.identity(page.url)
            and not request.meta.get("dont_redirect")
            and page.tree.select_one("meta[http-equiv=refresh i]:not(noscript meta)") is not None
        )
        return (target, "meta refresh") if is_obeyed else None

    def _moved_links(self, links: Links, target: str, why: int | str) -> Links:
        moved = specs.redirected(self._fresh_request(), target, why)
        encoded = self._runner.encode(moved, self._spec.repeat, rule=self._spec.rule)
        self._secrets |= encoded.secrets
        others = Links.of(link for link in links if link.url != target or link.kind not in _MOVES)
        others = all_refused(others, _not_followed("the page refreshes to another"))
        return Links.of([FoundLink(target, REDIRECT, annotation=encoded.annotation), *others])

    # Calling back

    def _error(self, facts: PageFacts, http: HttpResponse) -> Exception | None:
        if facts.state == "skipped":
            return IgnoreRequest(facts.detail)
        if http.status is None or http.fault or (http.ok and facts.state == "failed"):
            detail = facts.detail or "no answer"
            return (TimeoutError if "timed out" in detail.lower() else ConnectionError)(detail)
        if http.ok or http.status in self._runner.accepted(self._request):
            return None
        return HttpError(self._response(http, None))

    def _response(self, http: HttpResponse, page: Page | None) -> Response:
        given = http.headers.items()
        headers = ((name, value.encode("latin-1")) for name, values in given for value in values)
        body = http.body or b""
        response = Response(self._task.url, http.status or 0, headers, body, self._request)
        if page:
            response._adopt_page(None if page.utf8 else page.html, page.encoding, page.base)
            if self._task.extras & _RENDERED:
                response.body = page.html.encode(response.encoding, "xmlcharrefreplace")
        return response

    async def _call_back(self, response: Response) -> bool:
        handlers = self._handlers
        if handlers.callback is None:
            return True
        call = partial(self._runner.answer, handlers, response)
        return await self._output.gather(f"callback {name_of(handlers.callback)}", call)

    async def _call_errback(self, error: Exception) -> None:
        if errback := self._handlers.errback:
            call = partial(errback, Failure(error, self._request))
            await self._output.gather(f"errback {name_of(errback)}", call)

    def _add_request(self, request: Request) -> None:
        url, annotation = self._encode(request, None)
        key = (urls.identity(url), annotation.variant)
        self._requests.setdefault(key, FoundLink(url, REQUEST, annotation=annotation))

    def _encode(self, request: Request, rule: int | None) -> tuple[str, LinkAnnotation]:
        tag = ""
        if request.dont_filter:
            self._repeats[request.url] += 1
            here = (self._task.url, self._spec.variant or None)
            tag = specs.repeat_tag(*here, request.url, self._repeats[request.url])
        url, annotation, secrets = self._runner.encode(request, tag, rule=rule)
        self._secrets |= secrets
        return url, annotation

    def _count_items(self, count: int) -> str | None:
        runner = self._runner
        runner.items_given += count
        is_enough = 0 < runner.options.item_limit <= runner.items_given
        return "closespider_itemcount" if is_enough else None

    # The rules

    def _ruled_links(self, links: Links, response: Response, went_well: bool) -> Links:
        if refusal := self._why_no_rules(self._handlers, went_well):
            return all_refused(links, refusal)
        if response._kind != "html":
            return all_refused(links, _NO_REDIRECTS)
        rules, problems = self._runner.rules, self._output.problems
        matches = RuleMatches(links, self._settings.max_links)
        added = [url for url, kind in zip(links.urls, links.kinds, strict=True) if kind == "plugin"]
        try:
            for rule, link, outcome, request in crawl_rules.decide(rules, response, added):
                if outcome == "outranked":
                    matches.outrank(link.url, rule.position)
                elif outcome != "taken":
                    matches.drop(link.url, f"dropped by the {outcome} of {rule.label}")
                elif request is None:
                    matches.take(link.url, link, rule.position, _taken_by(rule.position, link.text))
                else:
                    url, annotation = self._encode(request, rule.position)
                    matches.drop(link.url, f"changed by the process_request of {rule.label}")
                    matches.take(url, link, rule.position, annotation._replace(rule=rule.position))
        except CloseSpider as closing:
            self._output.stop = str(closing.reason) or "cancelled"
        except Exception as error:
            problems.append(PageProblem("spider rules", describe_error(error)))
            failed = _not_followed("a spider rule raised an exception on the linking page")
            return matches.links(lambda url: failed)
        if matches.is_cut:
            problems.append(links_were_left(self._settings.max_links))
        return matches.links(partial(crawl_rules.why_unmatched, self._runner.link_rules, response))

    def _why_no_rules(self, handlers: Handlers, went_well: bool) -> LinkAnnotation | None:
        if not self._runner.rules:
            why = "no callback requested it, and the spider has no rules"
            return LinkAnnotation("no-rule", why)
        if not went_well:
            return _not_followed("the linking page's callback raised an exception")
        if self._given.must_follow:
            return None
        if not handlers.is_ruled:
            return _not_followed("the linking page's request had a callback of its own")
        if handlers.rule is None:
            follows, why = self._settings.follow_links, "follow_links is off"
        else:
            follows, why = handlers.rule.follow, f"{handlers.rule.label} does not follow links"
        return None if follows else _not_followed(why)


@lru_cache(maxsize=4096)
def _taken_by(rule: int, text: str) -> LinkAnnotation:
    return LinkAnnotation(claim=specs.rule_spec(rule, text), rule=rule)


def _referer(source: str | None, target: str) -> str | None:
    """As in browsers: another origin gets only the origin, and http gets nothing from https."""
    if source is None or (source.startswith("https:") and target.startswith("http:")):
        return None
    origin = urls.origin_of(source)
    return source if origin == urls.origin_of(target) else f"{origin}/"
