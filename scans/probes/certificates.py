"""Reads the fields of a certificate that people and classifiers look at."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from scans.probes.text import clean

_NAMES_KEPT = 20
_MALFORMED = (ValueError, TypeError, KeyError, x509.InvalidVersion, x509.DuplicateExtension)


@dataclass(frozen=True, slots=True)
class CertificateInfo:
    """A certificate that cannot be parsed has no dates."""

    subject: str = ""
    organisation: str = ""
    issuer: str = ""
    issuer_organisation: str = ""
    not_before: datetime | None = None
    not_after: datetime | None = None
    names: tuple[str, ...] = ()  # the first few; the stored certificate has them all
    name_count: int = 0
    key: str = ""
    policies: tuple[str, ...] = ()  # object identifiers
    purposes: tuple[str, ...] = ()
    self_signed: bool = False


def _attribute(name: x509.Name, oid: x509.ObjectIdentifier) -> str:
    found = name.get_attributes_for_oid(oid)
    return clean(str(found[0].value), 200) if found else ""


def _key(certificate: x509.Certificate) -> str:
    try:
        key = certificate.public_key()
    except (UnsupportedAlgorithm, ValueError):
        return "unknown"
    if isinstance(key, rsa.RSAPublicKey):
        return f"RSA {key.key_size}"
    if isinstance(key, ec.EllipticCurvePublicKey):
        return f"EC {key.curve.name}"
    return type(key).__name__.removesuffix("PublicKey")


@lru_cache(maxsize=512)
def describe_certificate(der: bytes) -> tuple[CertificateInfo, tuple[str, ...]]:
    """The summary, and every name and address that the certificate is for."""
    try:
        certificate = x509.load_der_x509_certificate(der)
        names: list[str] = []
        policies: tuple[str, ...] = ()
        purposes: tuple[str, ...] = ()
        for extension in certificate.extensions:
            if isinstance(value := extension.value, x509.SubjectAlternativeName):
                wanted = (x509.DNSName, x509.IPAddress)
                names = [clean(str(name.value).lower(), 253) for name in value if isinstance(name, wanted)]
            elif isinstance(value, x509.CertificatePolicies):
                policies = tuple(policy.policy_identifier.dotted_string for policy in value)[:10]
            elif isinstance(value, x509.ExtendedKeyUsage):
                purposes = tuple(purpose.dotted_string for purpose in value)[:10]
        subject, issuer = certificate.subject, certificate.issuer
        info = CertificateInfo(
            subject=_attribute(subject, x509.NameOID.COMMON_NAME),
            organisation=_attribute(subject, x509.NameOID.ORGANIZATION_NAME),
            issuer=_attribute(issuer, x509.NameOID.COMMON_NAME),
            issuer_organisation=_attribute(issuer, x509.NameOID.ORGANIZATION_NAME),
            not_before=certificate.not_valid_before_utc,
            not_after=certificate.not_valid_after_utc,
            names=tuple(names[:_NAMES_KEPT]),
            name_count=len(names),
            key=_key(certificate),
            policies=policies,
            purposes=purposes,
            self_signed=subject == issuer,
        )
    except (*_MALFORMED, x509.UnsupportedGeneralNameType):
        return CertificateInfo(), ()
    return info, tuple(names)
