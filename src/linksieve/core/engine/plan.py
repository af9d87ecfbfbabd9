"""Deciding what a run is to do, from what was asked and what the crawl file already holds."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.errors import CrawlFileError, InputError
from linksieve.core.fetch.config import LocalServer
from linksieve.core.parse.facts import FACTS, Extras
from linksieve.core.rules.filters import FilterChain
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.secrets import secrets_of_url
from linksieve.core.rules.sieve import Ruling, Sieve
from linksieve.core.rules.tokens import START_TOKEN
from linksieve.core.rules.verdicts import LinkAnnotation
from linksieve.core.settings.declaring import OnChange
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import sieve_of_crawl
from linksieve.core.store.records import Meta
from linksieve.core.text import counted

ExtensionsFor = Callable[[Settings, Meta], Iterable[Extension]]
START_OVER = "use another store, or --fresh to discard it"
_MOST_START_TOKENS = 10  # more are the names of a list's pages, and no login


class Start(NamedTuple):
    """A start URL, as it was typed."""

    typed: str
    where: str = ""
    metadata: Mapping[str, str] = {}
    annotation: LinkAnnotation | None = None
    route: str = ""  # only in a crawl that renders

    @property
    def url(self) -> str:
        return urls.typed_url(self.typed, self.where) + self.route


class AlreadyFinished(CrawlFileError):
    """The file's crawl is complete under these settings, so running would do nothing."""


@dataclass
class Plan:
    path: Path
    settings: Settings
    stored: Meta  # an empty one for a new crawl
    extensions: Sequence[Extension]

    # An extension's `plan` may add to these.
    starts: list[Start]
    meta: Meta
    warnings: list[str] = field(default_factory=list)
    filters: FilterChain | None = None
    typed_urls: list[str] = field(
        default_factory=list
    )  # beside the starts; they may have passwords
    secrets: dict[str, str] = field(default_factory=dict)  # for the session file
    redactor: Redactor = field(default_factory=Redactor)
    local_servers: dict[str, LocalServer] = field(default_factory=dict)  # by origin
    rules_changed: bool = False  # so the stored links are judged again
    restarts_update: bool = False  # if one is asked for, and another is unfinished

    given: set[str] = field(default_factory=set)  # the names of this run's own settings
    changed: set[str] = field(default_factory=set)  # the names of settings
    begins_update: bool = False
    replaces_starts: bool = False

    @property
    def is_new(self) -> bool:
        return not self.stored.start_urls

    @cached_property
    def sieve(self) -> Sieve:
        return sieve_of_crawl(self.settings, self.meta, self.filters)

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

    def with_passwords(self) -> list[str]:
        typed = (*(start.typed for start in self.starts), *self.typed_urls)
        joined = (urls.join(urls.complete(each)) for each in typed if "@" in each)
        return [url for url in joined if url and urlsplit(url).username]

    def changes(self, *on_change: OnChange) -> set[str]:
        return self.changed & Settings.named(*on_change)


async def make_plan(
    path: Path,
    starts: Sequence[Start],
    given: Settings,
    stored: Meta,
    extensions_for: ExtensionsFor,
) -> Plan:
    settings = given.over(stored.settings) if stored.start_urls else given
    extensions = list(extensions_for(settings, stored))
    secrets = sorted(name for name in Settings.named(OnChange.SECRET) if getattr(settings, name))
    meta = Meta(settings=settings.stored(), secrets=secrets, credentials=settings.credentials)
    plan = Plan(
        path, settings, stored, extensions, list(starts), meta, given=given.model_fields_set
    )
    for extension in extensions:
        await extension.plan(plan)
    if plan.settings.renders:
        plan.starts = [start._replace(route=urls.route_of(start.typed)) for start in plan.starts]
    _take_out_tokens(plan)
    meta.start_urls = list(dict.fromkeys(start.url for start in plan.starts)) or stored.start_urls
    if not meta.start_urls:
        raise InputError("no start URL was given")
    meta.credentials += ["the password in the URL"] * bool(plan.with_passwords())
    meta.facts = [name for name, fact in FACTS.items() if not fact.needs & ~plan.extras]
    if not plan.is_new:
        _refuse_other_starts(plan)
        _compare(plan)
        _carry_over(plan)
    for extension in extensions:
        await extension.check(plan)
    return plan


