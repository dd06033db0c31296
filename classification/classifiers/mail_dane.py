import re
from dataclasses import dataclass

from classification.dns_evidence import mail_servers, require_resolving, values_of
from classification.registry import classifier
from classification.results import CouldNotTell, NotApplicable, label
from scans.probes.dns.facts import DnsFacts

# SMTP uses only DANE-TA and DANE-EE; the data is whole, or a SHA-256 or SHA-512 digest.
_USABLE = re.compile(r"[23] [01] (0 [0-9a-f]+|1 [0-9a-f]{64}|2 [0-9a-f]{128})")


@dataclass(frozen=True)
class Dane:
    strength: str | None = label("mail.dane", "DANE for mail")


@classifier("mail_dane", version=1)
def classify(dns: DnsFacts) -> Dane:
    """How many mail servers publish signed TLSA records (RFC 7672): `full`, `partial` or `absent`.

    `ineffective`: there are records, but they are unsigned or unusable, or the domain's own MX records are not secure.
    The records are not compared with the servers' certificates.
    """
    require_resolving(dns)
    if not (hosts := mail_servers(dns)):
        raise NotApplicable("the domain names no mail server")
    answers = [dns.tlsa[owner] for host in hosts if (owner := f"_25._tcp.{host}") in dns.tlsa]
    if not [record for answer in answers for record in values_of(answer, "TLSA")]:
        return Dane("absent")
    if dns.dnssec.status == "unknown":
        raise CouldNotTell("DNSSEC could not be checked")
    covered = sum(bool(answer.signatures) and any(map(_USABLE.fullmatch, answer.values)) for answer in answers)
    if not covered or dns.dnssec.status != "secure":
        return Dane("ineffective")
    return Dane("full" if covered == len(answers) else "partial")
