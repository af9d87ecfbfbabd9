"""What the new site answered for the old URLs, with every redirect and refresh followed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from linksieve.core.rules.challenges import CHALLENGE
from linksieve.core.store.audit import Answer
from linksieve.reports.audit.chains import TEMPORARY, RedirectChain, follow
from linksieve.reports.audit.site import Site
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.migration.new_site import NewSite
from linksieve.reports.migration.profiles import Profile, profiles_of, site_name


class Journey(NamedTuple):
    """From the URL that was asked for to the last answer."""

    chain: RedirectChain
    temporary: int | None  # the status of its first temporary redirect
    has_refresh: bool


class Answers:
    def __init__(self, crawl: StoredCrawl, new: NewSite, stored_as: Mapping[str, str]) -> None:
        self.site = site = Site(crawl, {})
        self._new, self._stored_as = new, stored_as
        self._unanswered = {
            url
            for url, _ in site.queries.unanswered_pages()
            if not self.is_outside(url) and site.by_url[url].status != 500
        }
        said = site.fact("not_found_text", site.fetched)
        self.soft_404s = {page.url: text for page, text in said if text}
        self.pages, self.originals = self._distinct_pages()
        root = self.journey(f"{new.origin}/").chain.final_url
        self.home = self.original_of(new.home)
        self.homes = {self.home, self.original_of(root)}

    def journey(self, old_url: str) -> Journey:
        address = self._new.address_of(old_url)
        asked = self._stored_as.get(address, address)
        chain = follow(asked, self._answer_to, self.is_outside)
        passed = [asked, *chain.hops][:-1]
        statuses = (self.site.answer_to(url).status for url in passed)
        temporary = next((status for status in statuses if status in TEMPORARY), None)
        return Journey(chain, temporary, any(url in self.site.refreshes for url in passed))

    def is_outside(self, url: str) -> bool:
        return site_name(url) != site_name(self._new.home)

    def is_unanswered(self, url: str) -> bool:
        """An outage or the time limit kept us from it, so that another run may do better."""
        page = self.site.by_url.get(url)
        is_waiting = page is None or page.state == "queued"
        return (is_waiting or url in self._unanswered) and not self.is_outside(url)

    def is_excluded(self, url: str) -> bool:
        """The user's own rules keep us from it."""
        page = self.site.by_url.get(url)
        return page is not None and page.reason in ("url-rule", "scope")

    def why_closed(self, url: str) -> str | None:
        """Why search engines will not list a page, unless it keeps them from the whole site."""
        googlebot, page = self.site.googlebot, self.site.by_url.get(url)
        ignoring = self._new.closed_by
        cause = page and googlebot.indexability(page, page.robots, None, ignoring)
        if page and cause == "noindex":
            return f"{url} has the robots directives '{page.robots}'"
        return f"{url} is disallowed by {googlebot.disallows(url)}" if cause == "blocked" else None

    def original_of(self, url: str) -> str:
        """The one of `pages` that this URL shows."""
        return self.originals.get(url, url)

    def _answer_to(self, url: str) -> Answer:
        answer, page = self.site.answer_to(url), self.site.by_url.get(url)
        if url in self._unanswered or answer.status == 429 or (page and page.reason == CHALLENGE):
            return Answer("unknown", answer.status)
        location = answer.location or self.site.refreshes.get(url)
        return answer._replace(location=location and self._new.unaliased(location))

    def _distinct_pages(self) -> tuple[dict[str, Profile], dict[str, str]]:
        """The pages that may be proposed, and for each copy of one, its original.

        An answer from just now replaces the crawl's, and adds a page that no link leads to.
        """
        pages, site = dict(self._new.profiles), self.site
        for node in site.nodes:
            has_moved = node.state == "redirect" or node.url in site.refreshes
            if has_moved or site.follow(node.url).fails:
                pages.pop(node.url, None)
        for url, fresh in profiles_of(site).items():
            if url in self.soft_404s:
                pages.pop(url, None)
            elif site.by_url[url].state != "skipped":
                known = pages.get(url, Profile(url))
                pages[url] = replace(
                    fresh, title=fresh.title or known.title, neighbours=known.neighbours
                )
        canonicals = self._new.canonicals | {p.url: p.canonical_url for p in site.fetched}
        originals, by_text = {}, dict[object, str]()
        for url, page in pages.items():
            named = pages.get(self._new.unaliased(canonicals.get(url) or url), page)
            # A canonical URL that names a page with another title is itself a fault.
            original = named if named.title == page.title else page
            text = original.text_hash or original.url, original.title
            originals[url] = by_text.setdefault(text, original.url)
        return {url: pages[url] for url in originals.values()}, originals
