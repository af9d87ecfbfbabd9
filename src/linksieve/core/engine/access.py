"""What a run's requests may reach and carry, settled before the first one."""

import base64
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from linksieve.core import urls
from linksieve.core.engine.lookups import guard_for
from linksieve.core.engine.open_files import fit_connections
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import InputError
from linksieve.core.fetch.config import FetchSettings, WorkerConfig
from linksieve.core.fetch.cookies import Cookie, pairs_of, read_cookie_file
from linksieve.core.fetch.hooks import PageHook
from linksieve.core.rules.addresses import AddressGuard
from linksieve.core.rules.secrets import is_secret, secrets_of_header
from linksieve.core.settings.model import Settings
from linksieve.core.system import OPEN_FILES_ADVICE

_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")


async def make_config(
    plan: Plan, hooks: Sequence[PageHook], cookies: Sequence[Cookie]
) -> WorkerConfig:
    settings = plan.settings
    _check_network_settings(settings)
    origins = list(dict.fromkeys(map(urls.origin_of, plan.meta.start_urls)))
    guard = AddressGuard.open() if settings.allow_private else await guard_for(origins, settings)
    hosts = frozenset(map(urls.host_of, origins)) if settings.insecure else frozenset()
    if hosts:
        plan.warnings.append("insecure: the start hosts' certificates are not checked")
    connections = fit_connections(settings.concurrency)
    if connections.in_flight < settings.concurrency:
        plan.settings = settings.model_copy(update={"concurrency": connections.in_flight})
        plan.warnings.append(
            f"the limit on open files is {connections.open_files}, so concurrency is "
            f"{connections.in_flight} and not {settings.concurrency}; {OPEN_FILES_ADVICE}"
        )
    headers = _headers(origins, plan)
    redactor = plan.redactor.including(given_secrets(settings, headers.values(), cookies))
    plan.redactor = replace(redactor, logged_in=bool(plan.meta.credentials))
    return WorkerConfig(
        FetchSettings.of(settings),
        guard,
        headers,
        hooks,
        plan.redactor,
        unverified_hosts=hosts,
        kept_connections=connections.kept,
        open_files=connections.open_files,
        local_servers=plan.local_servers,
        converter=plan.converter,
        reachable=plan.reachable,
    )


def given_cookies(plan: Plan) -> list[Cookie]:
    if (path := plan.settings.cookies) is None:
        return []
    cookies = read_cookie_file(path, plan.warnings.append)
    hosts = set(map(urls.host_of, plan.meta.start_urls))
    if not any(cookie.is_for(host, time.time()) for cookie in cookies for host in hosts):
        plan.warnings.append(f"no cookie in {path} is for a start host and has yet to expire")
    return cookies


def typed_cookies(plan: Plan) -> list[tuple[str, str]]:
    headers = {name.lower(): value for name, value in plan.settings.headers.items()}
    return pairs_of(headers.get("cookie", ""))


def given_secrets(
    settings: Settings, headers: Iterable[Mapping[str, str]], cookies: Sequence[Cookie]
) -> Iterator[str]:
    for header in {header for each in headers for header in each.items()}:
        yield from secrets_of_header(*header)
    yield from (cookie.value for cookie in cookies if is_secret(cookie.name, cookie.value))
    if settings.proxy and "@" in settings.proxy:
        yield unquote(settings.proxy.rpartition("@")[0].rpartition(":")[2].lstrip("/"))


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


def _headers(origins: Sequence[str], plan: Plan) -> dict[str, dict[str, str]]:
    by_origin = {origin: dict(plan.settings.headers) for origin in origins if plan.settings.headers}
    for origin, url in plan.passwords.items():
        typed = urlsplit(url)
        pair = base64.b64encode(unquote_to_bytes(f"{typed.username}:{typed.password or ''}"))
        by_origin.setdefault(origin, {})["Authorization"] = f"Basic {pair.decode()}"
    # Moving to TLS on the same host is safe. Moving from it, or to another port, is not.
    secure = {
        origin.replace("http:", "https:", 1): headers
        for origin, headers in by_origin.items()
        if urls.port_of(origin) is None
    }
    return {origin: headers for origin, headers in (secure | by_origin).items() if headers}
