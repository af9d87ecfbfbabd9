"""Links and assets. A redirect is reported where a page names it, and not at its later hops."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from urllib.parse import unquote

from linksieve.core import urls
from linksieve.core.parse.assets import NOT_LOADED
from linksieve.core.parse.directives import SEARCH_ENGINES, says
from linksieve.core.rules.walls import wall_at
from linksieve.core.store.audit import Reference
from linksieve.reports.audit.chains import TEMPORARY
from linksieve.reports.audit.check import CRAWLING, GOOGLE, Check, Defect
from linksieve.reports.audit.site import Referrers, Site, is_view

_HEAVY_IMAGE = 1_000_000  # bytes
_NEEDLESS_IN_URL = re.compile(r"^https?://(?:www\.)?|(?:/index)?\.(?:html?|php|aspx?)$|/$")


@Check(
    "error",
    "Broken links",
    why="Visitors get an error, or a page with a part missing.",
    fix="Correct or remove each link, or bring its target back.",
    source=f"{CRAWLING}http-network-errors",
)
def broken(site: Site) -> Iterator[Defect]:
    """A link's target answers 4xx or 5xx, does not answer, or redirects to a URL that does so."""
    return _with_outcome(site, "broken")


@Check(
    "error",
    "Redirect loops",
    why="These never reach a page.",
    fix="Correct the server's redirects.",
    source=f"{CRAWLING}http-network-errors",
    related="hops",
)
def redirect_loop(site: Site) -> Iterator[Defect]:
    """A link's target has redirects that return to an earlier hop, or number over 20."""
    return _with_outcome(site, "loop")


@Check(
    "notice",
    "Unverified links",
    why="The other site blocks robots, so the link may well work.",
    fix="Try each in a browser.",
    source=f"{CRAWLING}http-network-errors",
)
def unverified(site: Site) -> Iterator[Defect]:
    """An outside link's target gives 999, 429, a robot challenge or a login wall, at any hop."""
    return _with_outcome(site, "unverified")


@Check(
    "warning",
    "Redirect chains",
    why="Each hop makes the visitor wait.",
    fix="Link straight to the last URL.",
    source=f"{CRAWLING}301-redirects",
    related="hops",
)
def redirect_chain(site: Site) -> Iterator[Defect]:
    """A link's target redirects two or more times in a row."""
    for url, chain, referrers in site.faulty_links:
        if chain.outcome not in ("loop", "unverified") and len(chain.hops) > 1:
            detail = f"{len(chain.hops)} redirects in a row"
            yield Defect(url, detail, referrers, chain.hops, chain.status)


@Check(
    "notice",
    "Links to redirects",
    why="Each visit costs an extra request, and the link breaks if the redirect is removed.",
    fix="Link to the final URL, unless the redirect's target is meant to vary.",
    source=f"{CRAWLING}301-redirects",
    audit_only=True,
)
def link_to_redirect(site: Site) -> Iterator[Defect]:
    """An internal link's target redirects, to anything but a login page."""
    for url, chain, referrers in site.faulty_links:
        is_sound = chain.outcome in ("fine", "unknown") and not wall_at(chain.hops[-1])
        if is_sound and referrers and not site.sieve.is_outside(url):
            yield Defect(url, chain.summary, referrers, chain.hops, chain.status, "it redirects")


@Check(
    "notice",
    "Temporary redirects that look permanent",
    why="Search engines keep listing the old URL, and wait for it to come back.",
    fix="Answer 301 or 308, if the page has moved for good.",
    source=f"{CRAWLING}301-redirects",
    audit_only=True,
    is_of_page=True,
)
def temporary_redirect(site: Site) -> Iterator[Defect]:
    """A URL answers 302, 303 or 307, and leads to another spelling of itself or another folder."""
    for page in site.nodes:
        if page.status in TEMPORARY and page.state == "redirect":
            chain = site.follow(page.url)
            if chain.hops and not chain.fails and _is_same_page(page.url, chain.hops[0]):
                general = f"it answers {page.status}, and leads to the same page"
                detail = f"it answers {page.status}, and leads to {chain.hops[0]}"
                yield Defect(page.url, detail, status=page.status, in_general=general)


@Check(
    "notice",
    "Internal nofollow",
    why="Search engines may not follow it, and it passes no rank to the site's own page.",
    fix="Remove nofollow. To keep a page out of search, use noindex.",
    source=f"{CRAWLING}qualify-outbound-links",
    audit_only=True,
    is_of_page=True,
)
def internal_nofollow(site: Site) -> Iterator[Defect]:
    """A page is `nofollow`, or has such a link to an indexable page that is no view or login."""
    for link in site.queries.nofollow_links():
        target = site.by_url[link.url]
        is_own = link.url != link.source and not (is_view(link.url) or wall_at(link.url))
        if is_own and site.indexability(target) == "indexable":
            detail, general = f"its link to {link.url} is nofollow", "it has nofollow links"
            yield Defect(link.source, detail, related=[link.url], in_general=general)
    for page in () if "noindex" in site.closed_by else site.indexable:
        if page.robots and says(page.robots, "nofollow", SEARCH_ENGINES):
            yield Defect(page.url, f"its robots directives are '{page.robots}'")