def _take_out_tokens(plan: Plan) -> None:
    """Of sign-in links and the like. The real URLs go to the session file."""
    typed = [*(start.typed for start in plan.starts), *plan.typed_urls]
    tokens = dict.fromkeys(t for each in typed for t in secrets_of_url(urls.complete(each)))
    plan.meta.credentials += ["the token in the URL"] * bool(tokens)
    if not 0 < len(tokens) <= _MOST_START_TOKENS:
        return
    redactor = Redactor()
    for number, token in enumerate(tokens, 1):
        redactor = redactor.including([token], START_TOKEN.format(number))
    plan.redactor = redactor.including(plan.redactor.marks)
    for index, start in enumerate(plan.starts):
        plan.starts[index] = kept = start._replace(typed=redactor.text(start.typed))
        if kept.url != start.url:
            plan.secrets[kept.url] = start.url
    plan.meta.settings = redactor.data(plan.meta.settings)


def _refuse_other_starts(plan: Plan) -> None:
    new, old = plan.meta.start_urls, plan.stored.start_urls
    given, stored = set(map(urls.identity, new)), set(map(urls.identity, old))
    if given == stored:
        return
    stored = set(map(plan.redactor.text, stored))
    if stored in (given, _without_routes(given)) or given == _without_routes(stored):
        # Rendering was turned on or off, or the file holds a start URL's token.
        plan.rules_changed = plan.replaces_starts = True
    else:
        more = f" and {counted(len(old) - 1, 'other URL')}" if old[1:] else ""
        raise CrawlFileError(f"{plan.path} has other start URLs ({old[0]}{more}); {START_OVER}")


def _without_routes(identities: set[str]) -> set[str]:
    return {url.partition("#")[0] for url in identities}


def _compare(plan: Plan) -> None:
    meta, stored, settings = plan.meta, plan.stored, plan.settings
    names = meta.settings.keys() | stored.settings.keys()
    plan.changed = {name for name in names if meta.settings.get(name) != stored.settings.get(name)}
    before = Settings.checked(stored.settings)
    raised = {
        name
        for name in plan.changes(OnChange.JUDGE_IF_LOWERED, OnChange.FETCH_IF_RAISED)
        if _is_raised(getattr(before, name), getattr(settings, name))
    }
    plan.changed -= plan.changes(OnChange.NOTHING) | plan.changes(OnChange.FETCH_IF_RAISED) - raised
    plan.rules_changed |= bool(
        plan.changed - raised - plan.changes(OnChange.READ_AGAIN)
        or (meta.credentials and not stored.credentials)
        or (stored.updating and not stored.refreshing)  # format 1 hid the pages of an update
    )
    has_work = plan.changed or plan.rules_changed or settings.update or settings.retry_failed
    if stored.finished and not has_work:
        instead = "--update to crawl it again for changes, or --fresh to start over"
        raise AlreadyFinished(f"{plan.path} is a finished crawl with these settings; use {instead}")
    if stored.credentials and not meta.credentials:
        raise InputError(
            f"{plan.path} was crawled logged in, and credentials are never stored: "
            f"give {' and '.join(stored.credentials)} again, or --fresh to start over without"
        )
    for name in sorted(set(stored.secrets) - set(meta.secrets)):
        plan.warnings.append(f"the last run had '{name}', which is never stored; this one has none")


def _carry_over(plan: Plan) -> None:
    meta, stored = plan.meta, plan.stored
    plan.begins_update = plan.settings.update and (not stored.updating or plan.restarts_update)
    meta.updating = stored.updating or plan.begins_update
    meta.refreshing = stored.refreshing or meta.updating
    meta.endings_put_off = stored.endings_put_off
    meta.joined_origins, meta.unsettled = stored.joined_origins, stored.unsettled
    meta.retry_after = {h: until for h, until in stored.retry_after.items() if until > time.time()}
    if not plan.begins_update:  # which fetches in full what lacks a fact
        meta.facts = [name for name in meta.facts if name in stored.facts or FACTS[name].needs]


def _is_raised(old: int | None, new: int | None) -> bool:
    return new is None or (old is not None and new >= old)
