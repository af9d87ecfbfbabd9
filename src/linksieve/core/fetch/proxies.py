"""Which proxy a request goes through, and what the address guard can know behind one."""

import asyncio
import ipaddress
import os
import socket
from concurrent.futures import Executor
from contextlib import suppress

from linksieve.core import urls


def proxy_for(origin: str, chosen: str | None) -> str:
    """The proxy to use, or the empty string."""
    if chosen is not None:
        return chosen
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return ""
    from urllib import request

    proxies = request.getproxies_environment()
    scheme, _, authority = origin.partition("://")
    is_exempt = request.proxy_bypass_environment(authority, proxies)  # type: ignore[attr-defined]
    if is_exempt or _is_in_a_range(urls.host_of(origin), proxies.get("no", "")):
        return ""
    return proxies.get(scheme) or proxies.get("all", "")


def local_addresses(host: str, threads: Executor | None = None) -> asyncio.Future[list[str]]:
    """What a name resolves to on this machine: nothing, if only a proxy could resolve it."""

    def look_up() -> list[str]:
        try:
            return [str(info[4][0]) for info in socket.getaddrinfo(host, None)]
        except (OSError, UnicodeError):  # with no proxy, the request will fail too, and say so
            return []

    return asyncio.get_running_loop().run_in_executor(threads, look_up)


def _is_in_a_range(host: str, no_proxy: str) -> bool:
    if address := urls.address_of(host):
        for entry in no_proxy.split(","):
            with suppress(ValueError):  # it is a name
                if address in ipaddress.ip_network(entry.strip(), strict=False):
                    return True
    return False
