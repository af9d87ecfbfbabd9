"""The sieve: every step that can admit or refuse a link without the network."""

import fnmatch
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from linksieve.core import urls
from linksieve.core.rules import verdicts
from linksieve.core.rules.actions import ACTION, why_action
from linksieve.core.rules.filters import FilterChain, RewriteScope, RuleList
from linksieve.core.rules.models import URLRule, url_rule_label
from linksieve.core.rules.patterns import PatternTimeout
from linksieve.core.rules.scope import Scope
from linksieve.core.rules.url_patterns import UrlPatterns
from linksieve.core.rules.verdicts import REDIRECT, SITEMAP, START, Step, Verdict, refusal

WAIVED_FOR_STARTS = frozenset({Step.LINK, Step.INCLUDE, Step.SCOPE, Step.EXTENSION})

_REWRITE_SCOPES: dict[str, RewriteScope] = {START: "inject", SITEMAP: "inject", REDIRECT: "fetcher"}
_NOFOLLOW_LINK = refusal(Step.LINK, "nofollow", "the link has rel=nofollow")
_NOFOLLOW_PAGE = refusal(Step.LINK, "nofollow", "the linking page's robots meta says nofollow")
_NOT_FOLLOWED = refusal(Step.FOLLOW, "not-followed", "follow_links is off")
_OUTSIDE_FOLDER = refusal(Step.SCOPE, "scope", "it is outside the folder")
_NOT_INCLUDED = refusal(Step.INCLUDE, "url-rule", "no include pattern matches")


class Ruling(NamedTuple):
    """All that depends on the URL alone. Many URLs share one ruling."""

    rule: URLRule | None
    rule_index: int | None
    # Every step that would refuse, since some links are excused from some steps.
    refusals: tuple[Verdict, ...]

    @property
    def priority(self) -> int:
        return self.rule.priority if self.rule else verdicts.DEFAULT_PRIORITY

    @property
    def is_asked_for(self) -> bool:
        """Whether a rule wants the URL, so that no learned or suggested rule may refuse it."""
        if (rule := self.rule) is None:
            return False
        has_budget = rule.max_pages is not None
        is_raised = rule.priority > verdicts.DEFAULT_PRIORITY
        is_read = rule.extract or rule.follow
        return bool(rule.should_scan or self.follows or is_read or has_budget or is_raised)

    @property
    def is_forced(self) -> bool:
        """Whether a rule's `should_scan` admits the URL, whatever later steps would say."""
        return bool(self.rule and self.rule.should_scan)

    @property
    def follows(self) -> bool | None:
        return self.rule.should_follow_links if self.rule else None

    @property
    def label(self) -> str | None:
        if self.rule is None or self.rule_index is None:
            return None
        return url_rule_label(self.rule_index, self.rule)

    @property
    def bar_to_link_check(self) -> Verdict | None:
        """A link check goes beyond the crawl, but not to an action, a trap or an excluded URL."""
        return self.first_refusal(range(Step.INCLUDE, Step.FETCH))

    def first_refusal(self, waived: Collection[int] = ()) -> Verdict | None:
        for verdict in self.refusals:
            if verdict.step not in waived:
                return verdict
        return None


