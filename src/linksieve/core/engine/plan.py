"""What a run is to do. `planning.py` fills it in, and extensions add to it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from linksieve.core.engine.starts import Start, StartList
from linksieve.core.errors import CrawlFileError
from linksieve.core.fetch.config import Converter, LocalServer
from linksieve.core.parse.facts import Extras
from linksieve.core.rules.filters import FilterChain
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.scope import Scope
from linksieve.core.rules.sieve import Ruling, Sieve
from linksieve.core.settings.declaring import OnChange
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import sieve_of_crawl
from linksieve.core.store.records import Meta

START_OVER = "use another store, or --fresh to discard it"


class AlreadyFinished(CrawlFileError):
    """The file's crawl is complete under these settings, so running would do nothing."""


@dataclass
class Plan:
    path: Path
    settings: Settings
    stored: Meta  # an empty one for a new crawl

    # An extension's `plan` may change these, and `settings`.
    starts: Iterable[Start]
    meta: Meta = field(default_factory=Meta)  # its own keys only
    warnings: list[str] = field(default_factory=list)
    filters: FilterChain | None = None
    links_are_chosen: bool = False  # by user code
    typed_urls: list[str] = field(default_factory=list)  # other URLs that may have passwords
    credentials: list[str] = field(default_factory=list)  # their kinds, beside the settings' own
    secrets: dict[str, str] = field(default_factory=dict)  # for the session file
    redactor: Redactor = field(default_factory=Redactor)
    local_servers: dict[str, LocalServer] = field(default_factory=dict)  # by origin
    converter: Converter | None = None
    reachable: Scope | None = None  # no request of any kind goes beyond it
    rules_changed: bool = False  # so the stored links are judged again
    restarts_update: bool = False  # if one is asked for, and another is unfinished
    replaces_starts: bool = False  # those that the file has
    accepts_loss: bool = False  # the user's own doing may explain it

    given: set[str] = field(default_factory=set)  # the names of this run's own settings
    changed: set[str] = field(default_factory=set)  # the names of settings
    start_list: StartList = field(default_factory=StartList)  # `starts`, once they are read
    passwords: dict[str, str] = field(default_factory=dict)  # by origin, a URL that has one
    begins_update: bool = False
    resumes_draft: bool = False  # so `stored` is the draft's
    # Seconds from now in which a request of another process may leave. Delays count from then.
    quiet_for: float = -math.inf
    owns: Callable[[str], bool] = field(default=lambda url: True)  # a shard has only some domains

    @property
    def is_new(self) -> bool:
        return not self.stored.start_urls

    @property
    def keeps_cookies(self) -> bool:
        """A login needs them, and user code may log in."""
        may_log_in = self.meta.credentials or self.links_are_chosen
        return bool(may_log_in or self.settings.keep_cookies or not self.settings.audit)

    @cached_property
    def sieve(self) -> Sieve:
        return sieve_of_crawl(
            self.settings, self.meta, self.filters, links_are_chosen=self.links_are_chosen
        )

    @cached_property
    def extras(self) -> int:
        chosen = self.settings
        return int(
            Extras.HTML * chosen.keep_html
            | Extras.TEXT * chosen.keep_text
            | Extras.REFERENCES * chosen.check_links
            | Extras.AUDIT * chosen.audit
        )

    def extras_for(self, ruling: Ruling) -> int:
        by_rule = ruling.rule.render if ruling.rule else None
        rendered = self.settings.render if by_rule is None else by_rule
        return int(self.extras | Extras.RENDERED) if rendered else self.extras

    def changes(self, *on_change: OnChange) -> set[str]:
        return self.changed & Settings.named(*on_change)
