"""What a shard is told of the crawl. Of the credentials, that is only what its domains need."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from linksieve.core import urls
from linksieve.core.engine.access import given_secrets
from linksieve.core.engine.plan import Plan
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.session import Entry, Session
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.secrets import is_plain_header
from linksieve.core.settings.model import Settings
from linksieve.extensions.sitemaps.extension import named_sitemap
from linksieve.nutch.loading import NUTCH_PATH
from linksieve.shards.messages import Assignment, ExtensionsFor
from linksieve.shards.ownership import Ownership

_LOGGERS = ("linksieve.requests", "linksieve.verdicts")


class Assignments:
    def __init__(self, plan: Plan, config: WorkerConfig, extensions_for: ExtensionsFor) -> None:
        self.shards = plan.settings.shards or 1
        self.ownership = Ownership(self.shards)
        self._plan = plan
        self._config = config
        self._extensions_for = extensions_for

    def of(self, number: int, session: Session) -> Assignment:
        ownership, meta = self.ownership, self._plan.meta
        entries = session.entries(with_given=True)
        own = [entry for entry in entries if ownership.of_entry(entry) == number]
        settings = self._settings(partial(ownership.has, number))
        config = self._config_for(lambda host: ownership.of_host(host) == number, own, settings)
        # The Nutch rules come from their snapshot, since another machine lacks the folder.
        meta = replace(meta, of_extensions=meta.of_extensions | {NUTCH_PATH.name: None})
        levels = {name: logging.getLogger(name).getEffectiveLevel() for name in _LOGGERS}
        where = (number, self.shards, self._plan.path)
        return Assignment(*where, settings, meta, config, self._extensions_for, own, levels)

    def marks_for(self, entries: Iterable[Entry], *texts: str) -> dict[str, str]:
        """The part of the crawl's redactor for the credentials that these have."""
        if not (marks := self._config.redactor.marks):
            return {}
        text = "\n".join([*texts, *(str(entry.value) for entry in entries)])
        return {
            v: mark for v, mark in marks.items() if Redactor(marks={v: mark}).text(text) != text
        }

    def _settings(self, owns: Callable[[str], bool]) -> Settings:
        plan, chosen = self._plan, self._plan.settings
        own = {
            "headers": {name: v for name, v in chosen.headers.items() if is_plain_header(name)},
            "concurrency": chosen.concurrency,
            "time_limit": None,
        }
        if sitemap := named_sitemap(plan):
            own["sitemap"] = urls.resolve(sitemap) is not None and owns(sitemap) and sitemap
        return Settings.checked(plan.meta.settings | own)

    def _config_for(
        self, owns: Callable[[str], bool], session: Sequence[Entry], settings: Settings
    ) -> WorkerConfig:
        config = self._config
        headers = {at: sent for at, sent in config.headers.items() if owns(urls.host_of(at))}
        given = given_secrets(self._plan.settings, headers.values(), ())
        marks = self.marks_for(session, str(settings.sitemap))
        hosts = {host: kinds for host, kinds in config.guard.by_host.items() if owns(host)}
        return replace(
            config,
            guard=replace(config.guard, by_host=hosts),
            headers=headers,
            hooks=(),
            redactor=Redactor(config.redactor.logged_in, marks).including(given),
        )
