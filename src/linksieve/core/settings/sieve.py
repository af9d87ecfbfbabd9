"""The one place that builds a sieve from settings, for crawls, replays and checks alike."""

from collections.abc import Iterable

from linksieve.core.rules.filters import FilterChain
from linksieve.core.rules.scope import Scope
from linksieve.core.rules.sieve import Sieve
from linksieve.core.rules.verdicts import START
from linksieve.core.settings.model import Settings
from linksieve.core.store.records import Meta


def sieve_of_crawl(
    settings: Settings,
    meta: Meta,
    filters: FilterChain | None,
    *,
    links_are_chosen: bool = False,
    guards_actions: bool = True,
) -> Sieve:
    sieve = build_sieve(settings, meta.start_urls, filters)
    sieve.logged_in, sieve.links_are_chosen = bool(meta.credentials), links_are_chosen
    sieve.guards_actions = guards_actions
    return sieve


def build_sieve(
    settings: Settings, start_urls: Iterable[str], filters: FilterChain | None
) -> Sieve:
    sieve = Sieve(
        url_rules=settings.url_rules,
        include=settings.include,
        exclude=settings.exclude,
        scope=Scope.of(settings.allowed_domains, ()),
        filters=filters,
        skip_extensions=settings.skipped_extensions,
        drop_params=settings.drop_params,
        follow_links=settings.follow_links,
        respect_nofollow=settings.respect_nofollow,
        max_url_length=settings.max_url_length,
        max_segment_repeats=settings.max_segment_repeats,
        max_redirects=settings.max_redirects,
        logged_in=bool(settings.credentials),
        folder_url=settings.site_url,
    )
    # A normalizer may move a start URL to another host, and the scope moves with it.
    starts = [(url, sieve.rewrite(url, START)) for url in start_urls]
    homes = [moved if isinstance(moved, str) else url for url, moved in starts]
    sieve.scope = Scope.of(settings.allowed_domains, homes)
    return sieve
