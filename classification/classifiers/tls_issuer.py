from dataclasses import dataclass

from classification.classifiers.tls_status import site_session
from classification.registry import classifier
from classification.results import label
from scans.probes.web.facts import WebFacts

# The CA/Browser Forum's policy identifiers, the strongest first. A validated individual counts as an organisation.
_KINDS = {"2.23.140.1.1": "ev", "2.23.140.1.2.2": "ov", "2.23.140.1.2.3": "ov", "2.23.140.1.2.1": "dv"}


@dataclass(frozen=True)
class TlsIssuer:
    issuer: str | None = label("tls.issuer", "Certificate issuer")
    kind: str | None = label("tls.kind", "Certificate kind")


@classifier("tls_issuer", version=1)
def classify(web: WebFacts) -> TlsIssuer:
    """Who issued the certificate, and whether they validated the domain (dv), the organisation (ov) or more (ev).

    Anyone can write anything in a certificate of their own, so a self-signed one has neither label, and an
    untrusted one has no kind.
    """
    session = site_session(web)
    leaf = session.leaf
    if leaf.self_signed and session.verdict != "valid":
        return TlsIssuer()
    issuer = leaf.issuer_organisation or leaf.issuer or None
    if session.verdict == "untrusted":
        return TlsIssuer(issuer)
    declared = next((kind for policy, kind in _KINDS.items() if policy in leaf.policies), None)
    return TlsIssuer(issuer, declared or ("ov" if leaf.organisation else "dv"))
