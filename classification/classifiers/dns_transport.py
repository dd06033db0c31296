from dataclasses import dataclass

from classification.dns_evidence import listing
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import NameServerTest, StandardsFacts

NO_TCP = FindingKind(
    "dns.no_tcp",
    "warning",
    "Name server does not answer over TCP",
    "Large answers then fail (RFC 7766): open TCP port 53 in the firewall, and have the server listen on it.",
)
BROKEN_EDNS = FindingKind(
    "dns.broken_edns",
    "warning",
    "Name server mishandles EDNS",
    "Resolvers use it in every query (RFC 6891): update the server, or the firewall in front of it.",
)
_EDNS_FAULTS = {
    "dropped": "Queries with EDNS get no reply from",
    "rejected": "Queries with EDNS get an error from",
    "ignored": "Queries with EDNS get a reply without it from",
}


@dataclass(frozen=True)
class DnsOverTcp:
    works: bool | None = label("dns.tcp", "Name servers answer over TCP")
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class EdnsSupport:
    works: bool | None = label("dns.edns", "Name servers support EDNS")
    findings: tuple[Finding, ...] = ()


def _tests(facts: StandardsFacts) -> tuple[NameServerTest, ...]:
    if not measured(facts, facts.name_servers, "the name servers"):
        raise NotApplicable("the name has no working servers of its own")
    return facts.name_servers


def _named(test: NameServerTest) -> str:
    return f"{test.host} ({test.address})"


@classifier("dns_tcp", version=1, findings=[NO_TCP])
def classify_tcp(facts: StandardsFacts) -> DnsOverTcp:
    """Does each name server that answers over UDP do so over TCP too? One that could not be tested is left out."""
    if not (tests := [test for test in _tests(facts) if test.tcp is not None]):
        raise CouldNotTell("no name server could be tested over TCP")
    if failing := [_named(test) for test in tests if not test.tcp]:
        return DnsOverTcp(False, (NO_TCP(f"Answering over UDP, but not over TCP: {listing(failing)}."),))
    return DnsOverTcp(True)


@classifier("dns_edns", version=1, findings=[BROKEN_EDNS])
def classify_edns(facts: StandardsFacts) -> EdnsSupport:
    """Does each name server that answers a plain query answer one with EDNS version 0 in kind?"""
    if not (tests := [test for test in _tests(facts) if test.edns]):
        raise CouldNotTell("no name server could be tested with EDNS")
    faults = []
    for outcome, sentence in _EDNS_FAULTS.items():
        if failing := [_named(test) for test in tests if test.edns == outcome]:
            faults.append(f"{sentence} {listing(failing)}.")
    return EdnsSupport(False, (BROKEN_EDNS(" ".join(faults)),)) if faults else EdnsSupport(True)
