"""The one place that builds a sieve from settings, for crawls, replays and checks alike."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linksieve import urls
from linksieve.errors import InputError
from linksieve.rules.filters import FilterChain
from linksieve.rules.scope import Scope
from linksieve.rules.sieve import Sieve
from linksieve.rules.verdicts import START
from linksieve.settings.model import Settings

if TYPE_CHECKING:
    from linksieve.nutch import NutchConf


def build_sieve(
    settings: Settings, start_urls: Iterable[str], filters: FilterChain | None
) -> Sieve:
    sieve = Sieve(
        url_rules=settings.url_rules,
        include=settings.include,
        exclude=settings.exclude,
        scope=Scope.of(settings.allowed_domains, ()),
        filters=filters,
        skip_extensions=settings.skip_extensions,
        drop_params=settings.drop_params,
        follow_links=settings.follow_links,
        respect_nofollow=settings.respect_nofollow,
        max_url_length=settings.max_url_length,
        max_segment_repeats=settings.max_segment_repeats,
        max_redirects=settings.max_redirects,
    )
    # A normalizer may move a start URL to another host, and the scope moves with it.
    starts = [(url, sieve.rewrite(url, START)) for url in start_urls]
    homes = [moved if isinstance(moved, str) else url for url, moved in starts]
    sieve.scope = Scope.of(settings.allowed_domains, homes)
    return sieve


def chosen_nutch(
    given: Settings, snapshot: Mapping[str, Any] | None = None, folder: str | None = None
) -> tuple["NutchConf | None", str | None]:
    """The conf that was given, and its path. Else the stored one, from its folder if possible."""
    chosen = given.nutch_conf
    if "nutch_conf" not in given.model_fields_set:
        if not (folder and os.path.exists(folder)):
            return stored_nutch(snapshot), folder
        chosen = folder
    is_path = bool(chosen) and isinstance(chosen, str | os.PathLike)
    return _load_nutch(chosen), os.path.abspath(chosen) if is_path else None


def _load_nutch(given: Any) -> "NutchConf | None":
    """From the `nutch_conf` setting: a path, a loaded conf, a filter or a list of filters."""
    if not given:
        return None
    from linksieve.nutch import NutchConf, URLFilter

    if isinstance(given, NutchConf):
        return given
    if isinstance(given, str | os.PathLike):
        return NutchConf.load(Path(given))
    filters = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, URLFilter) for each in filters):
        raise InputError("nutch_conf should be a folder, a rule file or a list of Nutch filters")
    return NutchConf.of(filters)


def stored_nutch(snapshot: Mapping[str, Any] | None) -> "NutchConf | None":
    """From a crawl file's copy of the rules. No code of the user's is run."""
    if snapshot is None:
        return None
    from linksieve.nutch import NutchConf

    return NutchConf.from_snapshot(dict(snapshot))


def typed_url(typed: str, where: str = "") -> str:
    """A URL as a person gave it, with or without its scheme."""
    url = urls.resolve(urls.complete(typed))
    if url is None:
        shown = typed.rpartition("@")[2] if "://" in typed else typed  # never a password
        raise InputError(f"{where + ': ' if where else ''}'{shown}' is not an http or https URL")
    return url
