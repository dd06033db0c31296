from dataclasses import dataclass

from classification.registry import classifier
from classification.results import CouldNotTell, NotApplicable, label
from scans.probes.smtp.facts import MxServer, Session, SmtpFacts


@dataclass(frozen=True)
class MailStatus:
    status: str | None = label("mail.status", "Mail")


@classifier("mail_status", version=1)
def classify(smtp: SmtpFacts) -> MailStatus:
    """Does some MX host greet with 220 on port 25? It is failing only if every one of them was tried."""
    if smtp.mx == "unknown":
        raise CouldNotTell("the MX lookup failed")
    if smtp.mx != "listed":
        return MailStatus("null_mx" if smtp.mx == "null" else "no_mx")
    codes = {session.code for session in smtp.sessions(25)}
    if 220 in codes:
        return MailStatus("ok")
    if any(server.untried for server in smtp.servers):
        raise CouldNotTell("no mail server greeted, but not every address could be tried")
    return MailStatus("refused" if codes - {None} else "unreachable")


def greetings(smtp: SmtpFacts) -> list[tuple[MxServer, Session]]:
    """Lists the servers that greeted on port 25, most preferred first. With none, it skips the classifier."""
    if found := [(server, session) for server in smtp.servers if (session := server.greeted(25))]:
        return found
    if smtp.mx in ("null", "absent"):
        raise NotApplicable("the domain has no mail server")
    raise CouldNotTell("no mail server greeted")
