from dataclasses import dataclass

from classification.classifiers.web_status import UNMEASURED
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from scans.probes.tls import TlsSession
from scans.probes.web.facts import Route, WebFacts
from scans.probes.web.urls import split

_KINDS = {
    "expired": FindingKind(
        "tls.expired", "error", "Certificate has expired", "Renew it, and check why it was not renewed in time."
    ),
    "not_yet_valid": FindingKind(
        "tls.not_yet_valid",
        "error",
        "Certificate is not valid yet",
        "Serve the previous one until then, or have it reissued.",
    ),
    "self_signed": FindingKind(
        "tls.self_signed", "error", "Certificate is self-signed", "Replace it with one from a public authority."
    ),
    "wrong_name": FindingKind(
        "tls.wrong_name", "error", "Certificate is for another name", "Install one that names this host."
    ),
    "untrusted": FindingKind(
        "tls.untrusted",
        "error",
        "Certificate is not trusted",
        "Have the server send its intermediate certificates too, or get one from a public authority.",
    ),
}


@dataclass(frozen=True)
class TlsStatus:
    status: str | None = label("tls.status", "Certificate")
    findings: tuple[Finding, ...] = ()


INCOMPLETE_CHAIN = FindingKind(
    "tls.incomplete_chain",
    "warning",
    "Certificate chain is incomplete",
    "Have the server send its intermediate certificates too.",
)


def _finding(session: TlsSession, host: str) -> Finding:
    if session.verdict == "incomplete_chain":
        return INCOMPLETE_CHAIN(f"{host} omits an intermediate certificate. Browsers fetch it, but other clients fail.")
    return _KINDS[session.verdict](f"Browsers reject the certificate of {host}: {session.reason}.")


def _session(web: WebFacts, route: Route) -> TlsSession | None:
    return next((each.tls for each in web.exchanges if each.tls and each.url.startswith(route.urls[0])), None)


def _first_session(web: WebFacts) -> TlsSession | None:
    for route in web.routes[1::2]:
        if session := _session(web, route):
            return session
        if route.end in UNMEASURED:
            raise CouldNotTell(route.detail)
    return None


def site_session(web: WebFacts) -> TlsSession:
    """Returns the handshake on the domain's port 443, else on www's."""
    if session := _first_session(web):
        return session
    raise NotApplicable("neither the domain nor www has TLS")


@classifier("tls_status", version=2, findings=[*_KINDS.values(), INCOMPLETE_CHAIN])
def classify(web: WebFacts) -> TlsStatus:
    """The verdict on the certificate at the domain's port 443, else at www's. A bad one at either is a finding.

    A chain is `incomplete_chain` if it is valid with the intermediate that it points to, which browsers fetch.
    """
    secure = web.routes[1::2]
    if not (first := _first_session(web)):
        if forbidden := next((route for route in secure if route.end == "forbidden"), None):
            raise NotApplicable(forbidden.detail)
        return TlsStatus("none")
    if first.undecided:
        raise CouldNotTell("the certificate's issuer could not be fetched")
    findings: dict[str, Finding] = {}
    for route in secure:
        if (session := _session(web, route)) and session.verdict != "valid" and not session.undecided:
            findings.setdefault(session.verdict, _finding(session, split(route.urls[0]).host))
    return TlsStatus(first.verdict, tuple(findings.values()))
