"""Which URL each page tells search engines to index."""

from collections.abc import Iterator

from linksieve.core.parse.main_text import similarity
from linksieve.core.store.audit import SiteUrl
from linksieve.reports.audit.check import CRAWLING, Check, Defect
from linksieve.reports.audit.site import Site, groups

_SOURCE = f"{CRAWLING}consolidate-duplicate-urls"
_SAME_TEXT = 0.3  # lower than for near duplicates, since a print version has less around it


@Check(
    "error",
    "Broken canonicals",
    why="Search engines are told to index a URL that does not load.",
    fix="Point rel=canonical at a page that loads.",
    source=_SOURCE,
    is_of_page=True,
)
def canonical_broken(site: Site) -> Iterator[Defect]:
    """A page's canonical URL is broken, or loops."""
    return _canonicals(site, failing=True)


@Check(
    "warning",
    "Redirected canonicals",
    why="Search engines may ignore a canonical URL that redirects.",
    fix="Point rel=canonical at the final URL.",
    source=_SOURCE,
    is_of_page=True,
)
def canonical_redirect(site: Site) -> Iterator[Defect]:
    """A page's canonical URL redirects."""
    return _canonicals(site, failing=False)


@Check(
    "warning",
    "Canonical chains",
    why="Search engines may not follow one canonical URL on to another.",
    fix="Point every page straight at the URL that should be indexed.",
    source=_SOURCE,
    audit_only=True,
    is_of_page=True,
)
def canonical_chain(site: Site) -> Iterator[Defect]:
    """A page's canonical URL itself names another URL as canonical."""
    for page, target in _canonical_pages(site):
        if (onward := target.canonical_url) and site.indexability(target) == "canonicalized":
            detail = f"its canonical is {target.url}, whose canonical is {onward}"
            general = "its canonical names yet another URL"
            yield Defect(page.url, detail, related=[target.url, onward], in_general=general)


@Check(
    "warning",
    "Conflicting canonicals",
    why="Given signals that disagree, search engines choose a URL themselves, or index none.",
    fix="Give each page one canonical URL, and let that one be indexed.",
    source=_SOURCE,
    needs=["canonical_urls"],
    is_of_page=True,
)
def canonical_conflict(site: Site) -> Iterator[Defect]:
    """A page names several canonical URLs, or one that is noindex."""
    for page, named in site.json_fact("canonical_urls", site.content):
        detail = f"it has the canonicals {' and '.join(named)}"
        yield Defect(page.url, detail, related=named, in_general="it has several canonicals")
    for page, target in _canonical_pages(site):
        if site.indexability(target) == "noindex" != site.indexability(page):
            detail = f"its canonical is {target.url}, which is noindex"
            yield Defect(
                page.url, detail, related=[target.url], in_general="its canonical is noindex"
            )


@Check(
    "warning",
    "Different pages with one canonical",
    why="Search engines are told that these are copies, and may drop all but the one they name.",
    fix="Have each page name its own URL as canonical.",
    source=_SOURCE,
    needs=["text_signature"],
    is_of_page=True,
    unlists=True,
)
def shared_canonical(site: Site) -> Iterator[Defect]:
    """A page is one of several with texts of their own that name the same canonical URL."""
    named = [page for page in site.content if site.indexability(page) == "canonicalized"]
    for target, pages in groups((page, page.canonical_url) for page in named):
        original = site.by_url.get(site.final_url(site.sieve.meant_by(target)))
        original = original if original and original.state == "fetched" else pages[0]
        others = [page for page in pages if not _is_version_of(site, page, original)]
        if len(others) > 1:
            detail = f"its canonical is {target}, which is another page"
            general = "its canonical is another page, which several name"
            yield from (Defect(p.url, detail, {}, [target], in_general=general) for p in others)


@Check(
    "warning",
    "Ignored canonicals",
    why="Search engines do not read it, and choose a URL themselves.",
    fix="Put it in the head, above any element that belongs in the body, with only rel and href.",
    source=_SOURCE,
    needs=["ignored_relations"],
    is_of_page=True,
)
def ignored_canonical(site: Site) -> Iterator[Defect]:
    """A page's canonical link is in its body, or has `hreflang`, `lang`, `media` or `type`."""
    for page, ignored in site.json_fact("ignored_relations", site.content):
        for rel, url, flaw in ignored:
            if rel == "canonical":
                general = f"its canonical link {flaw}"
                yield Defect(page.url, f"{general}: {url}", in_general=general)


@Check(
    "notice",
    "Missing canonicals",
    why="Where a page is also found under other URLs, search engines choose one themselves.",
    fix="Have each page name its own URL as canonical.",
    source=_SOURCE,
    needs=["ignored_relations"],
    is_of_page=True,
)
def missing_canonical(site: Site) -> Iterator[Defect]:
    """A page is indexable, and names no canonical URL."""
    unnamed = (page for page, named in site.fact("canonical_url", site.indexable) if not named)
    for page, ignored in site.fact("ignored_relations", unnamed):
        if '"canonical"' not in (ignored or ""):
            yield Defect(page.url, "it names no canonical URL")


def _is_version_of(site: Site, page: SiteUrl, original: SiteUrl) -> bool:
    """A sorted list has other items and the same name, and a renamed copy has the same text."""
    (h1, text), (first_h1, first_text) = map(site.queries.heading_and_signature, (page, original))
    has_same_name = (page.title, h1) == (original.title, first_h1)
    if not (text and first_text):
        return has_same_name
    is_view = page.url.partition("?")[0] == original.url.partition("?")[0]
    is_named_alike = has_same_name or (h1 and h1 == first_h1)
    return bool(is_view and is_named_alike) or similarity(text, first_text) >= _SAME_TEXT


def _canonicals(site: Site, *, failing: bool) -> Iterator[Defect]:
    for url, target, chain in site.canonicals():
        if chain.fails if failing else chain.hops and chain.outcome in ("fine", "unknown"):
            detail = f"its canonical is {target}: {chain.summary}"
            general = "its canonical is broken" if failing else "its canonical redirects"
            yield Defect(url, detail, {}, [target, *chain.hops], chain.status, general)


def _canonical_pages(site: Site) -> Iterator[tuple[SiteUrl, SiteUrl]]:
    for page in site.content:
        target = page.canonical_url and site.by_url.get(site.sieve.meant_by(page.canonical_url))
        if target and target is not page:
            yield page, target
