"""Short ways to write the facts of an `smtp` scan."""

from scans.probes.smtp.facts import MxServer, Session, SmtpFacts


def server(host="mx.a.test", code=220, port=25, untried=False, **session):
    return MxServer(host, 10, (Session("192.0.2.1", port, 0, code, **session),), untried=untried)


def listed(*servers):
    return SmtpFacts("listed", servers)
