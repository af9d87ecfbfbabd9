"""What a run's requests may reach and carry, settled before the first one."""

import asyncio
import base64
import socket
import ssl
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes, urlsplit

from linksieve import urls
from linksieve.engine.plan import Plan, Start
from linksieve.errors import InputError
from linksieve.fetch.http import proxy_for
from linksieve.fetch.task import WorkerConfig
from linksieve.rules.addresses import AddressGuard
from linksieve.settings.model import Settings

_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")
_LOOKUPS_AT_ONCE = 16


async def make_config(plan: Plan) -> WorkerConfig:
    settings = plan.settings
    _check_network_settings(settings)
    origins = list(dict.fromkeys(map(urls.origin_of, plan.meta.start_urls)))
    guard = AddressGuard.open() if settings.allow_private else await _guard(origins, settings)
    # What cannot leave this process stays out of what workers are sent.
    portable = settings.model_copy(update={"plugins": (), "nutch_conf": None, "cluster": None})
    return WorkerConfig(
        portable, guard, _headers(origins, plan.starts, settings), plan.plugins, plan.spider
    )


def _check_network_settings(settings: Settings) -> None:
    if settings.proxy:
        scheme, _, address = settings.proxy.rpartition("://")
        if scheme not in ("", *_PROXY_SCHEMES) or not urls.resolve(f"http://{address}"):
            raise InputError(f"proxy should be a URL that starts with {', '.join(_PROXY_SCHEMES)}")
    if settings.ca_file:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(settings.ca_file)
        except OSError as error:
            cause = (
                "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise InputError(f"ca_file: cannot use {settings.ca_file}: {cause}") from None


async def _guard(origins: Sequence[str], settings: Settings) -> AddressGuard:
    """Start hosts are looked up once, so that a public one cannot later turn private."""
    turns = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def addresses(origin: str) -> tuple[str, list[str]]:
        host = urls.host_of(origin)
        if urls.address_of(host):
            return host, [host]
        if urls.is_loopback(host):
            return host, ["127.0.0.1"]
        if proxy_for(origin, settings.proxy):
            return host, []
        try:
            async with turns:
                found = await asyncio.get_running_loop().getaddrinfo(host, None)
        except (socket.gaierror, UnicodeError):  # the request will fail too, and say so
            return host, []
        return host, [str(info[4][0]) for info in found]

    return AddressGuard.for_starts(dict(await asyncio.gather(*map(addresses, origins))))


def _headers(
    origins: Sequence[str], starts: Sequence[Start], settings: Settings
) -> dict[str, dict[str, str]]:
    by_origin = {origin: dict(settings.headers) for origin in origins}
    for start in starts:
        if "@" in start.typed:
            typed = urlsplit(urls.join(urls.complete(start.typed)) or "")
            if typed.username:
                pair = base64.b64encode(
                    unquote_to_bytes(f"{typed.username}:{typed.password or ''}")
                )
                by_origin[urls.origin_of(start.url)]["Authorization"] = f"Basic {pair.decode()}"
    # Moving to TLS on the same host is safe. Moving from it, or to another port, is not.
    secure = {
        origin.replace("http:", "https:", 1): headers
        for origin, headers in by_origin.items()
        if urls.port_of(origin) is None
    }
    return {origin: headers for origin, headers in (secure | by_origin).items() if headers}
