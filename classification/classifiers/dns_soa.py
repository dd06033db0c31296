from dataclasses import dataclass

from classification.dns_evidence import own_values, require_resolving
from classification.registry import classifier
from classification.results import Finding, FindingKind, NotApplicable
from scans.probes.dns.facts import DnsFacts

TIMERS = FindingKind(
    "dns.soa_timers",
    "info",
    "SOA timers do not fit together",
    "RIPE-203 and RFC 2308 suggest an expiry of some weeks, and a negative TTL of one to three hours.",
)
CONTACT = FindingKind(
    "dns.soa_contact",
    "info",
    "SOA contact is no mail address",
    "Write it as a name, with a dot in place of the @, such as hostmaster.example.org.",
)
_DAY = 86400


@dataclass(frozen=True)
class SoaHealth:
    findings: tuple[Finding, ...] = ()


@classifier("dns_soa", version=1, findings=[TIMERS, CONTACT])
def classify(dns: DnsFacts) -> SoaHealth:
    """Does the SOA record have values that do harm? Timers that are merely unusual are left alone."""
    require_resolving(dns)
    if not (records := own_values(dns, "SOA")):
        raise NotApplicable("the name has no SOA record")
    _primary, contact, _serial, *timers = records[0].split()
    refresh, _retry, expire, minimum = map(int, timers)
    findings = []
    faults = []
    if expire < refresh:
        faults.append(f"Secondary servers drop the zone after {expire} s, but refresh it only every {refresh} s.")
    if min(minimum, dns.records["SOA"].ttl) > _DAY:
        faults.append("Resolvers may remember for more than a day that a name is absent.")
    if faults:
        findings.append(TIMERS(" ".join(faults)))
    if "@" in contact:
        findings.append(CONTACT("The contact in the SOA record holds an @."))
    return SoaHealth(tuple(findings))