@dataclass(kw_only=True)
class Sieve:
    url_rules: Sequence[URLRule]
    include: Sequence[str]
    exclude: Sequence[str]
    scope: Scope
    filters: FilterChain | None
    skip_extensions: Collection[str]
    drop_params: Sequence[str]
    follow_links: bool
    respect_nofollow: bool
    max_url_length: int
    max_segment_repeats: int
    max_redirects: int
    logged_in: bool
    # The URL of a built folder. It takes the place of the scope.
    folder_url: str | None
    # User code chooses the links, each with its own reason, in place of `follow_links` and
    # `skip_extensions`.
    links_are_chosen: bool = False
    guards_actions: bool = True  # not for a Scrapy project, which gets what Scrapy would give it

    def __post_init__(self) -> None:
        self._patterns = UrlPatterns([rule.pattern for rule in self.url_rules])
        self._included = UrlPatterns(self.include)
        self._excluded = UrlPatterns(self.exclude)
        self._suffixes = tuple(f".{name}" for name in self.skip_extensions)
        self._dropped = re.compile("|".join(map(fnmatch.translate, self.drop_params)))
        self._outside = lru_cache(maxsize=4096)(self._scope_refusal)
        self._shared = lru_cache(maxsize=4096)(self._new_ruling)
        filters = self.filters
        self.rewrites = bool(self.drop_params or (filters and filters.rewrites))
        # Whether two links to one URL can fare differently, annotations aside.
        self.weighs_links = self.respect_nofollow or bool(filters and filters.ignores_links)

    def rewrite(self, url: str, kind: str) -> str | Verdict:
        """The URL that a link of this kind stands for, or why it stands for none."""
        if len(url) > self.max_url_length:
            return url  # the trap guard will refuse it
        if "#" in url:  # a route, which may have a query of its own
            address, _, route = url.partition("#")
            rewritten = self.rewrite(address, kind)
            if isinstance(rewritten, Verdict):
                return rewritten
            return rewritten + urls.route_of(f"#{self._without_params(route)}")
        if self.filters and self.filters.rewrites:
            try:
                normalized = self.filters.normalize(url, _REWRITE_SCOPES.get(kind, "outlink"))
            except ValueError as error:
                return refusal(Step.FILTERS, "nutch", str(error))
            if (resolved := urls.resolve(normalized)) is None:
                return refusal(Step.FILTERS, "nutch", f"normalized to '{normalized}', not a URL")
            url = resolved
        return self._without_params(url)

    def _without_params(self, url: str) -> str:
        if self.drop_params and "?" in url:
            address, _, query = url.partition("?")
            # Each parameter with the separator before it, which older CGI programs write as ";".
            kept = "".join(
                pair
                for pair in re.findall("[&;][^&;]*", f"&{query}")
                if not self._dropped.match(unquote_plus(pair[1:].partition("=")[0]))
            )
            url = f"{address}?{kept[1:]}" if kept else address
        return url

    def meant_by(self, url: str, kind: str = "a") -> str:
        """The identity of the URL that the crawl would take a link to this one for."""
        meant = self.rewrite(url, kind) if self.rewrites else url
        return urls.identity(meant) if isinstance(meant, str) else url

    def page_refusal(self, page: Ruling) -> Verdict | None:
        """Why none of a page's links are followed."""
        if page.follows is False:
            return refusal(Step.FOLLOW, "not-followed", f"{page.label} does not follow links")
        return None if page.follows or self.links_are_chosen or self.follow_links else _NOT_FOLLOWED

    def link_refusal(
        self, source: str, target: str, kind: str, rel: str, annotation: verdicts.LinkAnnotation
    ) -> Verdict | None:
        """Why this one link does not count."""
        is_overruled = annotation.refused == ACTION and self.ruling(target).is_forced
        if annotation.refusal and not is_overruled:
            return annotation.refusal
        if self.respect_nofollow:
            if "nofollow" in rel.split():
                return _NOFOLLOW_LINK
            if annotation.nofollow:
                return _NOFOLLOW_PAGE
        if self.filters and self.filters.ignores_links:
            why = self.filters.ignore_link(source, target, redirect=kind == REDIRECT)
            return refusal(Step.LINK, "nutch", why) if why else None
        return None

    def chain_refusal(self, hops: int) -> Verdict | None:
        if hops <= self.max_redirects:
            return None
        return refusal(Step.TRAP, "trap", f"over max_redirects ({self.max_redirects}) in a row")

    def ruling(self, url: str) -> Ruling:
        index, final = None, self._trap(url)
        if final is None:
            index, final = self._by_rule(url)
        refusals: tuple[Verdict, ...] = ()
        if final:
            refusals = (final,)
        elif index is None or not self.url_rules[index].should_scan:
            refusals = tuple(self._later_refusals(url))
        return self._shared(index, refusals)

    def is_outside(self, url: str) -> bool:
        return self._why_outside(url) is not None

    def widen_scope(self, *origins: str) -> bool:
        """Take in the hosts that start URLs redirected to. False if nothing changes."""
        is_wider = False
        for origin in origins:
            if self.scope.is_default and not self.scope.covers(origin):
                self.scope.join(origin)
                self._outside.cache_clear()
                is_wider = True
        return is_wider

    def narrow_scope(self) -> None:
        """Undo every widening."""
        self.scope.joined_places.clear()
        self._outside.cache_clear()

    def rule_lists(self) -> list[RuleList]:
        labels = [url_rule_label(*numbered) for numbered in enumerate(self.url_rules)]
        patterns = [rule.pattern for rule in self.url_rules]
        excludes = [f"exclude ({pattern})" for pattern in self.exclude]
        includes = [f"include ({pattern})" for pattern in self.include]
        return [
            RuleList(labels, patterns, self._patterns.matching, "url_rules"),
            RuleList(excludes, self.exclude, self._excluded.matching, "exclude"),
            RuleList(includes, self.include, self._included.matching, "include"),
            *(self.filters.rule_lists() if self.filters else ()),
        ]

    def _new_ruling(self, index: int | None, refusals: tuple[Verdict, ...]) -> Ruling:
        return Ruling(None if index is None else self.url_rules[index], index, refusals)

    def _trap(self, url: str) -> Verdict | None:
        if len(url) > self.max_url_length:
            return refusal(Step.TRAP, "trap", f"over max_url_length ({self.max_url_length})")
        if url.count("/") - 2 > self.max_segment_repeats:
            segments = url.partition("?")[0].split("/")[3:]
            if len(segments) - len(set(segments)) >= self.max_segment_repeats:
                segment, count = Counter(segments).most_common(1)[0]
                if count > self.max_segment_repeats:
                    limit = f"max_segment_repeats ({self.max_segment_repeats})"
                    return refusal(Step.TRAP, "trap", f"'{segment}/' repeats over {limit}")
        return None

    def _by_rule(self, url: str) -> tuple[int | None, Verdict | None]:
        """The first URL rule that matches, and the refusal that it or an exclude pattern gives."""
        try:
            if (index := self._excluded.first(url)) is not None:
                return None, refusal(Step.URL_RULE, "url-rule", f"exclude ({self.exclude[index]})")
        except PatternTimeout as timeout:
            return None, _out_of_time(f"exclude ({self.exclude[timeout.index]})")
        try:
            index = self._patterns.first(url)
        except PatternTimeout as timeout:
            return None, _out_of_time(url_rule_label(timeout.index, self.url_rules[timeout.index]))
        if index is None or (rule := self.url_rules[index]).should_scan is not False:
            return index, None
        return index, refusal(Step.URL_RULE, "url-rule", url_rule_label(index, rule))

    def _later_refusals(self, url: str) -> Iterator[Verdict]:
        if self.guards_actions and (evidence := why_action(url, logged_in=self.logged_in)):
            yield refusal(Step.LINK, ACTION, evidence)
        try:
            if self.include and self._included.first(url) is None:
                yield _NOT_INCLUDED
        except PatternTimeout as timeout:
            yield _out_of_time(f"include ({self.include[timeout.index]})")
        if outside := self._why_outside(url):
            yield outside
        for opinion in self.filters.opinions(url) if self.filters else ():
            if not opinion.admits:
                yield refusal(Step.FILTERS, "nutch", opinion.detail)
        path = url.partition("?")[0].partition("#")[0].lower()
        if path.endswith(self._suffixes):
            suffix = next(suffix for suffix in self._suffixes if path.endswith(suffix))
            yield refusal(Step.EXTENSION, "extension", f"{suffix} is in skip_extensions")

    def _why_outside(self, url: str) -> Verdict | None:
        if self.folder_url is None:
            return self._outside(urls.origin_of(url))
        return None if f"{url}/".startswith(self.folder_url) else _OUTSIDE_FOLDER

    def _scope_refusal(self, origin: str) -> Verdict | None:
        if self.scope.covers(origin):
            return None
        where = "the start URLs' sites" if self.scope.is_default else "allowed_domains"
        return refusal(Step.SCOPE, "scope", f"{origin.partition('//')[2]} is outside {where}")


def _out_of_time(label: str) -> Verdict:
    return refusal(Step.URL_RULE, "url-rule", f"{label} ran out of time on this URL")
