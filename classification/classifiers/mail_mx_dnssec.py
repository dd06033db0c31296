from dataclasses import dataclass

from classification.registry import classifier
from classification.results import CouldNotTell, NotApplicable, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import StandardsFacts


@dataclass(frozen=True)
class MxDnssec:
    share: str | None = label("mail.mx_dnssec", "Mail servers' zones are signed")


@classifier("mail_mx_dnssec", version=1)
def classify(facts: StandardsFacts) -> MxDnssec:
    """For how many mail servers the addresses are validly signed, as DANE needs: `full`, `partial` or `absent`."""
    outcomes = set(measured(facts, facts.mx_signed, "the mail servers' zones").values())
    if not outcomes:
        raise NotApplicable("the domain names no mail server")
    if {True, False} <= outcomes:
        return MxDnssec("partial")
    if None in outcomes:
        raise CouldNotTell("a mail server's signatures could not be checked")
    return MxDnssec("full" if True in outcomes else "absent")
