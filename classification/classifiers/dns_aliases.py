from dataclasses import dataclass

from classification.dns_evidence import listing, require_resolving
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind
from scans.probes.dns.facts import DnsFacts

CNAME_LOOP = FindingKind(
    "dns.cname_loop", "error", "CNAME loop", "Point the last CNAME record at a name that holds real records."
)


@dataclass(frozen=True)
class Aliases:
    findings: tuple[Finding, ...] = ()


@classifier("dns_aliases", version=1, findings=[CNAME_LOOP])
def classify(dns: DnsFacts, subject: Subject) -> Aliases:
    """Do the aliases of any scanned name form a loop, or a longer chain than resolvers follow?"""
    require_resolving(dns)
    answers = [(name, answer) for name, host in dns.hosts.items() for answer in (host.a, host.aaaa)]
    policies = {f"_dmarc.{subject.name}": dns.dmarc, f"_mta-sts.{subject.name}": dns.mta_sts}
    answers += [(name, answer) for name, answer in (policies | dns.tlsa).items() if answer]
    if looping := [name for name, answer in answers if answer.status == "cname_loop"]:
        return Aliases((CNAME_LOOP(f"The aliases of {listing(looping)} never come to an end."),))
    if not all(host.known for name, host in dns.hosts.items() if name in (subject.name, f"www.{subject.name}")):
        raise CouldNotTell("an address lookup failed")
    return Aliases()
