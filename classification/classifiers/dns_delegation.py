from collections.abc import Iterator
from dataclasses import dataclass

from classification.dns_evidence import listing, require_delegation
from classification.registry import classifier
from classification.results import Finding, FindingKind
from scans.probes.dns.facts import Delegation, DnsFacts

LAME = FindingKind(
    "dns.lame_server",
    "error",
    "Lame name server",
    "Load the zone on that server, or have the registrar remove it from the delegation.",
)
NO_SOA = FindingKind(
    "dns.no_soa",
    "warning",
    "Name server has no SOA record for the zone",
    "Set the domain up as a zone of its own there: resolvers need the SOA record to cache that a record is absent.",
)
UNREACHABLE = FindingKind(
    "dns.unreachable_server",
    "warning",
    "Unreachable name server",
    "Lookups are slow or fail when they go there: repair the server, or stop listing it.",
)
NS_MISMATCH = FindingKind(
    "dns.ns_mismatch",
    "warning",
    "Parent and zone list different name servers",
    "Make the zone's NS records and the registrar's list the same.",
)
SERIAL_MISMATCH = FindingKind(
    "dns.serial_mismatch",
    "info",
    "Name servers hold different versions of the zone",
    "If this lasts, and one operator runs them all, check the zone transfers.",
)

_NO_ADDRESS = {"nodata", "nxdomain", "cname_loop", "servfail", "timeout"}


@dataclass(frozen=True)
class DelegationHealth:
    findings: tuple[Finding, ...] = ()


def _unresolvable_servers(dns: DnsFacts, delegation: Delegation) -> list[str]:
    """Lists the name servers whose own names give no address. A failure is stored only while our resolver works."""
    names = set(delegation.servers)
    if (in_zone := dns.records.get("NS")) and not in_zone.aliases:
        names.update(in_zone.values)
    if dns.status == "unreachable":  # the names that have glue fail with the domain, and are not the cause
        names -= {check.host for check in dns.servers}
    hosts = {name: dns.hosts[name] for name in names if name in dns.hosts}
    return [name for name, host in hosts.items() if {host.a.status, host.aaaa.status} <= _NO_ADDRESS]


def _server_faults(dns: DnsFacts, delegation: Delegation) -> Iterator[Finding]:
    lame = {check.host for check in dns.servers if check.status == "lame"}
    if delegated := lame.intersection(delegation.servers):
        yield LAME(f"Listed by the parent, but replying without authority for the zone: {listing(delegated)}.")
    if without_soa := [check.host for check in dns.servers if check.status == "no_soa"]:
        yield NO_SOA(f"Replying with authority, but without the zone's SOA record: {listing(without_soa)}.")
    faults = []
    if silent := [f"{check.host} ({check.address})" for check in dns.servers if check.status == "no_reply"]:
        faults.append(f"No reply came from {listing(silent)}.")
    if unresolvable := _unresolvable_servers(dns, delegation):
        faults.append(f"No address can be found for {listing(unresolvable)}.")
    if extra := lame - delegated:
        faults.append(f"The zone is not served by {listing(extra)}, which it lists.")
    if faults:
        yield UNREACHABLE(" ".join(faults))


def _disagreements(dns: DnsFacts, delegation: Delegation) -> Iterator[Finding]:
    in_parent = set(delegation.servers)
    versions = [set(check.servers) for check in dns.servers if check.servers]
    if not versions and (resolved := dns.records.get("NS")) and resolved.values and not resolved.aliases:
        versions = [set(resolved.values)]
    if in_zone := next((version for version in versions if version != in_parent), None):
        sides = {"parent": in_parent - in_zone, "zone": in_zone - in_parent}
        yield NS_MISMATCH(" ".join(f"Only the {side} lists {listing(only)}." for side, only in sides.items() if only))
    if len(serials := {str(check.serial) for check in dns.servers if check.serial is not None}) > 1:
        yield SERIAL_MISMATCH(f"The name servers give different serial numbers: {listing(serials)}.")


@classifier("dns_delegation", version=2, findings=[LAME, NO_SOA, UNREACHABLE, NS_MISMATCH, SERIAL_MISMATCH])
def classify(dns: DnsFacts) -> DelegationHealth:
    """Does each name server answer with authority, and agree with the parent? One that was not asked is not judged."""
    delegation = require_delegation(dns)
    return DelegationHealth((*_server_faults(dns, delegation), *_disagreements(dns, delegation)))
