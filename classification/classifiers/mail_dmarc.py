import re
from dataclasses import dataclass

from classification.dns_evidence import require_resolving, values_of
from classification.registry import classifier
from classification.results import Finding, FindingKind, label
from scans.probes.dns.facts import DnsFacts

INVALID = FindingKind(
    "mail.dmarc_invalid",
    "warning",
    "Invalid DMARC record",
    'Receivers then enforce nothing: publish exactly one record, such as "v=DMARC1; p=reject".',
)
_RECORD = re.compile(r"[vV] *= *DMARC1 *(;|$)")
_STRENGTHS = {"none": "monitor", "quarantine": "quarantine", "reject": "reject"}


@dataclass(frozen=True)
class Dmarc:
    strength: str | None = label("mail.dmarc", "DMARC")
    findings: tuple[Finding, ...] = ()


@classifier("mail_dmarc", version=1, findings=[INVALID])
def classify(dns: DnsFacts) -> Dmarc:
    """What DMARC (RFC 7489) asks receivers to do with forged mail.

    `reject`, `quarantine`, `partial` (either of them, for only a share of the mail), `monitor`, `invalid` or `absent`.
    """
    require_resolving(dns)
    records = [text for text in values_of(dns.dmarc, "DMARC") if _RECORD.match(text)]
    if not records:
        return Dmarc("absent")
    if len(records) > 1:
        return Dmarc("invalid", (INVALID(f"There are {len(records)} DMARC records."),))
    pairs = (part.partition("=") for part in records[0].lower().split(";"))
    tags = {name.strip(): value.strip() for name, _, value in pairs}
    policy = tags.get("sp" if dns.dmarc_inherited and "sp" in tags else "p", "")
    if policy not in _STRENGTHS:
        if tags.get("rua"):  # section 6.6.3: reports are still sent
            return Dmarc("monitor")
        return Dmarc("invalid", (INVALID("The DMARC record names no valid policy."),))
    partial = policy != "none" and re.fullmatch(r"0*[0-9]{1,2}", tags.get("pct", "100"))
    return Dmarc("partial" if partial else _STRENGTHS[policy])
