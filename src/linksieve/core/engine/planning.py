"""Deciding what a run is to do, from what was asked and what the crawl file already holds."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from urllib.parse import urlsplit

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import START_OVER, AlreadyFinished, Plan
from linksieve.core.engine.starts import Start
from linksieve.core.errors import CrawlFileError, InputError
from linksieve.core.parse.facts import FACTS
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.secrets import secrets_of_url
from linksieve.core.rules.tokens import START_TOKEN
from linksieve.core.rules.verdicts import START
from linksieve.core.settings.declaring import OnChange
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import build_sieve
from linksieve.core.store import drafts, url_sets
from linksieve.core.store.reader import Reader
from linksieve.core.text import counted

_MOST_START_TOKENS = 10  # a list with more has ids of pages in its URLs, and no login
_STARTS_IN_META = 100


async def complete_plan(plan: Plan, extensions: Sequence[Extension]) -> None:
    for extension in extensions:
        await extension.plan(plan)
    settings, meta = plan.settings, plan.meta
    if settings.due and not settings.update:
        raise InputError("due chooses what an update requests: give update as well")
    meta.settings = settings.stored()
    meta.secrets = sorted(n for n in Settings.named(OnChange.SECRET) if getattr(settings, n))
    meta.credentials = [*settings.credentials, *plan.credentials]
    meta.facts = [name for name, fact in FACTS.items() if not fact.needs & ~plan.extras]
    _read_starts(plan)
    meta.start_urls = _starts_for_meta(plan) or plan.stored.start_urls
    if not meta.start_urls:
        raise InputError("no start URL was given")
    if not plan.is_new:
        if plan.start_list and not plan.replaces_starts:
            _compare_starts(plan)
        _compare(plan)
        _carry_over(plan)
    for extension in extensions:
        await extension.check(plan)


def _read_starts(plan: Plan) -> None:
    """Passwords and the tokens of sign-in links are taken out of them."""
    tokens: dict[str, None] = {}

    def note_secrets(start: Start) -> Start:
        typed = urls.complete(start.url)
        if len(tokens) <= _MOST_START_TOKENS:
            tokens.update(dict.fromkeys(secrets_of_url(typed)))
        if "@" in typed and (url := urls.join(typed)) and urlsplit(url).username:
            plan.passwords[urls.origin_of(urls.typed_url(url, start.where))] = url
        return start

    plan.start_list.fill(map(note_secrets, plan.starts), with_routes=plan.settings.renders)
    for typed in plan.typed_urls:
        note_secrets(Start(typed))
    plan.meta.credentials += ["the token in the URL"] * bool(tokens)
    plan.meta.credentials += ["the password in the URL"] * bool(plan.passwords)
    if not 0 < len(tokens) <= _MOST_START_TOKENS:
        return
    redactor = Redactor()
    for number, token in enumerate(tokens, 1):
        redactor = redactor.including([token], START_TOKEN.format(number))
    real = plan.start_list.urls()
    plan.secrets |= {kept: url for url in real if (kept := redactor.text(url)) != url}
    plan.start_list.redactor = redactor
    plan.redactor = redactor.including(plan.redactor.marks)
    plan.meta.settings = redactor.data(plan.meta.settings)


def _starts_for_meta(plan: Plan) -> list[str]:
    """Enough to give the same scope as the whole list, also after a normalizer has moved some."""
    sieve = build_sieve(plan.settings, (), plan.filters) if plan.filters else None
    kept: dict[str, None] = {}
    met: set[str] = set()
    for url in plan.start_list.urls():
        moved = sieve.meant_by(url, START) if sieve else url
        origins = urls.origin_of(url), urls.origin_of(moved)
        if len(kept) < _STARTS_IN_META or not met.issuperset(origins):
            kept[url] = None
            met.update(origins)
    return list(kept)


def _compare_starts(plan: Plan) -> None:
    """An update may have others, unless they are all of other sites, which looks like a slip."""
    path = drafts.path_of(plan.path) if plan.resumes_draft else plan.path
    with closing(Reader.open(path, "before writing")) as reader:

        def match(as_given: Callable[[str], str], as_stored: Callable[[str], str]) -> bool:
            given = map(as_given, map(urls.identity, plan.start_list.urls()))
            return url_sets.are_same(given, map(as_stored, reader.start_urls()))

        if match(str, str):
            return
        # The file may hold a start URL's token, or rendering was turned on or off.
        redact = plan.redactor.text
        if not (
            match(str, redact)
            or match(_without_route, redact)
            or match(str, lambda url: _without_route(redact(url)))
        ):
            sites, old_sites = (map(urls.host_of, m.start_urls) for m in (plan.meta, plan.stored))
            is_related = not set(sites).isdisjoint(old_sites)
            if not (is_related and plan.settings.update):
                others = sum(1 for _ in reader.start_urls()) - 1
                more = f" and {counted(others, 'other URL')}" if others > 0 else ""
                advice = "change them with --update, " * is_related + START_OVER
                old = f"{plan.stored.home}{more}"
                raise CrawlFileError(f"{plan.path} has other start URLs ({old}); {advice}")
    plan.rules_changed = plan.replaces_starts = True


def _without_route(url: str) -> str:
    return url.partition("#")[0]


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
    if stored.finished and not (has_work or plan.resumes_draft):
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
    meta.accepts_loss = plan.accepts_loss or (stored.accepts_loss and not plan.begins_update)
    meta.endings_put_off = stored.endings_put_off
    meta.joined_origins, meta.unsettled = stored.joined_origins, stored.unsettled
    meta.leased_until = stored.leased_until
    plan.quiet_for = stored.leased_until - time.time()
    if stored.stop_reason is None:  # it was killed, perhaps a moment ago
        plan.quiet_for = max(plan.quiet_for, 0)
    meta.retry_after = {h: until for h, until in stored.retry_after.items() if until > time.time()}
    if not plan.begins_update:  # which fetches in full what lacks a fact
        gathered = {0, *(FACTS[name].needs for name in stored.facts if name in FACTS)}
        meta.facts = [n for n in meta.facts if n in stored.facts or FACTS[n].needs not in gathered]


def _is_raised(old: int | None, new: int | None) -> bool:
    return new is None or (old is not None and new >= old)
