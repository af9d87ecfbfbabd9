"""The address guard: a crawl of the public web must not be led into the network that it runs in."""

import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Self

PUBLIC = "public"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV4_COMPATIBLE = ipaddress.ip_network("::/96")


def kind_of(address: str) -> str:
    """public, loopback, link-local or private. An IPv4 address inside an IPv6 one decides."""
    ip = ipaddress.ip_address(address.strip("[]"))
    if isinstance(ip, ipaddress.IPv6Address) and not ip.is_loopback:
        if ip in _NAT64 or ip in _IPV4_COMPATIBLE:
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip.is_site_local:
            return "private"
        else:
            ip = ip.ipv4_mapped or ip.sixtofour or ip
    if ip.is_loopback or ip.is_unspecified:  # connecting to 0.0.0.0 reaches this machine
        return "loopback"
    if ip.is_link_local:
        return "link-local"
    return PUBLIC if ip.is_global and not ip.is_multicast else "private"


def kinds_of(addresses: Iterable[str]) -> frozenset[str]:
    """A host whose addresses are unknown counts as public."""
    return _shared(frozenset(map(kind_of, addresses)) or frozenset({PUBLIC}))


@cache
def _shared(kinds: frozenset[str]) -> frozenset[str]:
    """One object for all the hosts that have these kinds."""
    return kinds


@dataclass(frozen=True, slots=True)
class AddressGuard:
    """The kinds of address, besides public ones, that every host and each start host may have."""

    anywhere: frozenset[str] = frozenset()
    # A start host that has yet to be looked up has none.
    by_host: dict[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def open(cls) -> Self:
        return cls(frozenset({"loopback", "link-local", "private"}))

    @classmethod
    def for_starts(cls, addresses: Mapping[str, Iterable[str] | None]) -> Self:
        """From each start host's addresses, or None if it has yet to be looked up."""
        kinds = {
            host: _shared(frozenset()) if found is None else kinds_of(found)
            for host, found in addresses.items()
        }
        every_kind = frozenset[str]().union(*kinds.values())
        # A crawl that is wholly inside a network may reach the rest of that network.
        return cls(frozenset() if PUBLIC in every_kind else every_kind, kinds)

    def awaits_lookup(self, host: str) -> bool:
        return self.by_host.get(host) == frozenset()

    def trusts_name(self, host: str) -> bool:
        """Whether it may go to a proxy with no lookup: a start host, or any with the guard off."""
        return host in self.by_host or self == self.open()

    def refuses(self, host: str, address: str) -> str | None:
        kind = kind_of(address)
        if kind == PUBLIC or kind in self.anywhere or kind in self.by_host.get(host, ()):
            return None
        subject = host if host.strip("[]") == address else f"{host}, at {address},"
        return f"{subject} is a {kind} address; use allow_private to allow it"
