from dataclasses import dataclass

from classification import tlsa
from classification.dns_evidence import listing
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import StandardsFacts, WebTlsa

MISMATCH = FindingKind(
    "web.dane_mismatch",
    "warning",
    "The site's TLSA records match no certificate",
    "Clients that use DANE refuse the site: publish a record for the certificate in use, or remove them.",
)
# The web also has the usages PKIX-TA and PKIX-EE, which are these two with a publicly trusted chain on top.
_WITHOUT_PKIX = {"0": "2", "1": "3"}


@dataclass(frozen=True)
class WebDane:
    state: str | None = label("web.dane", "DANE for the web")
    findings: tuple[Finding, ...] = ()


def _matches(found: WebTlsa) -> bool | None:
    """Gives None if there is no usable record."""
    session = found.session
    if not session or not session.tls:
        raise CouldNotTell("no certificate was seen to compare the TLSA records with")
    records = tlsa.usable_records(_WITHOUT_PKIX.get(value[0], value[0]) + value[1:] for value in found.records)
    if not records:
        return None
    is_trusted = session.tls.verdict == "valid"
    in_force = records if is_trusted else tlsa.usable_records(found.records)
    matched = tlsa.authenticates(in_force, session, [found.host])
    may_name_the_root = any(value.startswith("0 ") for value in found.records)  # which a server need not send
    if matched is None or (not matched and may_name_the_root):
        raise CouldNotTell("the chain as it was sent does not show whether the TLSA records match")
    return matched


@classifier("web_dane", version=1, findings=[MISMATCH])
def classify(facts: StandardsFacts) -> WebDane:
    """Are the TLSA records for port 443 of the domain and www (RFC 6698) `valid`, `ineffective` or `absent`?"""
    if not (published := measured(facts, facts.web_tlsa, "the site's TLSA records")):
        return WebDane("absent")
    if any(each.signed is None for each in published):
        raise CouldNotTell("the signatures could not be checked")
    outcomes = {each.host: _matches(each) if each.signed else None for each in published}
    if mismatched := [host for host, matched in outcomes.items() if matched is False]:
        finding = MISMATCH(f"The TLSA records of {listing(mismatched)} do not fit the certificate that is shown there.")
        return WebDane("ineffective", (finding,))
    return WebDane("valid" if all(outcomes.values()) else "ineffective")
