"""Writing what a spider's rules decided onto a page's links, beside what plugins said of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from linksieve import urls
from linksieve.parse.page import MAX_ANCHOR_TEXT
from linksieve.rules.verdicts import LinkAnnotation
from linksieve.spider.extractor import Link
from linksieve.store.records import FoundLink

# The kind of a link that only a rule found or made, such as an image or a rewritten URL.
RULE = "rule"


@dataclass(slots=True)
class _Claim:
    url: str
    link: Link
    rule: int
    remark: str | None
    outranked: tuple[int, ...] = ()

    def dump(self) -> str | None:
        if not self.outranked:
            return self.remark
        return _with_outranked(self.remark, self.outranked)


class Ownership:
    """Which rule owns each of one page's targets. The first to take one does."""

    def __init__(self, links: list[FoundLink], max_links: int) -> None:
        self.is_cut = False
        self._links = links
        self._max_links = max_links
        self._claims: dict[tuple[str, str], _Claim] = {}  # by identity and variant
        self._dropped: dict[str, str] = {}
        # Nearly every URL that a rule takes is one of the page's links, already resolved.
        self._targets: dict[str, tuple[str, str] | None] = {
            url: (url, urls.identity(url)) for url, _, _, _, _ in links
        }

    def take(self, url: str, link: Link, rule: int, remark: str | None, variant: str = "") -> None:
        if (target := self._target(url)) is None:
            return  # ftp and file links are no part of a crawl
        key = (target[1], variant)
        if owner := self._claims.get(key):
            if owner.rule != rule:
                self.outrank(url, rule)
        elif len(self._claims) < self._max_links:
            self._claims[key] = _Claim(target[0], link, rule, remark)
        else:
            self.is_cut = True

    def outrank(self, url: str, rule: int) -> None:
        """This rule would have taken the URL, had an earlier one not."""
        target = self._target(url)
        claim = self._claims.get((target[1], "")) if target else None
        if claim and rule != claim.rule and rule not in claim.outranked:
            claim.outranked += (rule,)

    def drop(self, url: str, why: str) -> None:
        if target := self._target(url):
            self._dropped.setdefault(target[1], why)

    def links(self, why_unclaimed: Callable[[str], LinkAnnotation]) -> list[FoundLink]:
        """The page's own links with their remarks, and then those that only the rules have."""
        links: list[FoundLink] = []
        unplaced = dict(self._claims)
        said_of: dict[str, str | None] = {}
        for url, kind, text, rel, said in self._links:
            identity = urls.identity(url)
            said_of[identity] = said
            if claim := self._claims.get((identity, "")):
                unplaced.pop((identity, ""), None)
                remark = claim.dump()
            elif why := self._dropped.get(identity):
                remark = _dumped(LinkAnnotation("no-rule", why))
            else:
                remark = _dumped(why_unclaimed(url))
            links.append((url, kind, text, rel, _merged(remark, said) if said else remark))
        # What the page says of all its links holds for these too.
        is_nofollow = any(LinkAnnotation.load(said).nofollow for said in said_of.values() if said)
        of_page = _dumped(LinkAnnotation(nofollow=True)) if is_nofollow else None
        for claim in unplaced.values():
            source = self._target(claim.link.url)
            said = said_of.get(source[1], of_page) if source else of_page
            text = " ".join(claim.link.text.split())[:MAX_ANCHOR_TEXT]
            rel = "nofollow" if claim.link.nofollow else ""
            links.append((claim.url, RULE, text, rel, _merged(claim.dump(), said)))
        return links

    def _target(self, url: str) -> tuple[str, str] | None:
        """The URL to request for a link, and its identity."""
        address = url.partition("#")[0]
        if address not in self._targets:
            resolved = urls.resolve(address)
            self._targets[address] = (resolved, urls.identity(resolved)) if resolved else None
        return self._targets[address]


def all_refused(links: list[FoundLink], refusal: LinkAnnotation) -> list[FoundLink]:
    remark = _dumped(refusal)
    return [(*link[:4], _merged(remark, link[4]) if link[4] else remark) for link in links]


@lru_cache(maxsize=1024)
def _merged(of_spider: str | None, of_others: str | None) -> str | None:
    """A plugin's priority beats the spider's, and its refusal all but an earlier step's."""
    ours, theirs = LinkAnnotation.load(of_spider), LinkAnnotation.load(of_others)
    if theirs.refused and ours.refused != "not-followed":
        ours = LinkAnnotation(theirs.refused, theirs.detail)
    return replace(
        ours,
        nofollow=theirs.nofollow,
        forced=ours.forced or theirs.forced,
        priority=theirs.priority or ours.priority,
    ).dump()


@lru_cache(maxsize=1024)
def _with_outranked(remark: str | None, outranked: tuple[int, ...]) -> str | None:
    return replace(LinkAnnotation.load(remark), outranked=outranked).dump()


_dumped = lru_cache(maxsize=256)(LinkAnnotation.dump)
