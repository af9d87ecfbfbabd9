"""Suggested rules as settings, and as a config file with the evidence in its comments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import tomlkit
from tomlkit.items import Array, String, Table

from linksieve.core.rules.readable import readable_url
from linksieve.core.store.records import Meta
from linksieve.core.text import counted
from linksieve.nutch.loading import NUTCH_RULES

_MOST_START_URLS = 20
_LISTS = ("drop_params", "exclude")


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """One rule, and its evidence.

    `value` is an entry of `setting`. For `url_rules` it is the pattern of a rule with `max_pages`.
    `saved` counts the URLs that the crawl knew, fetched or queued, which would not be requested.
    """

    setting: Literal["drop_params", "exclude", "url_rules"]
    value: str
    sampled: int
    why: str
    saved: int
    examples: list[str]
    exceptions: list[str]
    max_pages: int | None


@dataclass(frozen=True, kw_only=True)
class Suggestions:
    """`settings` and `config` have the crawl's own rules too. `str()` gives the config."""

    rules: list[Suggestion]
    settings: dict[str, Any]
    config: str

    def __str__(self) -> str:
        return self.config


def with_suggestions(own: dict[str, Any], rules: Sequence[Suggestion]) -> dict[str, Any]:
    settings = dict(own)
    for rule in rules:
        entry = _url_rule(rule) if rule.setting == "url_rules" else rule.value
        settings[rule.setting] = [*settings.get(rule.setting, ()), entry]
    return settings


def config_text(meta: Meta, own: dict[str, Any], rules: Sequence[Suggestion], useful: int) -> str:
    config = tomlkit.document()
    for line in _preamble(meta, rules, useful):
        config.add(tomlkit.comment(line))
    if len(meta.start_urls) <= _MOST_START_URLS:
        config["start_urls"] = meta.start_urls
    for name, value in own.items():
        if name not in _LISTS and not name.endswith("_rules") and value is not None:
            config[name] = value

    for name in _LISTS:
        if entries := _array(own.get(name, ()), [rule for rule in rules if rule.setting == name]):
            config.add(tomlkit.nl()).add(name, entries)
    budgets = [_table(_url_rule(r), _evidence(r)) for r in rules if r.setting == "url_rules"]
    for name, suggested in (("url_rules", budgets), ("edge_rules", [])):
        if tables := [*map(_table, own.get(name, ())), *suggested]:
            config[name] = tomlkit.aot()
            config[name].extend(tables)
    return config.as_string()


def _preamble(meta: Meta, rules: Sequence[Suggestion], useful: int) -> Iterator[str]:
    if rules:
        pages = counted(useful, "page")
        yield "The crawl's own settings, and below each comment a suggested rule."
        yield f"Tried on the stored crawl, they lose none of the {pages} that had new text."
    else:
        yield "Nothing to suggest. These are the crawl's own settings."
    if len(meta.start_urls) > _MOST_START_URLS:
        yield "Give its start URLs again, with --urls."
    if meta[NUTCH_RULES]:
        yield "Give its Nutch conf again, with --nutch-conf."


def _evidence(rule: Suggestion) -> Iterator[str]:
    what = "copies of other pages" if rule.setting == "drop_params" else "useless pages"
    yield f"{rule.sampled:,} {what} sampled: {rule.why}."
    yield f"Saves {counted(rule.saved, 'request')} for the URLs known so far, such as"
    yield from (f"  {readable_url(url)}" for url in rule.examples)
    yield from (f"Keeps {readable_url(url)}, which may be useful." for url in rule.exceptions)


def _url_rule(rule: Suggestion) -> dict[str, Any]:
    return {"pattern": rule.value, "max_pages": rule.max_pages}


def _array(own: Sequence[str], rules: Sequence[Suggestion]) -> Array:
    array = tomlkit.array()
    for entry in own:
        array.add_line(_string(entry))
    for rule in rules:
        for line in _evidence(rule):
            array.add_line(comment=line)
        array.add_line(_string(rule.value))
    array.add_line(indent="")
    return array


def _table(fields: dict[str, Any], comments: Iterator[str] | None = None) -> Table:
    table = tomlkit.table()
    for line in comments or ():
        table.add(tomlkit.comment(line))
    for name, value in fields.items():
        if value is not None:
            table[name] = _string(value) if isinstance(value, str) else value
    return table


def _string(text: str) -> String:
    """In single quotes where possible, since a backslash needs no escape there."""
    return tomlkit.string(text, literal=text.isprintable() and "'" not in text)
