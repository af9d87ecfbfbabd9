"""Our settings among a project's: `exclude` is LINKSIEVE_EXCLUDE, and so on."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.settings import BaseSettings

from linksieve.core.errors import InputError
from linksieve.core.settings.config import Config
from linksieve.core.settings.model import Settings
from linksieve.core.text import suggestion
from linksieve.extensions.comparison.ignoring import IgnoredParts
from linksieve.nutch.loading import chosen_nutch
from linksieve.spider.options import SCRAPY_NAMES

PREFIX = "LINKSIEVE_"
BY_RUNSPIDER = "RUN_BY_LINKSIEVE"  # the setting by which our command tells the add-on

_COMMA_SEPARATED = ("allowed_domains", "drop_params")
_TABLES = ("url_rules", "edge_rules")
_APPLIED_HERE = (
    *("include", "exclude", "nutch_conf", *_COMMA_SEPARATED, *_TABLES),
    *("store", "fresh", "update", "retry_failed", "keep_html", "max_links", "max_pages_per_host"),
    *("ignore_changes", "max_loss", "accept_loss", "keep_runs", "due", "max_age"),
)
# What Scrapy does itself, under a name of its own. Headers would go to every host, so are left out.
_HANDED_OVER = {ours: theirs for theirs, ours in SCRAPY_NAMES.items() if ours != "headers"}
_ZERO_IS_NO_LIMIT = ("max_pages", "max_depth")
_LEFT_TO_SCRAPY: dict[str, Any] = {
    "allowed_domains": "*",
    "skip_extensions": (),
    "respect_robots": False,
    **dict.fromkeys(("max_url_length", "max_segment_repeats", "max_redirects"), 1 << 30),
}
# `scrapy crawl` always crawls, so by default a new crawl replaces a finished one.
_DEFAULTS = {"update": True}


def read(settings: BaseSettings) -> Settings:
    """A LINKSIEVE_ setting beats the file that LINKSIEVE_CONFIG names."""
    given = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in settings.items()
        if isinstance(name, str) and name.startswith(PREFIX)
    }
    config = given.pop("config", None)
    known = [PREFIX + name.upper() for name in ("config", *Settings.model_fields)]
    for name in given.keys() - Settings.model_fields.keys():
        typed = PREFIX + name.upper()
        raise InputError(f"there is no setting {typed}{suggestion(typed, known, cutoff=0.8)}")
    from_file = Config.read(Path(config)).settings if config else {}
    parsed = {name: _parsed(name, value) for name, value in given.items()}
    ours = Settings.checked(_DEFAULTS | from_file | parsed)
    _refuse_unsupported(ours)
    IgnoredParts(ours.ignore_changes)  # report a mistake before crawling
    return ours


def hand_over(ours: Settings, settings: BaseSettings) -> None:
    """Pass on what only Scrapy can carry out, as --delay becomes DOWNLOAD_DELAY."""
    conf, _ = chosen_nutch(ours)
    for name, value in conf.settings.items() if conf else ():
        if name in _HANDED_OVER:
            settings.set(_HANDED_OVER[name], value, "addon")  # which the project's own beat
    for name, value in ours.given().items():
        if name in _HANDED_OVER:
            settings.set(_HANDED_OVER[name], 0 if value is None else value, "cmdline")


def store_path(ours: Settings, spider: Spider) -> Path:
    """As in FEEDS, %(name)s stands for the spider's attribute of that name."""

    def attribute(match: re.Match[str]) -> str:
        if not hasattr(spider, match[1]):
            raise InputError(f"the store's name has {match[0]}, but the spider has no '{match[1]}'")
        return re.sub(r"[^\w.-]", "_", str(getattr(spider, match[1])))

    return Path(re.sub(r"%\((\w+)\)s", attribute, str(ours.store or "%(name)s.crawl")))


def of_the_graph(ours: Settings, of_nutch: Mapping[str, object]) -> Settings:
    """The settings for the stored graph: the user's rules, without our own limits and guards."""
    chosen = {**of_nutch, **ours.given()}
    rules = {name: value for name, value in chosen.items() if name in _APPLIED_HERE}
    return Settings.checked(_LEFT_TO_SCRAPY | rules)


def _parsed(name: str, value: Any) -> Any:
    """From -s, every value is text."""
    if isinstance(value, str) and name in _COMMA_SEPARATED:
        return [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, str) and name in _TABLES:
        try:
            return json.loads(value)
        except ValueError as error:
            raise InputError(f"{PREFIX}{name.upper()} should be a JSON list: {error}") from None
    return value


def _refuse_unsupported(ours: Settings) -> None:
    for name, value in ours.given().items():
        is_default = value == Settings.model_fields[name].default
        if not (is_default or name in _APPLIED_HERE or name in _HANDED_OVER):
            raise InputError(
                f"the setting '{name}' has no effect when Scrapy runs the spider: "
                "remove it, and use the project's own settings"
            )
        if name in _ZERO_IS_NO_LIMIT and value == 0:
            raise InputError(
                f"{name} cannot be 0: Scrapy's {_HANDED_OVER[name]} reads 0 as no limit"
            )
    if ours.extracts:
        raise InputError("a URL rule cannot extract fields when Scrapy runs the spider")
    if ours.renders or ours.waits_or_scrolls:
        raise InputError("a URL rule cannot render pages when Scrapy runs the spider")
