"""A certificate authority that also makes each kind of bad certificate."""

import ssl
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from demo.practice.domains import CertificateKind

ISSUER_URL = "http://issuer.test/e1.der"  # where a `leaf_only` certificate says that its issuer is

_VALID_DAYS = {"expired": (-100, -10), "future": (10, 100), "expiring": (-87, 3)}


@dataclass(frozen=True)
class _Holder:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @property
    def pem(self) -> bytes:
        return self.certificate.public_bytes(Encoding.PEM)


def _issue(
    title: str,
    issuer: _Holder | None,
    hosts: tuple[str, ...] = (),
    days: tuple[int, int] = (-999, 999),
    issuer_url: str = "",
) -> _Holder:
    """Issues a certificate. With no hosts it is an authority's, and with no issuer it is self-signed."""
    key = ec.generate_private_key(ec.SECP256R1())
    attributes = [x509.NameAttribute(x509.NameOID.COMMON_NAME, title[:64])]
    if not hosts:
        attributes.append(x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, title.rpartition(" ")[0]))
    subject = x509.Name(attributes)
    start, end = (datetime.now(UTC) + timedelta(days=count) for count in days)
    builder = x509.CertificateBuilder(
        issuer.certificate.subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        start,
        end,
    ).add_extension(x509.BasicConstraints(ca=not hosts, path_length=None), critical=True)
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
    if issuer_url:
        location = x509.AccessDescription(x509.OID_CA_ISSUERS, x509.UniformResourceIdentifier(issuer_url))
        builder = builder.add_extension(x509.AuthorityInformationAccess([location]), critical=False)
    return _Holder(key, builder.sign(issuer.key if issuer else key, hashes.SHA256()))


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        root = _issue("Practice Trust Root", None)
        self._intermediate = _issue("Practice Trust E1", root)
        self.intermediate = self._intermediate.certificate
        self._contexts: dict[tuple[CertificateKind, tuple[str, ...]], ssl.SSLContext] = {}
        self._lock = threading.Lock()
        self.bundle = folder / "ca.pem"
        self.bundle.write_bytes(root.pem)

    def context(self, kind: CertificateKind, hosts: tuple[str, ...]) -> ssl.SSLContext:
        """Gives a server's context with such a certificate, which is made when it is first needed."""
        with self._lock:
            if (kind, hosts) not in self._contexts:
                path = self._folder / "server.pem"  # the ssl module loads keys only from files
                path.write_bytes(self._key_and_chain(kind, hosts))
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(path)
                self._contexts[kind, hosts] = context
            return self._contexts[kind, hosts]

    def _key_and_chain(self, kind: CertificateKind, hosts: tuple[str, ...]) -> bytes:
        issuer: _Holder | None = self._intermediate
        if kind == "self_signed":
            issuer = None
        elif kind == "untrusted":
            issuer = _issue("Unknown Trust Root", None)
        elif kind == "wrong_name":
            hosts = ("default.elsewhere.test",)
        issuer_url = ISSUER_URL if kind == "leaf_only" else ""
        leaf = _issue(hosts[0], issuer, hosts, _VALID_DAYS.get(kind, (-20, 70)), issuer_url)
        key = leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return key + leaf.pem + (issuer.pem if issuer and kind not in ("no_chain", "leaf_only") else b"")
