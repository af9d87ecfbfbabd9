"""The new site as it was crawled, and where on it an old URL is to be asked for."""

import re
from collections import Counter
from collections.abc import Sequence

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.reports.audit import coverage
from linksieve.reports.audit.site import Site, shallowest_first
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.migration.old_site import OldUrl
from linksieve.reports.migration.profiles import profiles_of, site_name


class NewSite:
    """On staging, its redirects and canonical URLs may already use its public name: an alias."""

    def __init__(self, crawl: StoredCrawl) -> None:
        site, name = Site(crawl, {}), crawl.reader.path.name
        if not site.content:
            raise InputError(f"{name} has no page of the new site")
        self.home = (site.start_pages or site.content)[0].url
        self.origin = urls.origin_of(self.home)
        self.closed_by = site.closed_by
        self.warnings = [f"{name} is partial. {gap}" for gap in coverage.gaps(site)]
        profiles = profiles_of(site)
        in_order = shallowest_first(map(site.by_url.__getitem__, profiles))
        self.profiles = {page.url: profiles[page.url] for page in in_order}
        self.canonicals = {p.url: p.canonical_url for p in site.fetched if p.canonical_url}
        self.assets = {asset.url for asset in site.assets() if not site.follow(asset.url).fails}
        self._origins = {urls.origin_of(page.url) for page in site.fetched}
        named = Counter(map(site_name, self.canonicals.values()))
        self._aliases = {alias for alias, count in named.items() if 2 * count > len(site.fetched)}

    def stands_for(self, old: Sequence[OldUrl]) -> None:
        """Take the old site's hosts for aliases too."""
        self._aliases.update(site_name(each.url) for each in old)
        self._aliases.difference_update(site_name(f"{origin}/") for origin in self._origins)

    def alias_patterns(self) -> list[str]:
        return [rf"^https?://(www\.)?{re.escape(alias)}/" for alias in sorted(self._aliases)]

    def unaliased(self, url: str) -> str:
        return self.origin + urls.target_of(url) if site_name(url) in self._aliases else url

    def address_of(self, old_url: str) -> str:
        is_here = urls.origin_of(old_url) in self._origins
        return old_url if is_here else self.origin + urls.target_of(old_url)

    def urls_to_ask(self, old: Sequence[OldUrl]) -> list[str]:
        """With the files that may be proposed, since a crawl does not try a file's link."""
        names = {each.url.rpartition("/")[2] for each in old if each.profile.is_file}
        files = (url for url in self.profiles if url.rpartition("/")[2] in names)
        return [f"{self.origin}/", *(self.address_of(each.url) for each in old), *files]
