"""Asking a new site for an old site's URLs, and following each to its end."""

from collections.abc import Callable, Iterable
from pathlib import Path

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.record import FAR, UrlRecord
from linksieve.core.rules.verdicts import REDIRECT
from linksieve.extensions.folder.extension import serve

_SOURCE = "the old site"


class OldPaths(Extension):
    """They are listed as a sitemap's are. Start URLs would bypass the action guard."""

    def __init__(
        self, wanted: Iterable[str], on_new_site: Callable[[str], str], folder: Path | None
    ) -> None:
        """`folder` is the new site, if that is a built one."""
        self.stored_as: dict[str, str] = {}  # for each URL that has a token in it
        self._wanted = wanted
        self._on_new_site = on_new_site
        self._folder = folder
        self._steps: dict[str, int] = {}  # by which a URL was reached, beyond plain redirects

    async def plan(self, plan: Plan) -> None:
        if self._folder and plan.settings.site_url:
            serve(self._folder, plan.settings.site_url, plan)

    async def opened(self) -> None:
        kept = {url: self.crawl.redacted(url) for url in self._wanted}
        self.stored_as = {url: stored for url, stored in kept.items() if stored != url}
        self._add(kept.values())

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        """The crawl itself follows neither a refresh, nor a redirect to the site's public name."""
        for link in result.facts.links if result.facts.state in ("fetched", "redirect") else ():
            if link.kind == REDIRECT or (link.kind == "refresh" and not link.rel):
                target = urls.identity(self._on_new_site(link.url))
                steps = self._steps[target] = self._steps.get(record.url, 0) + 1
                is_followed = link.kind == REDIRECT and target == urls.identity(link.url)
                if not is_followed and steps <= self.crawl.plan.settings.max_redirects:
                    self._add([target])

    def _add(self, wanted: Iterable[str]) -> None:
        known = ((url, self.crawl.look_up(urls.identity(url))) for url in wanted)
        new = [url for url, record in known if record is None or record.level == FAR]
        self.crawl.add_seeds(_SOURCE, dict.fromkeys(new))
