"""The URLs of the old site, the most important first: from a crawl, a sitemap or a table."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.parse.sitemaps import SitemapError, read_sitemap
from linksieve.core.store.audit import SiteUrl
from linksieve.core.store.database import starts_like_sqlite
from linksieve.core.text import counted, read_lines
from linksieve.reports.audit import coverage
from linksieve.reports.audit.chains import TEMPORARY
from linksieve.reports.audit.site import Site
from linksieve.reports.graph.graph import Graph
from linksieve.reports.migration.profiles import Profile, bare_profile, profiles_of
from linksieve.url_list import read_url_list

_TRAFFIC = re.compile(r"click|view|session|visit|user|hit|impression", re.IGNORECASE)
_COUNT = re.compile(r"\d[\d,.'’\s]{0,30}")
_WITH_EXPONENT = re.compile(r"\d(?:[.,]\d+)?e\+?\d\d?", re.IGNORECASE)


@dataclass(slots=True)
class OldUrl:
    """What was already so on the old site is no fault of the move."""

    profile: Profile
    importance: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    is_home: bool = False
    was_noindex: bool = False
    hops: int = 0
    was_temporary: bool = False

    @property
    def url(self) -> str:
        return self.profile.url


@dataclass
class OldSite:
    name: str
    urls: list[OldUrl]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_old_site(source: Graph | Path, column: str | None, new_home: str) -> OldSite:
    if isinstance(source, Path) and source.is_file() and starts_like_sqlite(source):
        with Graph.open(source) as graph:
            return read_old_site(graph, column, new_home)
    if isinstance(source, Graph):
        with source.stored.reader.snapshot():
            old = _of_crawl(Site(source.stored, {}), source.path.name)
    elif source.is_file() and _is_sitemap(source):
        old = _of_sitemap(source, new_home)
    else:
        old = _of_table(source, column, new_home)
    if not old.urls:
        raise InputError(f"{old.name} has no URL of a page or a file")
    return old


def _of_crawl(site: Site, name: str) -> OldSite:
    profiles = profiles_of(site)
    homes = _home_and_its_copies(site, profiles)
    found: list[tuple[OldUrl, SiteUrl]] = []
    left_out: Counter[str] = Counter()
    for page in site.pages.values():
        if site.sieve.is_outside(page.url):
            continue
        chain = site.follow(site.refreshes.get(page.url, page.url))
        final = chain.final_url
        if chain.fails and page.url not in site.failing:
            left_out["that did not work on the old site"] += 1
        elif page.state == "skipped" and page.url not in profiles:
            left_out["that the old crawl skipped"] += 1
        else:
            profile = profiles.get(final) or bare_profile(page.url)
            old = OldUrl(replace(profile, url=page.url), site.pagerank[page.id])
            old.is_home = final in homes or _is_root(page.url)
            indexability = site.indexability(site.by_url.get(final, page))
            old.was_noindex = indexability in ("noindex", "blocked")
            old.hops, old.was_temporary = len(chain.hops), page.status in TEMPORARY
            found.append((old, page))
    found.sort(
        key=lambda each: (-(each[0].importance or 0), -site.in_degree[each[1].id], each[0].url)
    )
    notes = [f"Left out: {counted(count, 'URL')} {why}." for why, count in left_out.items()]
    if "text_blocks" not in site.meta.facts:
        notes.append(f"{name} is from an older release, so pages are not matched by their text.")
    warnings = [f"{name} is partial. {gap}" for gap in coverage.gaps(site)]
    return OldSite(name, [old for old, _ in found], notes, warnings)


def _home_and_its_copies(site: Site, profiles: Mapping[str, Profile]) -> set[str]:
    """Every route of an app has the same shell, so a shell's text tells nothing."""
    if not site.start_pages:
        return set()
    home = site.start_pages[0]
    text = None if home.script_shell else profiles[home.url].text_hash
    return {home.url, *(url for url, each in profiles.items() if text and each.text_hash == text)}


def _is_sitemap(path: Path) -> bool:
    first = next(filter(str.strip, read_lines(path)), "")
    return first.lstrip().startswith("<") or path.suffix.lower() == ".gz"


def _of_sitemap(path: Path, new_home: str) -> OldSite:
    """The parts of an index are looked for beside it. Pages nearer the root come first."""
    listed, files = [], [path]
    for file in files:  # which grows by the parts
        try:
            entries = list(read_sitemap(file.read_bytes(), new_home))
        except SitemapError as error:
            raise InputError(f"cannot read {file} as a sitemap: {error}") from None
        for entry in entries:
            if (url := urls.resolve(entry.url.strip(), new_home)) is None or not entry.url.strip():
                raise InputError(f"{file}: '{entry.url:.80}' is not an http or https URL")
            if not entry.is_sitemap:
                listed.append(url)
            elif not (part := path.parent / url.rpartition("/")[2]).is_file():
                raise InputError(f"{file} is an index, and its part {url} is not saved beside it")
            elif part not in files:
                files.append(part)
    listed.sort(key=lambda url: url.rstrip("/").count("/"))
    return _distinct(path.name, map(_listed, listed))


def _of_table(path: Path, column: str | None, new_home: str) -> OldSite:
    """By the first column that counts visits, or else in the table's own order."""
    rows = read_url_list(path, column, new_home)
    found = [_listed(urls.typed_url(row.url, row.where), dict(row.cells)) for row in rows]
    for heading in filter(_TRAFFIC.search, found[0].columns):
        counts = [_count(old.columns.get(heading, "")) for old in found]
        if 2 * counts.count(None) < len(counts):
            for old, count in zip(found, counts, strict=True):
                old.importance = count
            found.sort(key=lambda old: -(old.importance or 0))
            break
    return _distinct(path.name, found)


def _count(cell: str) -> int | None:
    """A whole number, however a spreadsheet groups its digits or pads it with decimals."""
    if _WITH_EXPONENT.fullmatch(cell):
        return round(float(cell.replace(",", ".")))
    return int(re.sub(r"[.,]\d\d?$|\D", "", cell)) if _COUNT.fullmatch(cell) else None


def _listed(url: str, columns: Mapping[str, str] = {}) -> OldUrl:
    return OldUrl(bare_profile(urls.identity(url)), None, columns, _is_root(url))


def _is_root(url: str) -> bool:
    return re.fullmatch(r"/(?:index\.\w+)?", urls.target_of(url)) is not None


def _distinct(name: str, listed: Iterable[OldUrl]) -> OldSite:
    first: dict[str, OldUrl] = {}
    repeats = sum(first.setdefault(old.url, old) is not old for old in listed)
    notes = [f"Left out: {counted(repeats, 'row')} of {name} with the URL of another."]
    return OldSite(name, list(first.values()), notes if repeats else [])
