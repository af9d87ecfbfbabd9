"""Looking each start host up once, so that a public one cannot later turn private."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from linksieve.core import urls
from linksieve.core.fetch.proxies import local_addresses, proxy_for
from linksieve.core.fetch.task import FetchTask
from linksieve.core.rules.addresses import PUBLIC, AddressGuard, kinds_of
from linksieve.core.settings.model import Settings
from linksieve.core.workers.protocol import Done, Lease, Pool, Sent

_LOOKUPS_AT_ONCE = 16


async def guard_for(origins: Iterable[str], settings: Settings) -> AddressGuard:
    """Names are looked up only until one is public: all that matters yet is whether one is."""
    by_host: dict[str, list[str] | None] = {}
    waiting, has_public = iter(origins), False

    async def look_up(origins: Iterable[str]) -> None:
        nonlocal has_public
        for origin in origins:
            if urls.address_of(host := urls.host_of(origin)):
                found = [host]
            elif urls.is_loopback(host):
                found = ["127.0.0.1"]
            elif settings.is_on_disk(origin) or (has_public and proxy_for(origin, settings.proxy)):
                found = []
            elif has_public:
                by_host.setdefault(host, None)
                continue
            else:
                found = await local_addresses(host)
            by_host[host] = found
            has_public = has_public or PUBLIC in kinds_of(found)

    await look_up([next(waiting)])
    await asyncio.gather(*(look_up(waiting) for _ in range(_LOOKUPS_AT_ONCE)))
    return AddressGuard.for_starts(by_host)


def with_lookups(pool: Pool, guard: AddressGuard, at_once: int) -> Pool:
    return pool if all(guard.by_host.values()) else _LookupsFirst(pool, guard, at_once)


class _LookupsFirst:
    """Looks the other start hosts up as each is first due. Its tasks tell the workers of that."""

    on_failure: Callable[[BaseException], None]

    def __init__(self, pool: Pool, guard: AddressGuard, at_once: int) -> None:
        self._pool = pool
        self._guard = guard
        self._threads = ThreadPoolExecutor(at_once, "lookup")
        self._waiting: dict[str, list[Lease]] = {}  # by host
        pool.on_failure = lambda error: self.on_failure(error)

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        if not self._guard.awaits_lookup(host := urls.host_of(task.url)):
            task.address_kinds = self._guard.by_host.get(host)
            self._pool.start(task, done, sent)
            return
        if host not in self._waiting:
            local_addresses(host, self._threads).add_done_callback(partial(self._found, host))
        self._waiting.setdefault(host, []).append(Lease(task, done, sent))

    def review(self, waiting_pages: int) -> None:
        self._pool.review(waiting_pages)

    async def close(self) -> None:
        self._waiting.clear()
        self._threads.shutdown(wait=False, cancel_futures=True)
        await self._pool.close()

    def _found(self, host: str, addresses: asyncio.Future[list[str]]) -> None:
        if leases := self._waiting.pop(host, None):
            self._guard.by_host[host] = kinds_of(addresses.result())
            for lease in leases:
                self.start(*lease)
