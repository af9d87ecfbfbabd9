"""Links that fail or redirect. Each is reported where a page names it, not at its later hops."""

import itertools
from collections.abc import Iterator
from operator import attrgetter
from urllib.parse import unquote

from linksieve.audit.check import Defect, check
from linksieve.audit.site import Site


@check("broken", "error", "Broken links", "Correct or remove each link, or bring its target back.")
def broken(site: Site) -> Iterator[Defect]:
    """A link's target answers 4xx or 5xx, does not answer, or redirects to a URL that does so."""
    for url, chain, referrers in site.faulty_links:
        if chain.outcome == "broken":
            yield Defect(url, chain.summary, referrers, chain.hops, chain.status)


@check(
    "redirect-loop",
    "error",
    "Redirect loops",
    "These never reach a page. Correct the server's redirects.",
)
def redirect_loop(site: Site) -> Iterator[Defect]:
    """A link's target has redirects that return to an earlier hop, or number over 20."""
    for url, chain, referrers in site.faulty_links:
        if chain.outcome == "loop":
            yield Defect(url, chain.summary, referrers, chain.hops, chain.status)


@check(
    "redirect-chain",
    "warning",
    "Redirect chains",
    "Link straight to the last URL, to spare each visitor a wait.",
)
def redirect_chain(site: Site) -> Iterator[Defect]:
    """A link's target redirects two or more times in a row."""
    for url, chain, referrers in site.faulty_links:
        if chain.outcome != "loop" and len(chain.hops) > 1:
            detail = f"{len(chain.hops)} redirects in a row"
            yield Defect(url, detail, referrers, chain.hops, chain.status)


@check(
    "broken-fragment",
    "error",
    "Missing anchors",
    "The page loads, but has no element with the link's #name.",
)
def broken_fragment(site: Site) -> Iterator[Defect]:
    """A link, with its fragment, names no `id` or `<a name>` of the page."""
    for url, to_page in itertools.groupby(site.queries.fragment_links(), attrgetter("url")):
        if (names := _anchor_names(site, url)) is None:
            continue
        for fragment, links in itertools.groupby(to_page, attrgetter("kind")):
            if not _is_indicated(fragment, names):
                referrers = {site.pages[link.source].url: link.text for link in links}
                detail = f"the page has no anchor named '{unquote(fragment)}'"
                yield Defect(f"{url}#{fragment}", detail, referrers)


def _is_indicated(fragment: str, names: frozenset[str]) -> bool:
    """By the HTML standard's "indicated part". A route is for a script to judge, and passes."""
    name = fragment.partition(":~:")[0]  # what follows selects text
    decoded = unquote(name)
    is_route = name.startswith(("!", "/"))
    return name in names or decoded in names or decoded.lower() in ("", "top") or is_route


def _anchor_names(site: Site, url: str) -> frozenset[str] | None:
    """None where they cannot be known: the page was not read, or a script builds it."""
    url = site.rewritten(url)
    page = site.by_url.get([url, *site.follow(url).hops][-1])
    if page is None or not site.is_content(page) or page.script_shell:
        return None
    return site.queries.anchor_names(page.id)
