from dataclasses import dataclass

from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind
from scans.probes.dns.facts import DnsFacts

MX_UNRESOLVABLE = FindingKind(
    "mail.mx_unresolvable",
    "error",
    "Mail server has no address",
    "Give each MX host an A or AAAA record, or remove the MX record that names it.",
)


@dataclass(frozen=True)
class MxHosts:
    findings: tuple[Finding, ...] = ()


@classifier("mail_mx_hosts", version=1, findings=[MX_UNRESOLVABLE])
def classify(dns: DnsFacts) -> MxHosts:
    """Does every MX host have an address? A lookup that failed does not show that it has none."""
    answer = dns.records.get("MX")
    if not dns.mx and dns.status != "nxdomain" and not (answer and answer.known):
        raise CouldNotTell("the MX lookup failed")
    hosts = {mx.host: dns.hosts.get(mx.host) for mx in dns.mx if mx.host != "."}
    if dangling := [name for name, host in hosts.items() if host and host.known and not host.addresses]:
        return MxHosts((MX_UNRESOLVABLE(f"There is no address for the MX host {', or for '.join(dangling[:5])}."),))
    if not all(host and host.known for host in hosts.values()):
        raise CouldNotTell("the lookup of an MX host failed")
    return MxHosts()
