from collections.abc import Iterator
from dataclasses import dataclass

from classification.dns_evidence import aliases_among, listing, require_delegation
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind
from scans.probes.dns.facts import Delegation, DnsFacts

GLUE_MISMATCH = FindingKind(
    "dns.glue_mismatch",
    "warning",
    "Glue differs from the zone",
    "Resolvers try the parent's address first: have the registrar of the name server's own domain correct it.",
)
NS_IS_ALIAS = FindingKind(
    "dns.ns_is_alias",
    "warning",
    "Name server is an alias",
    "Some resolvers then leave it out (RFC 2181, 10.3): list the name that has the address records.",
)
_FAULTS_SHOWN = 4


@dataclass(frozen=True)
class ServerNames:
    findings: tuple[Finding, ...] = ()


def _stale_glue(dns: DnsFacts, delegation: Delegation) -> Iterator[str]:
    for name, glue in sorted(delegation.glue.items()):
        if host := dns.hosts.get(name):
            answers = {address: host.aaaa if ":" in address else host.a for address in glue}
            if stale := [
                address for address, answer in answers.items() if answer.known and address not in answer.values
            ]:
                in_zone = listing(host.addresses) or "no address"
                yield f"The parent gives {listing(stale)} for {name}, but its own zone gives {in_zone}."


@classifier("dns_server_names", version=1, findings=[GLUE_MISMATCH, NS_IS_ALIAS])
def classify(dns: DnsFacts) -> ServerNames:
    """Does the parent's glue hold an address that the name server no longer has, or is a name server an alias?

    An address that the glue lacks does no harm, and a referral may leave it out.
    """
    delegation = require_delegation(dns)
    findings = []
    if stale := list(_stale_glue(dns, delegation)):
        findings.append(GLUE_MISMATCH(" ".join(stale[:_FAULTS_SHOWN])))
    in_zone = [name for check in dns.servers for name in check.servers]
    try:
        if aliases := aliases_among(dns, [*delegation.servers, *in_zone]):
            findings.append(NS_IS_ALIAS(f"Listed as a name server, but an alias (CNAME): {listing(aliases)}."))
    except CouldNotTell:
        if not findings:
            raise
    return ServerNames(tuple(findings))
