"""Which hosts a crawl stays on."""

from collections.abc import Iterable
from typing import Self

from linksieve.core import urls

Place = tuple[str, int | None]  # a host, and the only port allowed there, if any


def parse_place(entry: str) -> Place:
    """An entry of `allowed_domains`: a host, or host:port."""
    url = urls.resolve(f"http://{entry.strip().removeprefix('*.').lstrip('.')}")
    if url is None or "/" in entry or "*" in url or urls.target_of(url) != "/":
        raise ValueError(f"'{entry}' is not a host, host:port or *")
    port = 80 if entry.strip().endswith(":80") else urls.port_of(url)  # resolving drops :80
    return urls.host_of(url).rstrip("."), port


class Scope:
    """Hosts with their subdomains, and the exact hosts that start URLs redirected to."""

    def __init__(self, places: Iterable[Place], *, everywhere: bool, is_default: bool) -> None:
        self.everywhere = everywhere
        self.is_default = is_default
        self._places = set(places)
        self.joined_places: set[Place] = set()

    @classmethod
    def of(cls, allowed_domains: Iterable[str] | None, start_urls: Iterable[str]) -> Self:
        if allowed_domains is not None:
            entries = set(allowed_domains)
            places = map(parse_place, entries - {"*"})
            return cls(places, everywhere="*" in entries, is_default=False)
        starts = [(_without_www(urls.host_of(url)), urls.port_of(url)) for url in start_urls]
        # With no start URL there is nothing to stay near, as when rules are only being tried.
        return cls(starts, everywhere=not starts, is_default=True)

    def covers(self, origin: str) -> bool:
        host = urls.host_of(origin).rstrip(".")
        port = urls.port_of(origin) or (443 if origin.startswith("https") else 80)
        if self.everywhere or not self.joined_places.isdisjoint([(host, None), (host, port)]):
            return True
        while host:
            if (host, None) in self._places or (host, port) in self._places:
                return True
            host = host.partition(".")[2]
        return False

    def join(self, origin: str) -> None:
        self.joined_places.add((urls.host_of(origin).rstrip("."), urls.port_of(origin)))


def _without_www(host: str) -> str:
    host = host.rstrip(".")
    # www.gov.uk keeps its www, since gov.uk is a public suffix that many sites share.
    if host.startswith("www.") and urls.domain_of(host) != host:
        return host[4:]
    return host
