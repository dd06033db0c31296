"""Which addresses of which mail hosts a domain's scan may try, and in what order."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from scans.probes.connector import Connector, ConnectorRefusal
from scans.probes.dns.facts import DnsFacts, HostAddresses, Mx

MAX_HOSTS = 8  # that are contacted
MAX_ADDRESSES = 4  # per host

_MAX_LISTED = 32


@dataclass(frozen=True, slots=True)
class HostPlan:
    mx: Mx
    resolved: Literal["ok", "no_address", "unknown"]
    addresses: tuple[str, ...] = ()
    refusals: tuple[ConnectorRefusal, ...] = ()
    untried: bool = False
    has_tlsa: bool = False  # it, or another of the domain's mail hosts
    tlsa_base: str = ""  # the name that it is an alias of, if its TLSA records are there


@dataclass(frozen=True, slots=True)
class MailPlan:
    mx: Literal["listed", "null", "absent", "unknown"]
    hosts: tuple[HostPlan, ...] = ()


def make_plan(connector: Connector, domain: str, dns: DnsFacts | None) -> MailPlan:
    if dns is None:
        return MailPlan("unknown")
    if not dns.mx:
        answer = dns.records.get("MX")
        return MailPlan("absent" if dns.status == "nxdomain" or (answer and answer.known) else "unknown")
    listed: dict[str, Mx] = {}
    for mx in dns.mx:
        if mx.host != "." and len(listed) < _MAX_LISTED:
            listed.setdefault(mx.host, mx)
    if not listed:
        return MailPlan("null")
    opt_out = connector.refusal("smtp", domain, "", 25)
    hosts: list[HostPlan] = []
    for mx in listed.values():
        room = MAX_ADDRESSES if sum(bool(each.addresses) for each in hosts) < MAX_HOSTS else 0
        hosts.append(_plan_host(connector, mx, dns.hosts.get(mx.host), room, opt_out))
    if any(answer.values for answer in dns.tlsa.values()):
        hosts = [replace(host, has_tlsa=True, tlsa_base=_tlsa_base(dns, host.mx.host)) for host in hosts]
    return MailPlan("listed", tuple(hosts))


def _tlsa_base(dns: DnsFacts, host: str) -> str:
    lookup = dns.dane.get(host)
    return lookup.base if lookup and lookup.signed and lookup.base != host else ""


def _plan_host(
    connector: Connector, mx: Mx, host: HostAddresses | None, room: int, opt_out: ConnectorRefusal | None
) -> HostPlan:
    if host is None or not host.known:
        return HostPlan(mx, "unknown", untried=True)
    if not host.addresses:
        return HostPlan(mx, "no_address")
    if opt_out:
        return HostPlan(mx, "ok", refusals=(opt_out,), untried=True)
    # Sorted, so that every domain picks the same address however its resolver rotated them.
    pairs = zip_longest(sorted(host.a.values), sorted(host.aaaa.values))
    addresses = [address for pair in pairs for address in pair if address][:_MAX_LISTED]
    refusals = {each: refusal for each in addresses if (refusal := connector.refusal("smtp", mx.host, each, 25))}
    permitted = [each for each in addresses if each not in refusals]
    untried = (
        len(permitted) > room
        or not (host.a.known and host.aaaa.known)
        or any(refusal.kind in ("opted_out", "no_route") for refusal in refusals.values())
    )
    return HostPlan(mx, "ok", tuple(permitted[:room]), tuple(refusals.values()), untried)
