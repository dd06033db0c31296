from dataclasses import dataclass
from typing import Literal

from classification import tlsa
from classification.dns_evidence import listing, mail_servers, require_resolving, values_of
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from scans.probes.dns.facts import DaneLookup, DnsFacts, tlsa_owner
from scans.probes.smtp.facts import SmtpFacts

MISMATCH = FindingKind(
    "mail.dane_mismatch",
    "error",
    "TLSA records match no certificate",
    "Publish a TLSA record for the certificate in use. Until then, senders that use DANE deliver nothing there.",
)

State = Literal["no_records", "ignored", "match", "mismatch", "not_compared"]


@dataclass(frozen=True)
class Dane:
    strength: str | None = label("mail.dane", "DANE for mail")
    findings: tuple[Finding, ...] = ()


def _lookup(dns: DnsFacts, host: str) -> DaneLookup:
    if host in dns.dane:
        return dns.dane[host]
    # An older scan did not validate the records, and shows only when they cannot have been valid.
    answer = dns.tlsa.get(tlsa_owner(host))
    may_be_signed = answer and answer.signatures and dns.dnssec.status != "insecure"
    return DaneLookup(host, None if may_be_signed else False)


def _state(dns: DnsFacts, smtp: SmtpFacts | None, domain: str, host: str) -> State:
    lookup = _lookup(dns, host)
    answer = dns.tlsa.get(tlsa_owner(lookup.base))
    if answer is None or not values_of(answer, "TLSA"):
        return "no_records"
    if not (records := tlsa.usable_records(answer.values)):
        return "ignored"
    if lookup.signed is None or (not lookup.signed and dns.dnssec.status == "unknown"):
        raise CouldNotTell("the signatures could not be checked")
    if not lookup.signed:
        return "ignored"
    servers = smtp.servers if smtp else ()
    sessions = (each.greeted(25) if lookup.base == host else each.dane_session for each in servers if each.host == host)
    session = next(sessions, None)
    names = [lookup.base, domain, *dns.records["MX"].aliases[-1:]]
    matched = tlsa.authenticates(records, session, names) if session else None
    if matched is None:
        return "not_compared"
    return "match" if matched else "mismatch"


@classifier("mail_dane", version=2, findings=[MISMATCH])
def classify(dns: DnsFacts, smtp: SmtpFacts | None, subject: Subject) -> Dane:
    """How many mail servers a sender can authenticate by DANE (RFC 7672): `full`, `partial` or `absent`.

    `ineffective`: there are TLSA records, but they are unusable or match no certificate, or they, the server's name or
    the domain's MX records are not validly signed. A server that showed no certificate counts by its records, as long
    as another one's matched.
    """
    require_resolving(dns)
    if not (hosts := mail_servers(dns)):
        raise NotApplicable("the domain names no mail server")
    looked_up = [host for host in hosts if host in dns.dane or tlsa_owner(host) in dns.tlsa]
    by_host = {host: _state(dns, smtp, subject.name, host) for host in looked_up}
    states = set(by_host.values())
    findings: tuple[Finding, ...] = ()
    if mismatched := [host for host, state in by_host.items() if state == "mismatch"]:
        findings = (MISMATCH(f"The TLSA records of {listing(mismatched)} match no certificate that is shown there."),)
    if "match" in states:
        return Dane("full" if states <= {"match", "not_compared"} else "partial", findings)
    if "not_compared" in states and not findings:
        raise CouldNotTell("no certificate was seen to compare the TLSA records with")
    return Dane("absent" if states <= {"no_records"} else "ineffective", findings)
