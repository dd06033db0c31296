from collections.abc import Iterator
from dataclasses import dataclass

from classification.classifiers.mail_status import greetings
from classification.classifiers.tls_status import site_session
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.tls import TlsSession
from scans.probes.web.facts import WebFacts

_NEW_KEY = "Get a certificate for a new key: ECDSA on P-256, or RSA with at least 2048 bits."
WEAK_KEY = FindingKind("tls.weak_key", "warning", "Certificate has a weak key", _NEW_KEY)
WEAK_SIGNATURE = FindingKind(
    "tls.weak_signature", "warning", "Certificate has a weak signature", "Have it issued again, signed with SHA-256."
)
WEAK_FOR_MAIL = FindingKind("mail.weak_certificate", "warning", "Mail server's certificate is weak", _NEW_KEY)

_SHORTEST_RSA = 2048 - 7  # a modulus may fall a few bits short of its nominal size
_WEAK_KEYS = ("DSA", "EC secp192r1", "EC sect163k1", "EC sect163r2")
_WEAK_HASHES = {
    "1.2.840.113549.1.1.2": "MD2",
    "1.2.840.113549.1.1.3": "MD4",
    "1.2.840.113549.1.1.4": "MD5",
    "1.2.840.113549.1.1.5": "SHA-1",  # with RSA
    "1.3.14.3.2.29": "SHA-1",  # with RSA, by an older name
    "1.2.840.10045.4.1": "SHA-1",  # with ECDSA
    "1.2.840.10040.4.3": "SHA-1",  # with DSA
}


@dataclass(frozen=True)
class WebCertificateStrength:
    is_weak: bool | None = label("tls.weak_certificate", "Weak key or signature")
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class MailCertificateStrength:
    is_weak: bool | None = label("mail.weak_certificate", "Weak key or signature for mail")
    findings: tuple[Finding, ...] = ()


def _weak_keys(session: TlsSession) -> Iterator[str]:
    for whose, key in (("certificate", session.leaf.key), ("intermediate certificate", session.issuer_key)):
        if key in _WEAK_KEYS or (key.startswith("RSA ") and int(key.removeprefix("RSA ")) < _SHORTEST_RSA):
            yield f"The key of the {whose} is {key}."


def _weak_signatures(session: TlsSession) -> Iterator[str]:
    own = "" if session.leaf.self_signed else session.leaf.signature  # nobody relies on a self-signature
    for whose, signature in (("certificate", own), ("intermediate certificate", session.issuer_signature)):
        if signature in _WEAK_HASHES:
            yield f"The {whose} is signed with {_WEAK_HASHES[signature]}."


def _require_readable(session: TlsSession) -> None:
    if not session.leaf.signature:
        raise CouldNotTell("the certificate is malformed, or an older scan did not record its signature")


@classifier("tls_strength", version=1, findings=[WEAK_KEY, WEAK_SIGNATURE])
def classify(web: WebFacts) -> WebCertificateStrength:
    """Has the site's certificate, or its issuer's, a key of under 112 bits' strength, or a SHA-1 or MD5 signature?"""
    session = site_session(web)
    faults = {WEAK_KEY: " ".join(_weak_keys(session)), WEAK_SIGNATURE: " ".join(_weak_signatures(session))}
    if not (findings := tuple(kind(text) for kind, text in faults.items() if text)):
        _require_readable(session)
    return WebCertificateStrength(bool(findings), findings)


@classifier("mail_strength", version=1, findings=[WEAK_FOR_MAIL])
def classify_mail(smtp: SmtpFacts) -> MailCertificateStrength:
    """Has a certificate that a mail server shows on port 25 a weak key or signature, as `tls_strength` judges them?"""
    greeted = greetings(smtp)
    shown = {server.host: session.tls for server, session in greeted if session.tls and not session.for_other_host}
    if all(session.starttls is False for _, session in greeted):
        raise NotApplicable("no mail server has STARTTLS")
    for host, session in shown.items():
        if faults := [*_weak_keys(session), *_weak_signatures(session)]:
            return MailCertificateStrength(
                True, (WEAK_FOR_MAIL(f"{host} shows a weak certificate. {' '.join(faults)}"),)
            )
    if not shown:
        raise CouldNotTell("no certificate was fetched under the name of this domain's mail servers")
    for session in shown.values():
        _require_readable(session)
    return MailCertificateStrength(False)
