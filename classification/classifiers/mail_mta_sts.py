from dataclasses import dataclass

from classification.dns_evidence import require_resolving, values_of
from classification.registry import classifier
from classification.results import Finding, FindingKind, label
from scans.probes.dns.facts import DnsFacts
from scans.probes.standards.mta_sts import has_id, records_in

INVALID = FindingKind(
    "mail.mta_sts_invalid",
    "warning",
    "Invalid MTA-STS record",
    'Senders then ignore the policy: publish exactly one record, such as "v=STSv1; id=20240101".',
)


@dataclass(frozen=True)
class MtaSts:
    strength: str | None = label("mail.mta_sts", "MTA-STS")
    findings: tuple[Finding, ...] = ()


@classifier("mail_mta_sts", version=1, findings=[INVALID])
def classify(dns: DnsFacts) -> MtaSts:
    """Is an MTA-STS policy (RFC 8461) `announced`, `invalid` or `absent`? `mail_mta_sts_policy` judges its file."""
    require_resolving(dns)
    records = records_in(values_of(dns.mta_sts, "MTA-STS"))
    if len(records) > 1:
        return MtaSts("invalid", (INVALID(f"There are {len(records)} MTA-STS records."),))
    if records and not has_id(records[0]):
        return MtaSts("invalid", (INVALID("The MTA-STS record has no id of up to 32 letters and digits."),))
    return MtaSts("announced" if records else "absent")
