from dataclasses import dataclass

from classification.classifiers.mail_status import greetings
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from scans.probes.smtp.facts import SmtpFacts

# Only for information: most senders encrypt without checking, and DANE needs no public authority.
BAD_CERTIFICATE = FindingKind(
    "mail.bad_certificate",
    "info",
    "Mail server's certificate is not valid",
    "Install one from a public authority that names this host: senders that check it, as MTA-STS asks, need that.",
)


@dataclass(frozen=True)
class MailCertificate:
    verdict: str | None = label("mail.certificate", "Mail certificate")
    findings: tuple[Finding, ...] = ()


@classifier("mail_certificate", version=1, findings=[BAD_CERTIFICATE])
def classify(smtp: SmtpFacts) -> MailCertificate:
    """The verdict on the certificate of the most preferred server that showed its own on port 25."""
    greeted = greetings(smtp)
    shown = {server.host: session.tls for server, session in greeted if session.tls and not session.for_other_host}
    if not shown:
        if all(session.starttls is False for _, session in greeted):
            raise NotApplicable("no mail server has STARTTLS")
        raise CouldNotTell("no certificate was fetched under the name of this domain's mail servers")
    findings = tuple(
        BAD_CERTIFICATE(f"The certificate of {host} is not valid: {tls.reason}.")
        for host, tls in shown.items()
        if tls.verdict != "valid"
    )
    return MailCertificate(next(iter(shown.values())).verdict, findings)
