from dataclasses import dataclass

from classification.classifiers.mail_status import greetings
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from scans.probes.smtp.facts import Session, SmtpFacts

NO_STARTTLS = FindingKind(
    "mail.no_starttls",
    "warning",
    "Mail arrives unencrypted",
    "Turn on STARTTLS there, or mail to this domain can be read on its way.",
)


@dataclass(frozen=True)
class MailStarttls:
    works: bool | None = label("mail.starttls", "STARTTLS")
    findings: tuple[Finding, ...] = ()


def _is_determined(session: Session) -> bool:
    """Does the session show whether STARTTLS works? In older facts, a failure may only have been temporary."""
    if session.starttls is False and session.error:
        return bool(session.refusal_code or session.error_kind)
    return session.starttls is not None


@classifier("mail_starttls", version=2, findings=[NO_STARTTLS])
def classify(smtp: SmtpFacts) -> MailStarttls:
    """Did STARTTLS work on port 25 of the most preferred server that got that far? The finding covers every server."""
    outcomes = {server.host: session.starttls for server, session in greetings(smtp) if _is_determined(session)}
    if not outcomes:
        raise CouldNotTell("STARTTLS was put off, or the dialogue ended before it")
    failing = [host for host, works in outcomes.items() if not works]
    findings = (NO_STARTTLS(f"STARTTLS is missing or fails on {', '.join(failing)}."),) if failing else ()
    return MailStarttls(next(iter(outcomes.values())), findings)
