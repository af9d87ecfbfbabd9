"""Links and assets. A redirect is reported where a page names it, and not at its later hops."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from urllib.parse import unquote

from linksieve.core.parse.assets import NOT_LOADED
from linksieve.core.store.audit import Reference
from linksieve.extensions.linkcheck.walls import wall_at
from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.site import Referrers, Site

_HEAVY_IMAGE = 1_000_000  # bytes


@Check(
    "error",
    "Broken links",
    why="Visitors get an error, or a page with a part missing.",
    fix="Correct or remove each link, or bring its target back.",
)
def broken(site: Site) -> Iterator[Defect]:
    """A link's target answers 4xx or 5xx, does not answer, or redirects to a URL that does so."""
    return _with_outcome(site, "broken")


@Check(
    "error",
    "Redirect loops",
    why="These never reach a page.",
    fix="Correct the server's redirects.",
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
)
def unverified(site: Site) -> Iterator[Defect]:
    """An outside link's target gives 999, 429, a robot challenge or a login wall, at any hop."""
    return _with_outcome(site, "unverified")


@Check(
    "warning",
    "Redirect chains",
    why="Each hop makes the visitor wait.",
    fix="Link straight to the last URL.",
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
    audit_only=True,
)
def link_to_redirect(site: Site) -> Iterator[Defect]:
    """An internal link's target redirects, to anything but a login page."""
    for url, chain, referrers in site.faulty_links:
        is_sound = chain.outcome in ("fine", "unknown") and not wall_at(chain.hops[-1])
        if is_sound and referrers and not site.sieve.is_outside(url):
            yield Defect(url, chain.summary, referrers, chain.hops, chain.status)


@Check(
    "error",
    "Missing anchors",
    why="The link opens the page at its top, and not at the part that was meant.",
    fix="Correct the link's #name, or give an element that id.",
)
def broken_fragment(site: Site) -> Iterator[Defect]:
    """A link, with its fragment, names no `id` or `<a name>` of the page."""
    for url, to_page in itertools.groupby(site.queries.fragment_links(), attrgetter("url")):
        if (names := _anchor_names(site, url)) is None:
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
            yield Defect(url, chain.summary, referrers, chain.hops, chain.status)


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
    page = site.by_url.get(site.final_url(site.sieve.meant_by(url)))
    if page is None or not site.is_content(page) or page.script_shell:
        return None
    return site.queries.anchor_names(page.id)
