"""Hashes a certificate chain in the ways that a TLSA record can name it."""

import hashlib
from functools import lru_cache
from itertools import zip_longest

from OpenSSL import crypto

from scans.probes.smtp.facts import CertificateDigests

_VERSION_TAG = 0xA0
_FIELDS_BEFORE_KEY = 5  # serial number, signature algorithm, issuer, validity and subject
_NO_CHECK_TIME = 0x200000  # X509_V_FLAG_NO_CHECK_TIME, which pyOpenSSL does not name


@lru_cache(maxsize=512)
def chain_digests(chain: tuple[bytes, ...]) -> tuple[CertificateDigests, ...]:
    """Gives the digests of each DER certificate, in order."""
    return tuple(_digests(certificate, issuer) for certificate, issuer in zip_longest(chain, chain[1:]))


def _digests(certificate: bytes, issuer: bytes | None) -> CertificateDigests:
    key = public_key_info(certificate)
    return CertificateDigests(
        certificate_sha256=hashlib.sha256(certificate).hexdigest(),
        certificate_sha512=hashlib.sha512(certificate).hexdigest(),
        key_sha256=hashlib.sha256(key).hexdigest() if key else "",
        key_sha512=hashlib.sha512(key).hexdigest() if key else "",
        signed_by_next=issuer is not None and _is_issued_by(certificate, issuer),
    )


def public_key_info(certificate: bytes) -> bytes:
    """Cuts the SubjectPublicKeyInfo out of a certificate. Empty if the certificate is malformed.

    Libraries encode the key afresh, which changes an RSA-PSS key or a compressed point, and so its hash.
    """
    try:
        position = _contents(certificate, 0).start
        position = _contents(certificate, position).start
        for _ in range(_FIELDS_BEFORE_KEY + (certificate[position] == _VERSION_TAG)):
            position = _contents(certificate, position).stop
        return certificate[position : _contents(certificate, position).stop]
    except (IndexError, ValueError):
        return b""


def _contents(der: bytes, position: int) -> range:
    """Locates the contents of the DER element that starts at `position`."""
    length = der[position + 1]
    start = position + 2
    if length >= 0x80:
        width = length - 0x80
        length = int.from_bytes(der[start : start + width])
        start += width
    if start + length > len(der):
        raise ValueError("the element is cut short")
    return range(start, start + length)


def _is_issued_by(certificate: bytes, issuer: bytes) -> bool:
    store = crypto.X509Store()
    store.set_flags(crypto.X509StoreFlags.PARTIAL_CHAIN | _NO_CHECK_TIME)
    try:
        store.add_cert(crypto.load_certificate(crypto.FILETYPE_ASN1, issuer))
        crypto.X509StoreContext(store, crypto.load_certificate(crypto.FILETYPE_ASN1, certificate)).verify_certificate()
    except (crypto.Error, crypto.X509StoreContextError):
        return False
    return True
