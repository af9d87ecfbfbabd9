"""Checking a site's move: the old URLs are requested in a crawl of their own, and then judged."""

from pathlib import Path

from linksieve.assembly import crawl_into
from linksieve.core.engine.context import Listener
from linksieve.core.engine.starts import Start
from linksieve.core.errors import InputError, SiteError
from linksieve.core.rules.models import URLRule
from linksieve.core.settings.model import Settings
from linksieve.core.store import database
from linksieve.extensions.folder.extension import folder_of
from linksieve.extensions.old_paths import OldPaths
from linksieve.reports.diagnose.outcome import why_nowhere
from linksieve.reports.graph.graph import Graph
from linksieve.reports.migration.new_site import NewSite
from linksieve.reports.migration.old_site import read_old_site
from linksieve.reports.migration.result import Migration

# The settings that bear on these requests. Each is the new site's own, unless it is given.
SETTINGS = (
    *("exclude", "allowed_domains", "time_limit", "respect_robots", "delay", "per_domain"),
    *("user_agent", "request_timeout", "retries", "headers", "cookies", "proxy", "ca_file"),
    *("insecure", "allow_private", "max_wait", "fresh"),
)
_INHERITED = {*SETTINGS, "render", "wait_for", "documents", "max_body", "site_url"}
# An audit's facts tell a soft 404 from a page, and its cookies are a search engine's.
_FIXED = {
    **dict.fromkeys(("follow_links", "sitemap", "check_links", "learn_rules"), False),
    "audit": True,
    "skip_extensions": (),
}


class SiteMove:
    """The answers are kept beside the new crawl for as long as some are missing."""

    def __init__(self, old: Graph | Path, new: Graph, given: Settings, column: str | None) -> None:
        if new.stored.meta.credentials and not given.credentials:
            again = " and ".join(new.stored.meta.credentials)
            advice = f"give {again} again, with -H or --cookies"
            raise InputError(f"{new.path} was crawled logged in: {advice}")
        with new.stored.reader.snapshot():
            self._new = NewSite(new.stored)
        self._old = read_old_site(old, column, self._new.home)
        self._new.stands_for(self._old.urls)
        self.path = database.beside(new.path, "-migration")
        self.is_resumed = not given.fresh and self._is_unfinished()
        if not self.is_resumed:
            self._remove()
        self._settings = self._chosen(new.stored.settings, given)
        wanted = self._new.urls_to_ask(self._old.urls)
        self._paths = OldPaths(wanted, self._new.unaliased, folder_of(new.stored.reader))

    async def request(self, listener: Listener) -> None:
        starts = [Start(self._new.home)]
        await crawl_into(self.path, starts, self._settings, listener, [self._paths])

    def result(self) -> Migration:
        with Graph.open(self.path, "after writing") as asked, asked.stored.reader.snapshot():
            if not (nowhere := why_nowhere(asked.stored)):
                judged = Migration(self._old, self._new, asked.stored, self._paths.stored_as)
        if nowhere or not judged.is_unfinished:
            self._remove()
        if nowhere:
            raise SiteError(f"the new site cannot be reached. {nowhere}")
        return judged

    def _is_unfinished(self) -> bool:
        if not self.path.exists():
            return False
        with Graph.open(self.path) as earlier:
            meta = earlier.stored.meta
        return not meta.finished and meta.home == self._new.home

    def _chosen(self, of_crawl: Settings, given: Settings) -> Settings:
        chosen = {name: value for name, value in of_crawl.given().items() if name in _INHERITED}
        chosen |= {"time_limit": None} | given.given() | _FIXED | {"fresh": False}
        chosen["allowed_domains"] = chosen.get("allowed_domains") or ["*"]
        chosen["exclude"] = [*chosen.get("exclude", ()), *self._new.alias_patterns()]
        chosen["url_rules"] = [
            URLRule(pattern=rule.pattern, should_scan=rule.should_scan, render=rule.render)
            for rule in of_crawl.url_rules
        ]
        return Settings.checked(chosen)

    def _remove(self) -> None:
        with database.write_lock(self.path):
            database.remove(self.path)
            database.beside(self.path, "-session").unlink(missing_ok=True)
