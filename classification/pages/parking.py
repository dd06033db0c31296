"""Recognises parking services and hosts' placeholders by a domain's servers."""

from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from classification.datafiles import rules
from classification.pages.outline import host_of
from classification.pages.words import entries
from scans.probes.dns.facts import DnsFacts


@cache
def _suffixes(table: str) -> dict[str, tuple[str, ...]]:
    return {kind: tuple(f".{name}" for name in entries(names)) for kind, names in rules("parking")[table].items()}


@cache
def _networks() -> list[tuple[IPv4Network | IPv6Network, str]]:
    return [
        (ip_network(each), kind) for kind, listing in rules("parking")["networks"].items() for each in entries(listing)
    ]


def _kind(table: str, host: str) -> str | None:
    name = f".{host.lower().rstrip('.')}"
    return next((kind for kind, suffixes in _suffixes(table).items() if name.endswith(suffixes)), None)


def is_sent_to_a_seller(urls: tuple[str, ...]) -> bool:
    return len(urls) > 1 and bool(_kind("hosts", host_of(urls[-1]))) and not _kind("hosts", host_of(urls[0]))


def kind_by_name_servers(dns: DnsFacts | None) -> str | None:
    """Returns `parked` or `placeholder` if all the name servers are of that kind."""
    servers = dns.records["NS"].values if dns and "NS" in dns.records else ()
    kinds = {_kind("name_servers", server) for server in servers}
    return kinds.pop() if len(kinds) == 1 else None


def kind_by_alias(dns: DnsFacts | None, url: str) -> str | None:
    """Goes by what the host of the URL is an alias of."""
    host = dns.hosts.get(host_of(url)) if dns else None
    kinds = (_kind("aliases", alias) for alias in (host.a.aliases if host else ()))
    return next(filter(None, kinds), None)


def kind_by_address(address: str) -> str | None:
    if not address:
        return None
    parsed = ip_address(address)
    return next((kind for network, kind in _networks() if parsed in network), None)
