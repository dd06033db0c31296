"""Reads the fields of a certificate that people and classifiers look at. Whether it is valid is for OpenSSL to say."""

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_der_public_key

from scans.probes.der import Element, sequence
from scans.probes.text import clean, from_wire

_NAMES_KEPT = 20
_OIDS_KEPT = 10
_ISSUER_URLS_KEPT = 2
_LONGEST_URL = 500

# Tags and object identifiers of RFC 5280.
_VERSION, _EXTENSIONS = 0xA0, 0xA3
_DNS_NAME, _URI, _IP_ADDRESS = 0x82, 0x86, 0x87
_COMMON_NAME, _ORGANISATION = "2.5.4.3", "2.5.4.10"
_ALTERNATIVE_NAMES, _POLICIES, _PURPOSES = "2.5.29.17", "2.5.29.32", "2.5.29.37"
_AUTHORITY_ACCESS, _CA_ISSUERS = "1.3.6.1.5.5.7.1.1", "1.3.6.1.5.5.7.48.2"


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
    issuer_urls: tuple[str, ...] = ()  # where its issuer's certificate can be fetched over plain HTTP
    signature: str = ""  # the object identifier of the algorithm that it is signed with


def _attributes(name: Element) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for part in name.children():
        for attribute in part.children():
            kind, value = attribute.children()
            found.setdefault(kind.as_oid(), []).append(value.as_text())
    return found


def _first(attributes: dict[str, list[str]], oid: str) -> str:
    return clean(attributes[oid][0], 200) if oid in attributes else ""


def _key(key_info: Element) -> str:
    try:
        key = load_der_public_key(key_info.encoded)
    except (UnsupportedAlgorithm, ValueError):
        return "unknown"
    if isinstance(key, rsa.RSAPublicKey):
        return f"RSA {key.key_size}"
    if isinstance(key, ec.EllipticCurvePublicKey):
        return f"EC {key.curve.name}"
    return type(key).__name__.removesuffix("PublicKey")


def _extensions(optional_fields: list[Element]) -> dict[str, list[Element]]:
    """Gives the members of each extension that we read. Those of the others cannot get in the way."""
    found: dict[str, list[Element]] = {_ALTERNATIVE_NAMES: [], _POLICIES: [], _PURPOSES: [], _AUTHORITY_ACCESS: []}
    for field in optional_fields:
        if field.tag == _EXTENSIONS:
            for extension in sequence(field.content):
                kind, *_critical, value = extension.children()
                if (oid := kind.as_oid()) in found:
                    found[oid] += sequence(value.content)
    return found


def _hosts(alternative_names: list[Element]) -> Iterator[str]:
    for name in alternative_names:
        if name.tag == _DNS_NAME:
            yield from_wire(name.content.lower(), 253)
        elif name.tag == _IP_ADDRESS and len(name.content) in (4, 16):
            yield str(ipaddress.ip_address(name.content))


def _policies(policies: list[Element]) -> Iterator[str]:
    for policy in policies:
        identifier, *_qualifiers = policy.children()
        yield identifier.as_oid()


def _issuer_urls(descriptions: list[Element]) -> Iterator[str]:
    for description in descriptions:
        method, location = description.children()
        is_http = location.tag == _URI and location.content[:7].lower() == b"http://"
        if method.as_oid() == _CA_ISSUERS and is_http and len(location.content) <= _LONGEST_URL:
            yield from_wire(location.content)


class CertificateDescription(NamedTuple):
    info: CertificateInfo
    names: tuple[str, ...]  # all of them, of which `info` keeps only the first


def _describe(der: bytes) -> CertificateDescription:
    signed, algorithm, _signature = sequence(der)
    algorithm_id, *_parameters = algorithm.children()
    fields = [field for field in signed.children() if field.tag != _VERSION]
    _serial, _algorithm, issuer_name, validity, subject_name, key_info, *optional_fields = fields
    subject, issuer = _attributes(subject_name), _attributes(issuer_name)
    not_before, not_after = validity.children()
    extensions = _extensions(optional_fields)
    names = tuple(_hosts(extensions[_ALTERNATIVE_NAMES]))
    info = CertificateInfo(
        subject=_first(subject, _COMMON_NAME),
        organisation=_first(subject, _ORGANISATION),
        issuer=_first(issuer, _COMMON_NAME),
        issuer_organisation=_first(issuer, _ORGANISATION),
        not_before=not_before.as_time(),
        not_after=not_after.as_time(),
        names=names[:_NAMES_KEPT],
        name_count=len(names),
        key=_key(key_info),
        policies=tuple(_policies(extensions[_POLICIES][:_OIDS_KEPT])),
        purposes=tuple(purpose.as_oid() for purpose in extensions[_PURPOSES][:_OIDS_KEPT]),
        self_signed=subject == issuer,
        issuer_urls=tuple(dict.fromkeys(_issuer_urls(extensions[_AUTHORITY_ACCESS])))[:_ISSUER_URLS_KEPT],
        signature=algorithm_id.as_oid(),
    )
    return CertificateDescription(info, names)


@lru_cache(maxsize=512)
def describe_certificate(der: bytes) -> CertificateDescription:
    """Gives the summary, and every name and address that the certificate is for."""
    try:
        return _describe(der)
    except ValueError:
        return CertificateDescription(CertificateInfo(), ())
