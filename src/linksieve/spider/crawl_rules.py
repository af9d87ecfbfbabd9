"""A CrawlSpider's rules, bound to one spider, and what they make of a page's links."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from linksieve.core.errors import InputError
from linksieve.core.rules.verdicts import LinkAnnotation
from linksieve.core.text import suggestion
from linksieve.spider.extractor import LinkExtractor
from linksieve.spider.requests import Callback, Request
from linksieve.spider.responses import Link, Response
from linksieve.spider.specs import rule_request, rule_spec
from linksieve.spider.spiders import CrawlSpider, Rule
from linksieve.spider.unmatched import LinkRule, misses
from linksieve.spider.values import name_of

Function = Callable[..., Any]


class BoundRule(NamedTuple):
    position: int  # from 0
    label: str
    extractor: LinkExtractor
    follow: bool
    cb_kwargs: dict[str, Any]
    callback: Function | None
    errback: Function | None
    process_links: Function | None
    process_request: Function | None


Outcome = Literal["taken", "outranked", "process_links", "process_request"]
# What one rule did with one link, and what its `process_request` gave: without that hook, a taken
# link needs no Request of its own. A bare tuple, since there is one for every link.
Decision: TypeAlias = tuple[BoundRule, Link, Outcome, Request | None]


def method_of(spider: object, function: Callback | None, role: str) -> Function | None:
    if function is None or callable(function):
        return function
    if not isinstance(function, str):
        raise InputError(f"{role} should be a function or a method's name, not {function!r}")
    method: Function | None = getattr(spider, function, None)
    if not callable(method):
        hint = suggestion(function, (name for name in dir(spider) if not name.startswith("__")))
        raise InputError(f"{role}: {type(spider).__name__} has no method '{function}'{hint}")
    return method


def bind(spider: object) -> list[BoundRule]:
    rules: Any = spider.rules if isinstance(spider, CrawlSpider) else ()
    if isinstance(rules, Rule):
        raise InputError("rules should be a list or a tuple; a tuple of one needs a comma")
    return [_bound(spider, index, rule) for index, rule in enumerate(rules)]


def decide(
    rules: Sequence[BoundRule], response: Response, added: Sequence[str]
) -> Iterator[Decision]:
    """Apply the rules in order to the page's links, and to the URLs that plugins `added`."""
    # The spider's code may change the page's tree, so rules share a scan only if none of it runs.
    response._scans.clear()
    response._shares_scans = not any(map(_runs_spider_code, rules))
    taken: set[Link] = set()
    for rule in rules:
        offered = []
        for link in [*rule.extractor.extract_links(response), *_offer(rule, added)]:
            if taken and link in taken:
                yield rule, link, "outranked", None
            else:
                offered.append(link)
        kept = offered
        if rule.process_links:
            before = [Link(link.url) for link in offered]  # the hook may change them in place
            kept = _checked_links(rule.process_links(offered))
            remaining = {link.url for link in kept}
            gone = (link for link in before if link.url not in remaining)
            yield from ((rule, link, "process_links", None) for link in gone)
        if rule is not rules[-1]:
            taken.update(kept)
        if rule.process_request is None:
            yield from [(rule, link, "taken", None) for link in kept]
        else:
            yield from (_requested(rule, rule.process_request, link, response) for link in kept)


def _runs_spider_code(rule: BoundRule) -> bool:
    is_plain = type(rule.extractor) is LinkExtractor and not rule.extractor._scan.process_value
    return bool(rule.process_links or rule.process_request or not is_plain)


def why_unmatched(rules: tuple[LinkRule, ...], response: Response, url: str) -> LinkAnnotation:
    """For a link that no extractor kept."""
    for _, reason, detail, index in misses(rules, url):
        if reason != "extension":
            break
        if link := rules[index].extractor._left_file(response, url):
            # A URL rule may still admit the file, and then this rule's callback gets it.
            return LinkAnnotation(reason, detail, claim=rule_spec(index, link.text))
    return LinkAnnotation(reason, detail)


def first_match(rules: Sequence[BoundRule], url: str) -> BoundRule | None:
    """The rule for a URL that was not found on a page, such as one from a sitemap."""
    return next((rule for rule in rules if _offer(rule, [url])), None)


def _offer(rule: BoundRule, urls: Sequence[str]) -> list[Link]:
    """A bare URL is in no region of a page, and has no text."""
    extractor = rule.extractor
    if not urls or not isinstance(extractor, LinkExtractor) or extractor._scan.regions:
        return []
    return extractor._kept(map(Link, urls))


def _requested(rule: BoundRule, hook: Function, link: Link, response: Response) -> Decision:
    request = hook(rule_request(rule.position, link.url, link.text), response)
    if request is None:
        return rule, link, "process_request", None
    if not isinstance(request, Request):
        kind = type(request).__name__
        raise TypeError(f"process_request should return a Request or None, not a {kind}")
    return rule, link, "taken", request


def _checked_links(given: Any) -> list[Link]:
    links = None if given is None else list(given)
    if links is None or not all(isinstance(link, Link) for link in links):
        raise TypeError("process_links should return a list of Links")
    if relative := next((link.url for link in links if "://" not in link.url), None):
        raise ValueError(f"process_links gave '{relative:.200}', which is not an absolute URL")
    return links


def _bound(spider: object, index: int, rule: Any) -> BoundRule:
    name = f"spider rule {index + 1}"
    for part, kind in ((rule, "Rule"), (getattr(rule, "link_extractor", None), "LinkExtractor")):
        if type(part).__module__.startswith("scrapy."):
            raise InputError(f"{name} uses Scrapy's {kind}; import it from linksieve")
    if not isinstance(rule, Rule):
        raise InputError(f"{name} should be a Rule, not a {type(rule).__name__}")
    extractor = rule.link_extractor
    if isinstance(extractor, type) or not hasattr(extractor, "extract_links"):
        raise InputError(f"{name} should start with a LinkExtractor(...), not {extractor!r}")
    functions = {
        role: method_of(spider, getattr(rule, role) or None, f"{name}, {role}")
        for role in ("callback", "errback", "process_links", "process_request")
    }
    parts = [getattr(extractor, "_description", type(extractor).__name__)]
    if callback := functions["callback"]:
        parts.append(f"callback={name_of(callback)}")
    if bool(rule.follow) == bool(callback):  # not the default
        parts.append(f"follow={bool(rule.follow)}")
    label = f"{name} ({', '.join(parts)})"
    return BoundRule(index, label, extractor, bool(rule.follow), rule.cb_kwargs, **functions)
