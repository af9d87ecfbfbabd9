"""The `db.ignore.*` properties: which links count, going by the two hosts."""

from dataclasses import dataclass
from functools import lru_cache

from linksieve.nutch import domains, java, javaurl
from linksieve.nutch.filters import BuiltInFilter


@dataclass(frozen=True, slots=True)
class LinkPolicy:
    ignore_external: bool = False
    ignore_internal: bool = False
    by_domain: bool = False
    also_redirects: bool = True
    max_length: int | None = None

    @property
    def ignores_any(self) -> bool:
        return self.ignore_external or self.ignore_internal or self.max_length is not None

    def objection(
        self, source: str, target: str, redirect: bool, exemptions: BuiltInFilter | None
    ) -> str | None:
        if redirect and not self.also_redirects:
            return None
        limit = None if redirect else self.max_length
        if limit is not None and len(java.code_units(target)) > limit:
            return f"db.max.outlink.length: the link is longer than {limit}"
        if self.ignore_external:
            here, there = _site(source, self.by_domain), _site(target, self.by_domain)
            if there is None or there != here:
                may_be_exempt = there is not None and not redirect and not self.by_domain
                if not (may_be_exempt and exemptions and exemptions.accepts(target)):
                    return f"db.ignore.external.links: the link leaves {here}"
        if self.ignore_internal:
            by_domain = self.by_domain and not redirect
            here, there = _site(source, by_domain), _site(target, by_domain)
            if there is None or there == here:
                return f"db.ignore.internal.links: the link stays on {here}"
        return None


# This runs for every link, and a site's pages share most of theirs.
@lru_cache(maxsize=4096)
def _site(url: str, by_domain: bool) -> str | None:
    parsed = javaurl.try_parse(url)
    if parsed is None:
        return None
    return domains.domain_of(parsed.host) if by_domain else parsed.host.lower()
