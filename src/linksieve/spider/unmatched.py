"""Diagnosing a CrawlSpider's rules: faults in their patterns, and why none took a link.

This serves our spiders and Scrapy's. Both kinds of LinkExtractor have the attributes read here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from linksieve.reports.diagnose.lint import lint_link_patterns
from linksieve.spider.extractor import is_within

_UNMATCHED = "no spider rule matches it"


@dataclass(frozen=True, eq=False)  # so it is hashed by identity, whatever its extractor is
class LinkRule:
    label: str
    extractor: Any  # it may also be an object of the user's own class
    hooks: tuple[str, ...] = ()  # the names of those that could have dropped a link


class Miss(NamedTuple):
    closeness: int  # how near the rule came to taking the link
    reason: str
    detail: str
    rule: int = -1


def pattern_warnings(rules: Iterable[LinkRule]) -> Iterator[str]:
    for rule in rules:
        if hasattr(extractor := rule.extractor, "allow_res"):
            yield from lint_link_patterns(rule.label, [*extractor.allow_res, *extractor.deny_res])


@lru_cache(maxsize=20_000)
def misses(rules: tuple[LinkRule, ...], url: str) -> list[Miss]:
    """The closest first. There is always a last one, which names no rule."""
    found = [miss for index, rule in enumerate(rules) if (miss := _miss(index, rule, url))]
    return [*sorted(found, key=lambda miss: -miss.closeness), Miss(0, "no-rule", _UNMATCHED)]


def _miss(index: int, rule: LinkRule, url: str) -> Miss | None:
    """None if the rule is not meant for such URLs."""
    label, extractor, hooks = rule.label, rule.extractor, rule.hooks
    if hasattr(extractor, "allow_res"):
        if extractor.allow_res and not any(each.search(url) for each in extractor.allow_res):
            return None
        if extractor.allow_domains and not is_within(extractor.allow_domains, url):
            return None
        denials = [each.pattern for each in extractor.deny_res if each.search(url)]
        denials += [name for name in sorted(extractor.deny_domains) if is_within([name], url)]
        if denials:
            return Miss(1, "no-rule", f"{_UNMATCHED}; {label} denies it by {denials[0]}", index)
        path = url.partition("?")[0].lower()
        if suffix := max(filter(path.endswith, extractor.deny_extensions), key=len, default=None):
            return Miss(3, "extension", f"{suffix} is in the deny_extensions of {label}", index)
    if getattr(extractor, "restrict_xpaths", None):
        hooks = ("region", *hooks)
    elif getattr(extractor, "restrict_text", None):
        hooks = ("restrict_text", *hooks)
    causes = " or ".join(hooks) or "link extractor"
    return Miss(2, "no-rule", f"{label} matches the URL, but its {causes} left the link out", index)
