"""Writing what a spider's rules decided onto a page's links, beside the annotations of plugins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.parse.page import MAX_ANCHOR_TEXT
from linksieve.core.parse.records import FoundLink, Links
from linksieve.core.rules.verdicts import LinkAnnotation
from linksieve.spider.responses import Link

# The kind of a link that only a rule found or made, such as an image or a rewritten URL.
RULE = "rule"


class _Target(NamedTuple):
    url: str  # to request
    identity: str


@dataclass(slots=True)
class _RuleMatch:
    url: str
    link: Link
    rule: int
    annotation: LinkAnnotation


class RuleMatches:
    """Which rule gets each URL that a page links to. The first rule to take it wins."""

    def __init__(self, links: Links, max_links: int) -> None:
        self.is_cut = False
        self._links = links
        self._max_links = max_links
        self._matches: dict[tuple[str, str], _RuleMatch] = {}  # by identity and variant
        self._dropped: dict[str, str] = {}
        # Nearly every URL that a rule takes is one of the page's links, already resolved.
        self._targets: dict[str, _Target | None] = {
            url: _Target(url, urls.identity(url)) for url in links.urls
        }

    def take(self, url: str, link: Link, rule: int, annotation: LinkAnnotation) -> None:
        if (target := self._target(url)) is None:
            return  # ftp and file links are no part of a crawl
        key = (target.identity, annotation.variant)
        if owner := self._matches.get(key):
            if owner.rule != rule:
                self.outrank(url, rule)
        elif len(self._matches) < self._max_links:
            self._matches[key] = _RuleMatch(target.url, link, rule, annotation)
        else:
            self.is_cut = True

    def outrank(self, url: str, rule: int) -> None:
        """This rule would have taken the URL, had an earlier one not."""
        target = self._target(url)
        match = self._matches.get((target.identity, "")) if target else None
        if match and rule != match.rule and rule not in match.annotation.outranked:
            match.annotation = _outranking(match.annotation, rule)

    def drop(self, url: str, why: str) -> None:
        if target := self._target(url):
            self._dropped.setdefault(target.identity, why)

    def links(self, why_unmatched: Callable[[str], LinkAnnotation]) -> Links:
        """The page's own links, annotated, and then those that only the rules have."""
        own, unplaced = self._links, dict(self._matches)
        annotations: list[LinkAnnotation | None] = []
        earlier_for: dict[str, LinkAnnotation | None] = {}
        for url, earlier in zip(own.urls, own.annotations, strict=True):
            identity = urls.identity(url)
            earlier_for[identity] = earlier
            if match := self._matches.get((identity, "")):
                unplaced.pop((identity, ""), None)
                ours = match.annotation
            elif why := self._dropped.get(identity):
                ours = LinkAnnotation("no-rule", why)
            else:
                ours = why_unmatched(url)
            annotations.append(_merged(ours, earlier) if earlier else ours)
        links = Links(own.urls, own.kinds, own.texts, own.rels, annotations)
        # A nofollow for the whole page applies to these links too.
        is_nofollow = any(earlier.nofollow for earlier in own.annotations if earlier)
        of_page = LinkAnnotation(nofollow=True) if is_nofollow else None
        added = []
        for match in unplaced.values():
            source = self._target(match.link.url)
            earlier = earlier_for.get(source.identity, of_page) if source else of_page
            text = " ".join(match.link.text.split())[:MAX_ANCHOR_TEXT]
            rel = "nofollow" if match.link.nofollow else ""
            annotation = _merged(match.annotation, earlier) if earlier else match.annotation
            added.append(FoundLink(match.url, RULE, text, rel, annotation))
        return Links.of([*links, *added]) if added else links

    def _target(self, url: str) -> _Target | None:
        address = url.partition("#")[0]
        if address not in self._targets:
            found = urls.resolve(address)
            self._targets[address] = _Target(found, urls.identity(found)) if found else None
        return self._targets[address]


def all_refused(links: Links, refusal: LinkAnnotation) -> Links:
    annotations = [_merged(refusal, each) if each else refusal for each in links.annotations]
    return Links(links.urls, links.kinds, links.texts, links.rels, annotations)


@lru_cache(maxsize=1024)
def _merged(ours: LinkAnnotation, theirs: LinkAnnotation) -> LinkAnnotation:
    """A plugin's priority wins. So does its refusal, unless the spider's is of an earlier step."""
    if theirs.refused and not (
        ours.refused == "not-followed" or (ours.refused and theirs.refused == "action")
    ):
        # A URL rule may still admit an action link, so the link keeps its request.
        kept = ours if theirs.refused == "action" else LinkAnnotation()
        ours = kept._replace(refused=theirs.refused, detail=theirs.detail)
    return ours._replace(
        nofollow=theirs.nofollow,
        forced=ours.forced or theirs.forced,
        priority=theirs.priority or ours.priority,
    )


@lru_cache(maxsize=1024)
def _outranking(annotation: LinkAnnotation, rule: int) -> LinkAnnotation:
    return annotation._replace(outranked=(*annotation.outranked, rule))
