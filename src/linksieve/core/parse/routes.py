"""Links to the routes of a single-page application, which only a rendered page can show."""

from linksieve.core import urls
from linksieve.core.parse.page import Page, anchor_text, words
from linksieve.core.parse.records import FoundLink, Links, links_were_left


def add_to_links(page: Page) -> None:
    """A link to `/#/guide` was read as one to `/`, which stays only if another link leads there."""
    routes: dict[str, FoundLink] = {}
    plain: set[str] = set()
    annotation = next(iter(page.links.annotations), None)  # the page's nofollow
    for element in page.elements("a", "area"):
        href = element.attr("href")
        if href is None or (url := page.resolve(href.partition("#")[0])) is None:
            continue
        if route := urls.route_of(href):
            rel = " ".join(words(element.attr("rel")))
            link = FoundLink(url + route, element.tag, anchor_text(element), rel, annotation)
            routes.setdefault(urls.identity(link.url), link)
        else:
            plain.add(url)
    only_routed = {link.url.partition("#")[0] for link in routes.values()} - plain
    kept = [link for link in page.links if link.url not in only_routed or link.kind != "a"]
    links = [*kept, *routes.values()]
    page.links = Links.of(links[: page.max_links])
    if len(links) > page.max_links:
        page.problems = list(dict.fromkeys([*page.problems, links_were_left(page.max_links)]))
