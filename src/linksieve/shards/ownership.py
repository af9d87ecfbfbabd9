"""Which shard has a URL. A domain shares a delay and cookies, so it is never split."""

from functools import lru_cache

import xxhash

from linksieve.core import urls
from linksieve.core.fetch.session import Entry


class Ownership:
    def __init__(self, shards: int) -> None:
        self._shards = shards
        self.of_host = lru_cache(maxsize=1 << 14)(self._of_host)

    def of(self, url: str) -> int:
        """Of a URL or an origin."""
        return self.of_host(urls.host_of(url))

    def has(self, shard: int, url: str) -> bool:
        return self.of(url) == shard

    def of_entry(self, entry: Entry) -> int | None:
        """None for a secret that no request needs."""
        if entry.kind in ("cookie", "removed"):
            return self.of_host(entry.key)
        return self.of(entry.key) if entry.key.startswith(("http://", "https://")) else None

    def _of_host(self, host: str) -> int:
        return xxhash.xxh3_64_intdigest(urls.domain_of(host).encode()) % self._shards
