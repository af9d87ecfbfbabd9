"""What pages tell search engines: canonical URLs, hreflang and JSON-LD."""

import re
from collections.abc import Iterator
from functools import cache

from linksieve.core.store.audit import SiteUrl
from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.site import Site

_LANGUAGE_TAG = re.compile(
    r"(?P<language>[a-z]{2,3})(?:-[a-z]{3})?(?:-(?P<script>[a-z]{4}))?"
    r"(?:-(?P<region>[a-z]{2}|\d{3}))?(?:-(?:[a-z\d]{5,8}|\d[a-z\d]{3}))*(?:-x(?:-[a-z\d]{1,8})+)?"
)
_NOT_COUNTRIES = ("aa", "eu", "ez", "un", "zz")  # registered, but search engines ignore them


@Check(
    "error",
    "Broken canonicals",
    why="Search engines are told to index a URL that does not load.",
    fix="Point rel=canonical at a page that loads.",
)
def canonical_broken(site: Site) -> Iterator[Defect]:
    """A page's canonical URL is broken, or loops."""
    return _canonicals(site, failing=True)


@Check(
    "warning",
    "Redirected canonicals",
    why="Search engines may ignore a canonical URL that redirects.",
    fix="Point rel=canonical at the final URL.",
)
def canonical_redirect(site: Site) -> Iterator[Defect]:
    """A page's canonical URL redirects."""
    return _canonicals(site, failing=False)


@Check(
    "warning",
    "Canonical chains",
    why="Search engines may not follow one canonical URL on to another.",
    fix="Point every page straight at the URL that should be indexed.",
    audit_only=True,
)
def canonical_chain(site: Site) -> Iterator[Defect]:
    """A page's canonical URL itself names another URL as canonical."""
    for page, target in _canonical_pages(site):
        if (onward := target.canonical_url) and site.indexability(target) == "canonicalized":
            detail = f"its canonical is {target.url}, whose canonical is {onward}"
            yield Defect(page.url, detail, related=[target.url, onward])


@Check(
    "warning",
    "Conflicting canonicals",
    why="Given signals that disagree, search engines choose a URL themselves, or index none.",
    fix="Give each page one canonical URL, and let that one be indexed.",
    needs=["canonical_urls"],
)
def canonical_conflict(site: Site) -> Iterator[Defect]:
    """A page names several canonical URLs, or one that is noindex."""
    for page, named in site.json_fact("canonical_urls", site.content):
        yield Defect(page.url, f"it has the canonicals {' and '.join(named)}", related=named)
    for page, target in _canonical_pages(site):
        if site.indexability(target) == "noindex" != site.indexability(page):
            detail = f"its canonical is {target.url}, which is noindex"
            yield Defect(page.url, detail, related=[target.url])


@Check(
    "warning",
    "Faulty hreflang",
    why="Search engines ignore the annotation, and may show visitors the wrong language.",
    fix="Use codes such as en-GB, name only indexable pages, and have each name the others.",
    needs=["hreflang"],
    by_template=True,
)
def hreflang(site: Site) -> Iterator[Defect]:
    """A page's hreflang has a bad code, or a target that is not indexable or has no return link."""
    returns = {
        page.id: [site.by_url[url].id for _, url in _alternates(site, found) if url in site.by_url]
        for page, found in site.json_fact("hreflang", site.fetched)
    }
    # A copy carries the annotations of its canonical page, and search engines read them there.
    for page, found in site.json_fact("hreflang", site.indexable):
        for code, url in _alternates(site, found):
            if fault := _fault_in_code(code):
                yield Defect(page.url, f"hreflang '{code}' {fault}")
            target, fault = site.by_url.get(url), _why_not_indexable(site, url)
            if not fault and target and target.state == "fetched" and target is not page:
                fault = None if page.id in returns.get(target.id, ()) else "has no return link"
            if fault:
                detail = f"hreflang '{code}' names {url}, which {fault}"
                yield Defect(page.url, detail, related=[url])


@Check(
    "warning",
    "Invalid structured data",
    why="Search engines ignore the block, so the page gets no rich result from it.",
    fix="Make it valid JSON, with an @type.",
    needs=["json_ld_errors"],
    by_template=True,
)
def structured_data(site: Site) -> Iterator[Defect]:
    """A page's JSON-LD does not parse, or has no type."""
    for page, errors in site.json_fact("json_ld_errors", site.distinct):
        yield from (Defect(page.url, error) for error in errors)


def _canonicals(site: Site, *, failing: bool) -> Iterator[Defect]:
    for url, target, chain in site.canonicals():
        if chain.fails if failing else chain.hops and chain.outcome in ("fine", "unknown"):
            detail = f"its canonical is {target}: {chain.summary}"
            yield Defect(url, detail, related=[target, *chain.hops], status=chain.status)


def _canonical_pages(site: Site) -> Iterator[tuple[SiteUrl, SiteUrl]]:
    for page in site.content:
        target = page.canonical_url and site.by_url.get(site.sieve.meant_by(page.canonical_url))
        if target and target is not page:
            yield page, target


def _alternates(site: Site, stored: list[list[str]]) -> list[tuple[str, str]]:
    return [(code, site.sieve.meant_by(url)) for code, url in stored]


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
    if not (parts := _LANGUAGE_TAG.fullmatch(code.lower())):
        return "is not a language code, such as de or en-GB"
    for name in ("language", "script", "region"):
        subtag = parts[name]
        is_ignored = name == "region" and subtag in _NOT_COUNTRIES
        if subtag and (is_ignored or not tags.type(subtag, name)):
            return f"has the unknown {name} '{code[slice(*parts.span(name))]}'"
    return None
