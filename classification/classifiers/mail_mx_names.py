from dataclasses import dataclass

from classification.dns_evidence import aliases_among, listing, mail_servers, require_resolving
from classification.registry import classifier
from classification.results import Finding, FindingKind, NotApplicable
from scans.probes.dns.facts import DnsFacts

MX_IS_ALIAS = FindingKind(
    "mail.mx_is_alias",
    "warning",
    "Mail server is an alias",
    "Senders need not follow it (RFC 5321, 5.1): put the name that has the address records in the MX record.",
)


@dataclass(frozen=True)
class MxNames:
    findings: tuple[Finding, ...] = ()


@classifier("mail_mx_names", version=1, findings=[MX_IS_ALIAS])
def classify(dns: DnsFacts) -> MxNames:
    """Does an MX record name an alias?"""
    require_resolving(dns)
    if not (hosts := mail_servers(dns)):
        raise NotApplicable("the domain names no mail server")
    if aliases := aliases_among(dns, hosts):
        return MxNames((MX_IS_ALIAS(f"Named in an MX record, but an alias (CNAME): {listing(aliases)}."),))
    return MxNames()
