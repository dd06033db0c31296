from dataclasses import dataclass
from datetime import timedelta

from classification.classifiers.tls_status import site_session
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import Finding, FindingKind, NotApplicable, label
from scans.probes.tls import ACCEPTED_BY_BROWSERS
from scans.probes.web.facts import WebFacts

EXPIRING = FindingKind(
    "tls.expiring", "warning", "Certificate expires soon", "Renew it now, and check that automatic renewal works."
)

_NOTICE = timedelta(days=14)


@dataclass(frozen=True)
class TlsExpiry:
    expires: str | None = label("tls.expires", "Certificate expires", facet=False)
    findings: tuple[Finding, ...] = ()


@classifier("tls_expiry", version=1, findings=[EXPIRING])
def classify(web: WebFacts, subject: Subject) -> TlsExpiry:
    """The certificate's last day. It warns in the last 14 days, or the last sixth of a short-lived one's life."""
    session = site_session(web)
    start, end = session.leaf.not_before, session.leaf.not_after
    if not (start and end):
        raise NotApplicable("the certificate is malformed")
    day = end.date().isoformat()
    soon = session.verdict in ACCEPTED_BY_BROWSERS and end - subject.scanned_at < min(_NOTICE, (end - start) / 6)
    return TlsExpiry(day, (EXPIRING(f"The web server's certificate expires on {day}."),) if soon else ())
