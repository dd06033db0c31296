"""Where a scan may connect to."""

import ipaddress
from collections.abc import Iterable
from functools import lru_cache

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Address = ipaddress.IPv4Address | ipaddress.IPv6Address

PORTS = frozenset({25, 53, 80, 443, 465, 587})

_IPV4_IN_LAST_32_BITS = [
    ipaddress.IPv6Network(prefix) for prefix in ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")
]
GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
# Reserved ranges that some Python versions call global.
_NOT_PUBLIC = [ipaddress.ip_network(prefix) for prefix in ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20")]


def stands_for_ipv4(address: ipaddress.IPv6Address) -> bool:
    """Is it an IPv4 address in IPv6 form: mapped, translated, or made up by a DNS64 resolver?"""
    return any(address in network for network in _IPV4_IN_LAST_32_BITS)


def destinations(text: str) -> list[Address]:
    """Lists where packets to this address can end up: the address itself, or the IPv4 addresses wrapped in it."""
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if stands_for_ipv4(address):
            return [ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)]
        if address.sixtofour:
            return [address.sixtofour]
        if address.teredo:
            return list(address.teredo)
    return [address]


def _is_public(address: Address) -> bool:
    routable = address.is_global and not address.is_multicast and (address.version == 4 or address in GLOBAL_UNICAST)
    return routable and not any(address in network for network in _NOT_PUBLIC)


class AddressPolicy:
    def __init__(self, allowed: Iterable[Network] = ()) -> None:
        self.allowed = tuple(allowed)
        self.permits = lru_cache(maxsize=4096)(self._permits)

    def _permits(self, text: str) -> bool:
        return all(
            any(address in network for network in self.allowed) or _is_public(address) for address in destinations(text)
        )
