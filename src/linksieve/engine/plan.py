"""Deciding what a run is to do, from what was asked and what the crawl file already holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from linksieve import urls
from linksieve.assembly import build_sieve, chosen_nutch, typed_url
from linksieve.errors import CrawlFileError, InputError
from linksieve.plugins.base import BaseNodePlugin, checked_plugins
from linksieve.rules.sieve import Ruling, Sieve
from linksieve.settings.model import SECRETS, Settings
from linksieve.store.records import Extras, Meta
from linksieve.text import counted

if TYPE_CHECKING:
    from linksieve.spider.runner import SpiderRunner

# Settings that change how requests are made, and no judgement of what is already stored.
_OF_PACE = frozenset(
    {"delay", "per_domain", "concurrency", "request_timeout", "retries", "time_limit"}
    | {"html_check", "ca_file", "max_body", "max_links", "max_wait"}
)
_LIMITS = ("max_pages", "max_depth")


class Start(NamedTuple):
    """A start URL, as it was typed."""

    typed: str
    where: str = ""
    metadata: Mapping[str, str] = {}
    remark: str | None = None  # a spider's

    @property
    def url(self) -> str:
        return typed_url(self.typed, self.where)


class AlreadyFinished(CrawlFileError):
    """The file's crawl is complete under these settings, so running would do nothing."""


@dataclass
class Plan:
    settings: Settings
    starts: Sequence[Start]
    meta: Meta
    sieve: Sieve
    plugins: Sequence[BaseNodePlugin]
    spider: "SpiderRunner | None"
    is_new: bool
    warnings: list[str] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)  # the names of settings
    begins_update: bool = False
    needs_replay: bool = False

    def __post_init__(self) -> None:
        chosen = self.settings
        self.has_seed_notes = any(start.metadata for start in self.starts)
        self._extras = int(
            Extras.HTML * chosen.keep_html
            | Extras.TEXT * chosen.keep_text
            | Extras.REFERENCES * chosen.check_links
        )
        self._rendered_extras = int(self._extras | Extras.RENDERED)

    @property
    def renders(self) -> bool:
        return self.settings.render or any(rule.render for rule in self.settings.url_rules)

    def extras_for(self, ruling: Ruling) -> int:
        by_rule = ruling.rule.render if ruling.rule else None
        rendered = self.settings.render if by_rule is None else by_rule
        return self._rendered_extras if rendered else self._extras


def make_plan(
    starts: Sequence[Start],
    given: Settings,
    stored: Meta | None,
    spider: "SpiderRunner | None",
    path: Path,
) -> Plan:
    settings = given.over(stored.settings) if stored else given
    start_urls = list(dict.fromkeys(start.url for start in starts))
    if not start_urls and not stored:
        raise InputError("no start URL was given")
    plugins = checked_plugins(settings.plugins)
    nutch, nutch_path = chosen_nutch(given, *((stored.nutch, stored.nutch_path) if stored else ()))
    meta = Meta(
        start_urls=start_urls or (stored.start_urls if stored else []),
        settings=settings.stored(),
        secrets=sorted(name for name in SECRETS if getattr(settings, name)),
        nutch=nutch.snapshot() if nutch else None,
        nutch_path=nutch_path,
        plugins=sorted({plugin.name for plugin in plugins}),
        spider=spider.name if spider else None,
        spider_rules=spider.rule_labels if spider else [],
    )
    if nutch and nutch.left_out:
        missing = ", ".join(nutch.left_out)
        raise CrawlFileError(
            f"{path} was crawled with the filters {missing}: give nutch_conf again"
        )
    sieve = build_sieve(settings, meta.start_urls, nutch)
    plan = Plan(settings, starts, meta, sieve, plugins, spider, is_new=stored is None)
    plan.warnings += nutch.warnings if nutch else ()
    if stored:
        _refuse_another_crawl(meta, stored, settings, path)
        _carry_on(plan, stored, path)
    return plan


def _refuse_another_crawl(meta: Meta, stored: Meta, settings: Settings, path: Path) -> None:
    instead = "use another store, or --fresh to discard it"
    if set(map(urls.identity, meta.start_urls)) != set(map(urls.identity, stored.start_urls)):
        first, *others = stored.start_urls
        more = f" and {counted(len(others), 'other URL')}" if others else ""
        raise CrawlFileError(f"{path} has other start URLs ({first}{more}); {instead}")
    if meta.spider != stored.spider:
        made = f"by the spider '{stored.spider}'" if stored.spider else "without a spider"
        raise CrawlFileError(f"{path} was made {made}, and goes on only so; {instead}")
    if meta.spider_rules != stored.spider_rules and not settings.update:
        raise CrawlFileError(f"the spider's rules are not those of {path}; use --update or --fresh")
    if missing := sorted(set(stored.plugins) - set(meta.plugins)):
        names = ", ".join(missing)
        raise CrawlFileError(f"{path} was made with plugins and does not go on without: {names}")


def _carry_on(plan: Plan, stored: Meta, path: Path) -> None:
    meta, settings = plan.meta, plan.settings
    plan.changed = {
        name
        for name in meta.settings.keys() | stored.settings.keys()
        if meta.settings.get(name) != stored.settings.get(name)
    } - _OF_PACE
    if meta.nutch != stored.nutch:
        plan.changed.add("nutch_conf")
    if stored.finished and not (plan.changed or settings.update or settings.retry_failed):
        failed = "--update to crawl it again for changes, or --fresh to start over"
        raise AlreadyFinished(f"{path} is a finished crawl with these settings; use {failed}")

    rules_changed = meta.spider_rules != stored.spider_rules
    plan.begins_update = settings.update and (not stored.updating or rules_changed)
    raised = {
        name for name in _LIMITS if _is_raised(stored.settings.get(name), meta.settings.get(name))
    }
    plan.needs_replay = bool(
        plan.begins_update or settings.retry_failed or plan.changed - raised - {"edge_rules"}
    )
    meta.updating = stored.updating or plan.begins_update
    meta.joined_origins, meta.unsettled = stored.joined_origins, stored.unsettled
    meta.sitemaps_read = stored.sitemaps_read and not (
        plan.begins_update or "sitemap" in plan.changed
    )
    if meta.plugins != stored.plugins:
        plan.changed.add("plugins")
        if not plan.begins_update:
            plan.warnings.append("the new plugins will not see stored pages without --update")
    for name in sorted(set(stored.secrets) - set(meta.secrets)):
        plan.warnings.append(f"the last run had '{name}', which is never stored; this one has none")


def _is_raised(old: int | None, new: int | None) -> bool:
    return new is None or (old is not None and new >= old)
