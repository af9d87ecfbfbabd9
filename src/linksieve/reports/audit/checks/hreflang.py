"""A page's translations, as the page or its sitemap entry names them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from linksieve.core.store.audit import SiteUrl
from linksieve.reports.audit.check import GOOGLE, Check, Defect
from linksieve.reports.audit.site import Site

# Less than BCP 47 allows: Google reads neither es-419 nor a language of three letters.
_CODE = re.compile(r"(?P<language>[a-z]{2})(?:-(?P<script>[a-z]{4}))?(?:-(?P<region>[a-z]{2}))?")
_NOT_COUNTRIES = ("aa", "eu", "ez", "un", "zz")  # registered, but search engines ignore them


@Check(
    "warning",
    "Faulty hreflang",
    why="Search engines ignore the annotation, and may show visitors the wrong language.",
    fix="Use codes such as en-GB, name only indexable pages, and have each name the others.",
    source=f"{GOOGLE}specialty/international/localized-versions",
    needs=["hreflang"],
    is_of_page=True,
)
def hreflang(site: Site) -> Iterator[Defect]:
    """A page's hreflang has a bad or repeated code, an unindexable target, or no return link."""
    returns: defaultdict[int, list[int]] = defaultdict(list)
    for page, versions in _annotated(site, site.fetched):
        returns[page.id] += (site.by_url[url].id for _, url in versions if url in site.by_url)
    # A copy carries the annotations of its canonical page, and search engines read them there.
    for page, versions in _annotated(site, site.indexable):
        yield from _in_codes(page, versions)
        for code, url in versions:
            target, fault = site.by_url.get(url), _why_not_indexable(site, url)
            if not fault and target and target.state == "fetched" and target is not page:
                fault = None if page.id in returns.get(target.id, ()) else "has no return link"
            if fault:
                detail = f"hreflang '{code}' names {url}, which {fault}"
                like = re.sub(r"https?://\S+", "another", fault)
                general = f"hreflang names a URL that {like}"
                yield Defect(page.url, detail, related=[url], in_general=general)
    for page, ignored in site.json_fact("ignored_relations", site.indexable):
        if any(rel == "alternate" for rel, _, _ in ignored):
            yield Defect(page.url, "it has hreflang links that are not in the head")


def _annotated(site: Site, pages: list[SiteUrl]) -> Iterator[tuple[SiteUrl, list[tuple[str, str]]]]:
    """Google takes a sitemap's annotations as equal to the page's own."""
    for page, own in site.fact("hreflang", pages):
        listings = filter(None, [own, *site.listed_hreflang.get(page.id, ())])
        named = ((code, url) for listing in listings for code, url in json.loads(listing))
        if versions := dict.fromkeys((code, site.sieve.meant_by(url)) for code, url in named):
            yield page, list(versions)


def _in_codes(page: SiteUrl, versions: list[tuple[str, str]]) -> Iterator[Defect]:
    by_code: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for code, url in versions:
        by_code[code.lower()][url] = None
        if fault := _fault_in_code(code):
            yield Defect(page.url, f"hreflang '{code}' {fault}")
    for code, named in by_code.items():
        if len(named) > 1:
            detail = f"hreflang '{code}' names both {' and '.join(named)}"
            general = f"hreflang '{code}' names several URLs"
            yield Defect(page.url, detail, related=list(named), in_general=general)


def _why_not_indexable(site: Site, url: str) -> str | None:
    chain = site.follow(url)
    if chain.fails:
        return f"is broken: {chain.summary}"
    if chain.hops and chain.outcome != "unverified":
        return chain.summary
    causes = {
        "noindex": "is noindex",
        "canonicalized": "names another URL as canonical",
        "blocked": "robots.txt disallows",
    }
    return causes.get(site.indexability(site.by_url[url]) or "") if url in site.by_url else None


@cache
def _fault_in_code(code: str) -> str | None:
    from language_tags import tags

    if code.lower() == "x-default":
        return None
    if not (parts := _CODE.fullmatch(code.lower())):
        return "is not a code that search engines read, such as de or en-GB"
    for name in ("language", "script", "region"):
        subtag = parts[name]
        is_ignored = name == "region" and subtag in _NOT_COUNTRIES
        if subtag and (is_ignored or not tags.type(subtag, name)):
            return f"has the unknown {name} '{code[slice(*parts.span(name))]}'"
    return None
