"""Writing what a spider's rules decided onto a page's links, beside what plugins said of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from linksieve import urls
from linksieve.parse.page import MAX_ANCHOR_TEXT
from linksieve.parse.records import Links
from linksieve.rules.verdicts import LinkAnnotation
from linksieve.spider.responses import Link

# The kind of a link that only a rule found or made, such as an image or a rewritten URL.
RULE = "rule"


@dataclass(slots=True)
class _RuleMatch:
    url: str
    link: Link
    rule: int
    said: LinkAnnotation


class Ownership:
    """Which rule owns each of one page's targets. The first to take one does."""

    def __init__(self, links: Links, max_links: int) -> None:
        self.is_cut = False
        self._links = links
        self._max_links = max_links
        self._claims: dict[tuple[str, str], _RuleMatch] = {}  # by identity and variant
        self._dropped: dict[str, str] = {}
        # Nearly every URL that a rule takes is one of the page's links, already resolved.
        self._targets: dict[str, tuple[str, str] | None] = {
            url: (url, urls.identity(url)) for url in links.urls
        }

    def take(self, url: str, link: Link, rule: int, said: LinkAnnotation) -> None:
        if (target := self._target(url)) is None:
            return  # ftp and file links are no part of a crawl
        key = (target[1], said.variant)
        if owner := self._claims.get(key):
            if owner.rule != rule:
                self.outrank(url, rule)
        elif len(self._claims) < self._max_links:
            self._claims[key] = _RuleMatch(target[0], link, rule, said)
        else:
            self.is_cut = True

    def outrank(self, url: str, rule: int) -> None:
        """This rule would have taken the URL, had an earlier one not."""
        target = self._target(url)
        claim = self._claims.get((target[1], "")) if target else None
        if claim and rule != claim.rule and rule not in claim.said.outranked:
            claim.said = _outranking(claim.said, rule)

    def drop(self, url: str, why: str) -> None:
        if target := self._target(url):
            self._dropped.setdefault(target[1], why)

    def links(self, why_unclaimed: Callable[[str], LinkAnnotation]) -> Links:
        """The page's own links, annotated, and then those that only the rules have."""
        own, unplaced = self._links, dict(self._claims)
        annotations: list[LinkAnnotation | None] = []
        said_of: dict[str, LinkAnnotation | None] = {}
        for url, said in zip(own.urls, own.annotations, strict=True):
            identity = urls.identity(url)
            said_of[identity] = said
            if claim := self._claims.get((identity, "")):
                unplaced.pop((identity, ""), None)
                ours = claim.said
            elif why := self._dropped.get(identity):
                ours = LinkAnnotation("no-rule", why)
            else:
                ours = why_unclaimed(url)
            annotations.append(_merged(ours, said) if said else ours)
        links = Links(own.urls, own.kinds, own.texts, own.rels, annotations)
        # What the page says of all its links holds for these too.
        is_nofollow = any(said.nofollow for said in own.annotations if said)
        of_page = LinkAnnotation(nofollow=True) if is_nofollow else None
        added = []
        for claim in unplaced.values():
            source = self._target(claim.link.url)
            said = said_of.get(source[1], of_page) if source else of_page
            text = " ".join(claim.link.text.split())[:MAX_ANCHOR_TEXT]
            rel = "nofollow" if claim.link.nofollow else ""
            added.append(
                (claim.url, RULE, text, rel, _merged(claim.said, said) if said else claim.said)
            )
        return Links.of([*links, *added]) if added else links

    def _target(self, url: str) -> tuple[str, str] | None:
        """The URL to request for a link, and its identity."""
        address = url.partition("#")[0]
        if address not in self._targets:
            resolved = urls.resolve(address)
            self._targets[address] = (resolved, urls.identity(resolved)) if resolved else None
        return self._targets[address]


def all_refused(links: Links, refusal: LinkAnnotation) -> Links:
    annotations = [_merged(refusal, said) if said else refusal for said in links.annotations]
    return Links(links.urls, links.kinds, links.texts, links.rels, annotations)


@lru_cache(maxsize=1024)
def _merged(ours: LinkAnnotation, theirs: LinkAnnotation) -> LinkAnnotation:
    """A plugin's priority beats the spider's, and its refusal all but an earlier step's."""
    if theirs.refused and not (
        ours.refused == "not-followed" or (ours.refused and theirs.refused == "action")
    ):
        # A URL rule may yet admit a link that acts, so it keeps its request.
        kept = ours if theirs.refused == "action" else LinkAnnotation()
        ours = kept._replace(refused=theirs.refused, detail=theirs.detail)
    return ours._replace(
        nofollow=theirs.nofollow,
        forced=ours.forced or theirs.forced,
        priority=theirs.priority or ours.priority,
    )


@lru_cache(maxsize=1024)
def _outranking(said: LinkAnnotation, rule: int) -> LinkAnnotation:
    return said._replace(outranked=(*said.outranked, rule))
