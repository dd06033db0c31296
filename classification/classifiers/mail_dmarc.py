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
_REPORTING_URI = re.compile(r"mailto:[^\s@]+@[^\s@]+|(?!mailto:)[a-z][a-z0-9+.-]*:\S+")
_POLICY_TAGS = ("p", "sp", "np")
_ONE_LOWER = {"reject": "quarantine", "quarantine": "none"}
_STRENGTHS = {"none": "monitor", "quarantine": "quarantine", "reject": "reject"}


@dataclass(frozen=True)
class Dmarc:
    strength: str | None = label("mail.dmarc", "DMARC")
    findings: tuple[Finding, ...] = ()


def _tags(record: str) -> dict[str, str]:
    """Splits a record into its tags. A policy that is given twice, and differently, becomes empty."""
    tags: dict[str, str] = {}
    for part in record.lower().split(";"):
        name, equals, value = (each.strip() for each in part.partition("="))
        if equals and tags.setdefault(name, value) != value and name in _POLICY_TAGS:
            tags[name] = ""
    return tags


def _without_policy(tags: dict[str, str], bad_tag: str | None) -> Dmarc:
    """Judges a record with no valid policy: p=none if reports can be sent, else invalid (RFC 9989, 4.10.1)."""
    finding = INVALID(
        f"The {bad_tag} tag of the DMARC record is not one of none, quarantine and reject."
        if bad_tag
        else "The DMARC record names no policy."
    )
    if any(_REPORTING_URI.fullmatch(uri.strip()) for uri in tags.get("rua", "").split(",")):
        return Dmarc("monitor", (finding,) if bad_tag else ())
    return Dmarc("invalid", (finding,))


@classifier("mail_dmarc", version=2, findings=[INVALID])
def classify(dns: DnsFacts) -> Dmarc:
    """What receivers do with forged mail by DMARC (RFC 7489 and RFC 9989).

    `reject`, `quarantine`, `partial` (either of them, for only a share of the mail), `monitor`, `invalid` or `absent`.
    `t=y` and `pct=0` lower the policy by one step. A bad `p`, `sp` or `np` leaves `monitor` if reports can be sent.
    """
    require_resolving(dns)
    records = [text for text in values_of(dns.dmarc, "DMARC") if _RECORD.match(text)]
    if not records:
        return Dmarc("absent")
    if len(records) > 1:
        return Dmarc("invalid", (INVALID(f"There are {len(records)} DMARC records."),))
    tags = _tags(records[0])
    bad_tag = next((name for name in _POLICY_TAGS if name in tags and tags[name] not in _STRENGTHS), None)
    if bad_tag or "p" not in tags:
        return _without_policy(tags, bad_tag)
    policy = tags.get("sp", tags["p"]) if dns.dmarc_inherited else tags["p"]
    if policy == "none":
        return Dmarc("monitor")
    share = int(tags["pct"]) if re.fullmatch(r"[0-9]{1,3}", tags.get("pct", "")) else 100
    if tags.get("t") == "y" or share == 0:
        return Dmarc(_STRENGTHS[_ONE_LOWER[policy]])
    return Dmarc("partial" if share < 100 else _STRENGTHS[policy])
