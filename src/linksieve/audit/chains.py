"""Where a visitor who asks for a URL ends up, by the crawl's visits and its probes."""

from typing import Literal, NamedTuple

from linksieve import urls
from linksieve.audit.site import Page, Site
from linksieve.rules.verdicts import REQUESTED, Step

BROWSER_REDIRECTS = 20  # the Fetch standard gives up after these

Outcome = Literal["fine", "broken", "loop", "unknown"]


class Chain(NamedTuple):
    outcome: Outcome
    # The URLs after the first, one for each redirect. A loop's last is one that came before.
    hops: list[str]
    status: int | None  # of the last answer
    detail: str


class _Answer(NamedTuple):
    state: str
    status: int | None = None
    location: str | None = None
    detail: str | None = None


_NO_ANSWER = _Answer("unknown")


class Chains:
    def __init__(self, site: Site) -> None:
        self._site = site
        rows = site.crawl.reader.rows
        self._probes = {
            url: _Answer(*rest)
            for url, *rest in rows("SELECT url, state, status, location, detail FROM probes")
        }
        self._silent_origins = dict(
            rows("SELECT origin, detail FROM origins WHERE NOT answered AND reason != 'address'")
        )

    def follow(self, url: str) -> Chain:
        hops: list[str] = []
        passed = {url}
        answer = self._answer(url)
        while answer.location:
            hops.append(answer.location)
            if answer.location in passed:
                return Chain("loop", hops, answer.status, "its redirects go round in a circle")
            if len(hops) > BROWSER_REDIRECTS:
                detail = f"over {BROWSER_REDIRECTS} redirects in a row, where browsers give up"
                return Chain("loop", hops, answer.status, detail)
            passed.add(answer.location)
            answer = self._answer(answer.location)
        if answer.state == "failed":
            return Chain("broken", hops, answer.status, answer.detail or "it failed")
        return Chain("fine" if answer.state in REQUESTED else "unknown", hops, answer.status, "")

    def _answer(self, url: str) -> _Answer:
        site = self._site
        page = site.by_url.get(url)
        if page and page.state in REQUESTED:
            target = site.redirects.get(page.id)
            location = None if target is None else site.pages[target].url
            state = "unknown" if is_our_failure(page) else page.state
            return _Answer(state, page.status, location, page.detail)
        if (probe := self._probes.get(url)) and not self._is_excluded(url):
            return probe
        if page and page.state == "queued" and urls.origin_of(url) in self._silent_origins:
            return _Answer("failed", detail=self._silent_origins[urls.origin_of(url)])
        return _NO_ANSWER

    def _is_excluded(self, url: str) -> bool:
        """A rule added since the probe silences it, as it would in a new crawl."""
        refusals = self._site.crawl.sieve.ruling(url).refusals
        return any(refused.step == Step.URL_RULE for refused in refusals)


def is_our_failure(page: Page) -> bool:
    """The crawl gave up on the page, at a limit or for an error of its own. The link may work."""
    return (
        page.state == "failed"
        and page.reason in ("limit", "error")
        and (page.status is None or page.status < 400)
    )
