"""Fetching the intermediate certificates that a server leaves out, as browsers do.

A certificate names the URL of its issuer's (RFC 5280, section 4.2.2.1). What comes from there is
never trusted by itself: the chain must still end at a root that we already had.
"""

import re
import ssl
from collections.abc import Awaitable, Callable, Iterable
from os import PathLike
from typing import Any

_MOST_ISSUERS = 3  # real chains have one or two
_ISSUER_URL = re.compile(r"CA Issuers - URI:(\S+)")


def issuer_urls(chain: Iterable[Iterable[tuple[str, str]]]) -> list[str]:
    """From libcurl's description of the certificates that a server sent, the last one first."""
    return _ISSUER_URL.findall("\n".join(value for each in chain for _, value in each))[::-1]


async def with_intermediates(
    ca_file: str | PathLike[str] | None,
    named: list[str],
    download: Callable[[str], Awaitable[bytes | None]],
) -> bytes | None:
    """Our roots and the missing certificates, as PEM. None if there is nothing to add."""
    found = []
    for url in named:  # which grows by the issuer of each
        if (body := await download(url)) and (certificate := _intermediate(body)):
            der, facts = certificate
            found.append(der)
            named += facts.get("caIssuers", ())
        del named[_MOST_ISSUERS:]
    if not found:
        return None
    roots = ssl.create_default_context(cafile=ca_file).get_ca_certs(binary_form=True)
    return "".join(map(ssl.DER_cert_to_PEM_cert, [*roots, *found])).encode()


def _intermediate(body: bytes) -> tuple[bytes, dict[str, Any]] | None:
    """None for anything else, and above all for a root, which OpenSSL would trust."""
    store = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        store.load_verify_locations(cadata=body.decode() if body.isascii() else body)
        [der], [facts] = store.get_ca_certs(binary_form=True), store.get_ca_certs()
    except (ssl.SSLError, ValueError):
        return None
    return None if _loosely(facts["subject"]) == _loosely(facts["issuer"]) else (der, facts)


def _loosely(name: Any) -> set[str]:
    """Equal for all names that OpenSSL takes to be the same."""
    return {"".join(value.casefold().split()) for part in name for _, value in part}
