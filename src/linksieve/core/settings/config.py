"""The TOML config file: settings, start URLs, and tests for the rules."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from linksieve.core.errors import InputError
from linksieve.core.rules.models import URLRule
from linksieve.core.settings.model import Settings
from linksieve.core.text import read_text, suggestion

_URL_LISTS = ("start_urls", "must_crawl", "must_skip")
_HINTS = {
    "Unescaped '\\'": "put a pattern in single quotes, where a backslash needs no escape",
    "Cannot declare": "each rule starts with double brackets, as in [[url_rules]]",
    "Invalid value": "text needs straight quotes, and true and false are in lower case",
}


@dataclass(frozen=True)
class Config:
    settings: dict[str, Any] = field(default_factory=dict)
    start_urls: list[str] = field(default_factory=list)
    must_crawl: list[str] = field(default_factory=list)
    must_skip: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            table = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            hints = [hint for sign, hint in _HINTS.items() if sign in str(error)]
            raise InputError("; ".join([f"{path}: {error}", *hints])) from None
        known = [*Settings.model_fields, *_URL_LISTS]
        for name, value in table.items():
            if name not in known:
                raise InputError(f"{path}: unknown name '{name}'{suggestion(name, known)}")
            if name.endswith("_rules"):
                _check_rule_tables(path, name, value, known)
        lists = {name: _urls(path, name, table.pop(name, [])) for name in _URL_LISTS}
        for name, value in table.items():
            if isinstance(value, str) and Settings.traits(name).metavar in ("FILE", "PATH", "DIR"):
                table[name] = path.parent / table[name]
        return cls(Settings.checked(table, str(path)).given(), **lists)


def _check_rule_tables(path: Path, name: str, tables: Any, known: list[str]) -> None:
    if isinstance(tables, dict):
        raise InputError(f"{path}: each rule starts with double brackets, as in [[{name}]]")
    # TOML gives every line below a table's heading to that table, which surprises people.
    strays = set(known) - URLRule.model_fields.keys()
    for table in tables if isinstance(tables, list) else ():
        if isinstance(table, dict) and (found := sorted(strays & table.keys())):
            raise InputError(f"{path}: '{found[0]}' is inside [[{name}]]; move it above the rules")


def _urls(path: Path, name: str, value: Any) -> list[str]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(url, str) for url in listed):
        raise InputError(f"{path}: {name} should be a list of URLs")
    return listed
