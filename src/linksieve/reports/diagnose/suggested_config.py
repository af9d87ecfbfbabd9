"""Suggested rules as settings, and as a config file with the evidence in its comments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Array, Item, Table

from linksieve.core.rules.readable import readable_url
from linksieve.core.store.records import Meta
from linksieve.core.text import counted, inert
from linksieve.nutch.loading import NUTCH_RULES
from linksieve.reports.diagnose.suggestions import Suggestion

_MOST_START_URLS = 20
_LISTS = ("drop_params", "exclude")


class Comments(NamedTuple):
    """Above a rule, and above each of its fields."""

    rule: list[str]
    fields: dict[str, list[str]]


_NO_COMMENTS = Comments([], {})


def with_suggestions(own: dict[str, Any], rules: Sequence[Suggestion]) -> dict[str, Any]:
    settings = dict(own)
    for rule in rules:
        entry = _url_rule(rule) if rule.setting == "url_rules" else rule.value
        settings[rule.setting] = [*settings.get(rule.setting, ()), entry]
    return settings


def config_text(
    meta: Meta,
    own: dict[str, Any],
    preamble: Iterable[str],
    rules: Sequence[Suggestion] = (),
    comments: Mapping[int | None, Comments] | None = None,
) -> str:
    """`comments` are by the index of a URL rule, and under None for the crawl's own fields."""
    config, comments = tomlkit.document(), comments or {}
    for line in (*preamble, *_not_included(meta)):
        config.add(tomlkit.comment(line))
    if len(meta.start_urls) <= _MOST_START_URLS:
        config["start_urls"] = meta.start_urls
    for name, value in own.items():
        if name not in (*_LISTS, "extract") and not name.endswith("_rules") and value is not None:
            config[name] = _string(value) if name == "extract_each" else value

    for name in _LISTS:
        if entries := _array(own.get(name, ()), [rule for rule in rules if rule.setting == name]):
            config.add(tomlkit.nl()).add(name, entries)
    if own.get("extract"):
        config["extract"] = _table(own["extract"], comments.get(None, _NO_COMMENTS).fields)
    url_rules = [
        _rule_table(rule, comments.get(at, _NO_COMMENTS))
        for at, rule in enumerate(own.get("url_rules", ()))
    ]
    budgets = (rule for rule in rules if rule.setting == "url_rules")
    url_rules += (_rule_table(_url_rule(r), Comments([*_evidence(r)], {})) for r in budgets)
    edge_rules = [_rule_table(rule, _NO_COMMENTS) for rule in own.get("edge_rules", ())]
    for name, tables in (("url_rules", url_rules), ("edge_rules", edge_rules)):
        if tables:
            config.add(tomlkit.nl())[name] = tomlkit.aot()
            config[name].extend(tables)
    return config.as_string()


def _not_included(meta: Meta) -> Iterator[str]:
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
            array.add_line(comment=inert(line))
        array.add_line(_string(rule.value))
    array.add_line(indent="")
    return array


def _rule_table(rule: Mapping[str, Any], comments: Comments) -> Table:
    entries = {name: value for name, value in rule.items() if name != "extract"}
    table = _table(entries, {next(iter(entries)): comments.rule})
    if rule.get("extract"):
        table["extract"] = _table(rule["extract"], comments.fields)
    return table


def _table(entries: Mapping[str, Any], comments: Mapping[str, Sequence[str]]) -> Table:
    table = tomlkit.table(is_super_table=False)
    # In TOML, whatever follows a table within this one belongs to that table.
    for name, value in sorted(entries.items(), key=lambda entry: isinstance(entry[1], dict)):
        for line in comments.get(name, ()):
            table.add(tomlkit.comment(inert(line)))
        if isinstance(value, dict):
            table[name] = _table(value, {})
        elif value is not None:
            table[name] = _string(value) if isinstance(value, str) else value
    return table


def _string(text: str) -> Item:
    """In single quotes where possible, since a backslash needs no escape there."""
    if text.isprintable():
        return tomlkit.string(text, literal="'" not in text)
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)
    return tomlkit.value(f'"{"".join(escaped)}"'.replace("\\U0000", "\\u"))