@Check(
    "error",
    "Missing anchors",
    why="The link opens the page at its top, and not at the part that was meant.",
    fix="Correct the link's #name, or give an element that id.",
    source="https://html.spec.whatwg.org/multipage/browsing-the-web.html#the-indicated-part-of-the-document",
)
def broken_fragment(site: Site) -> Iterator[Defect]:
    """A link, with its fragment, names no `id` or `<a name>` of the page."""
    with_own = site.queries.redirects_with_fragments()
    for url, to_page in itertools.groupby(site.queries.fragment_links(), attrgetter("url")):
        first = site.sieve.meant_by(url)
        hops = [first, *site.follow(first).hops]
        # A redirect's own fragment replaces the link's (RFC 9110, section 10.2.2).
        if not with_own.isdisjoint(hops) or (names := _anchor_names(site, hops[-1])) is None:
            continue
        for fragment, links in itertools.groupby(to_page, attrgetter("fragment")):
            if not _is_indicated(fragment, names):
                referrers = {link.source: link.text for link in links}
                detail = f"the page has no anchor named '{unquote(fragment)}'"
                yield Defect(f"{url}#{fragment}", detail, referrers)


@Check(
    "error",
    "Mixed content",
    why="Browsers block what an https page loads over http, or call the page insecure.",
    fix="Load it over https.",
    source="https://www.w3.org/TR/mixed-content/",
)
def mixed_content(site: Site) -> Iterator[Defect]:
    """An image, script, style, font, media file or frame is loaded over http by an https page."""
    loaded = (asset for asset in site.assets() if asset.kind not in NOT_LOADED)
    resources = filter(_is_downgrade, itertools.chain(loaded, site.frames))
    return _by_target(resources, lambda resource: f"{resource.kind} loaded over http")


@Check(
    "notice",
    "Links to http",
    why="The visitor leaves https, and the request can be read or changed on its way.",
    fix="Link to the https URL, where the site has one.",
    source=f"{GOOGLE}appearance/page-experience",
    audit_only=True,
)
def insecure_link(site: Site) -> Iterator[Defect]:
    """A link's target is on http, and the link is on an https page."""
    is_secure = any(page.url.startswith("https:") for page in site.fetched)
    plain = [page.id for page in site.pages.values() if is_secure and page.url.startswith("http:")]
    links = (link for link in site.queries.links_to(plain) if link.kind in ("a", "area"))
    return _by_target(filter(_is_downgrade, links), lambda _: "an https page links to it over http")


@Check(
    "notice",
    "Heavy images",
    why="They make the page slow to load, most of all on a phone.",
    fix="Scale each to the size at which it is shown, and compress it.",
    source=f"{GOOGLE}appearance/google-images",
    audit_only=True,
)
def heavy_image(site: Site) -> Iterator[Defect]:
    """An image is over 1 MB, by its Content-Length."""
    images = {asset.url for asset in site.assets() if asset.kind == "image"}
    sizes = {url: site.answer_to(site.final_url(url)).size or 0 for url in images}
    heavy = (asset for asset in site.assets() if sizes.get(asset.url, 0) > _HEAVY_IMAGE)
    return _by_target(heavy, lambda image: f"{sizes[image.url] / 1e6:,.1f} MB")


def _with_outcome(site: Site, outcome: str) -> Iterator[Defect]:
    for url, chain, referrers in site.faulty_links:
        if chain.outcome == outcome:
            is_indirect = outcome == "broken" and chain.hops
            general = "it redirects to a URL that is broken" if is_indirect else None
            yield Defect(url, chain.summary, referrers, chain.hops, chain.status, general)


def _is_same_page(url: str, location: str) -> bool:
    """A language or a version that is put into a path is chosen anew for each visitor."""
    old, new = (_NEEDLESS_IN_URL.sub("", each.lower()) for each in (url, location))
    if old == new:
        return url != location  # a cookie check leads to the very same URL
    before, after = (urls.target_of(f"http://{each}/").strip("/").split("/") for each in (old, new))
    is_refiled = len(before) >= max(2, len(after)) and before[-1] == after[-1]
    is_to_version = any(map(str.isdigit, "".join(set(after) - set(before))))
    return is_refiled and not (is_to_version or wall_at(location) or "?" in url)


def _by_target(
    links: Iterable[Reference], describe: Callable[[Reference], str]
) -> Iterator[Defect]:
    referrers: defaultdict[str, Referrers] = defaultdict(dict)
    details = {}
    for link in links:
        referrers[link.url][link.source], details[link.url] = link.text, describe(link)
    return (Defect(url, detail, referrers[url]) for url, detail in details.items())


def _is_downgrade(link: Reference) -> bool:
    return link.url.startswith("http:") and link.source.startswith("https:")


def _is_indicated(fragment: str, names: frozenset[str]) -> bool:
    """Follows the HTML standard's "indicated part". A fragment for a script always passes."""
    name = fragment.partition(":~:")[0]  # what follows selects text
    decoded = unquote(name)
    is_route = name.startswith(("!", "/", "?")) or "=" in name  # or its parameters
    return name in names or decoded in names or decoded.lower() in ("", "top") or is_route


def _anchor_names(site: Site, url: str) -> frozenset[str] | None:
    """None where they cannot be known: the page was not read, or a script builds it."""
    page = site.by_url.get(url)
    if page is None or not site.is_content(page) or page.script_shell:
        return None
    return site.queries.anchor_names(page.id)
