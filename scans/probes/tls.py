"""The TLS handshake, and the verdict on the chain that it brought. A bad certificate stops nothing."""

import hashlib
import ipaddress
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from cryptography import x509
from cryptography.utils import CryptographyDeprecationWarning
from OpenSSL import SSL, crypto

from scans.probes.certificates import CertificateInfo, describe_certificate
from scans.probes.connector import Outage
from scans.probes.names import is_address
from scans.probes.stream import Stream, TlsError

Verdict = Literal["valid", "expired", "not_yet_valid", "self_signed", "wrong_name", "incomplete_chain", "untrusted"]

ACCEPTED_BY_BROWSERS = ("valid", "incomplete_chain")

_MAX_CHAIN = 10
_GROUPS = "X25519:P-256:P-384:P-521:X448:ffdhe2048:ffdhe3072:ffdhe4096"
_DATE_ERRORS: dict[int, Verdict] = {9: "not_yet_valid", 10: "expired"}  # X509_V_ERR_CERT_*

# Malformed certificates are what we are here to record, not something to warn the operator about.
warnings.filterwarnings("ignore", category=CryptographyDeprecationWarning, module="scans.probes")


@dataclass(frozen=True, slots=True)
class TlsSession:
    version: str
    cipher: str
    verdict: Verdict
    reason: str  # why it is not valid
    chain: tuple[str, ...]  # SHA-256 of each certificate as the server sent them, the leaf first
    leaf: CertificateInfo
    undecided: bool = False  # it is untrusted as sent, and the issuer that may complete it could not be fetched
    issuer_key: str = ""  # of the intermediate certificate that issued the leaf, if the server sent it
    issuer_signature: str = ""


@dataclass(frozen=True, slots=True)
class Handshake:
    version: str
    cipher: str
    chain: tuple[bytes, ...]  # DER

    def certificates(self) -> dict[str, bytes]:
        return {hashlib.sha256(der).hexdigest(): der for der in self.chain}


def _prefer_cheap_key_exchange(context: Any) -> None:
    """Puts X25519 first. OpenSSL may open with P-384, which doubles the CPU time of a handshake.

    pyOpenSSL has no method for this. Should its private bindings change, OpenSSL's own order applies.
    """
    internals: Any = SSL
    with suppress(AttributeError):
        for groups in (f"{_GROUPS}:X25519MLKEM768:SecP384r1MLKEM1024", _GROUPS):  # the second is for older builds
            if internals._lib.SSL_CTX_set1_curves_list(context._context, groups.encode()):
                return
            internals._lib.ERR_clear_error()


@cache
def client_context(newest: int) -> SSL.Context:
    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    # To report an outdated server we have to be able to talk to it.
    context.set_min_proto_version(SSL.TLS1_VERSION)
    context.set_max_proto_version(newest)
    context.set_cipher_list(b"ALL:!aNULL:!eNULL:!PSK:!SRP:@SECLEVEL=0")
    context.set_options(SSL.OP_LEGACY_SERVER_CONNECT | SSL.OP_IGNORE_UNEXPECTED_EOF)
    _prefer_cheap_key_exchange(context)
    context.set_session_cache_mode(SSL.SESS_CACHE_OFF)
    context.set_mode(SSL.MODE_RELEASE_BUFFERS)  # 34 kB for each of hundreds of waiting connections
    return context


def shake_hands(
    stream: Stream, host: str, newest: int = SSL.TLS1_3_VERSION, session: SSL.Session | None = None
) -> Handshake:
    """Starts TLS on a stream, and gives what the server showed, now or when `session` began. Raises OSError."""
    connection = stream.start_tls(client_context(newest), None if is_address(host) else host, session)
    chain = connection.get_peer_cert_chain()
    if not chain:
        raise TlsError("TLS: the server sent no certificate")
    return Handshake(
        connection.get_protocol_version_name(),
        connection.get_cipher_name() or "",
        tuple(crypto.dump_certificate(crypto.FILETYPE_ASN1, certificate) for certificate in chain[:_MAX_CHAIN]),
    )


def covers(names: Sequence[str], host: str) -> bool:
    """Says whether a certificate's names cover a host. A wildcard stands for exactly the first label (RFC 9525)."""
    if is_address(host):
        return str(ipaddress.ip_address(host)) in names
    parent = host.partition(".")[2]
    return host in names or ("." in parent and f"*.{parent}" in names)


@lru_cache(maxsize=512)
def _load(der: bytes) -> crypto.X509:
    return crypto.load_certificate(crypto.FILETYPE_ASN1, der)


def _intermediate(leaf: CertificateInfo, chain: Sequence[bytes]) -> CertificateInfo:
    """Finds the leaf's issuer among the certificates sent. A root is left out, since no client checks its signature."""
    sent = (describe_certificate(der).info for der in chain[1:])
    return next((each for each in sent if each.subject == leaf.issuer and not each.self_signed), CertificateInfo())


class ChainVerdict(NamedTuple):
    verdict: Verdict
    reason: str  # why it is not valid


class _PathError(NamedTuple):
    code: int  # X509_V_ERR_*
    message: str


class Trust:
    """Judges chains against one CA bundle."""

    def __init__(self, bundle: str) -> None:
        self.bundle = bundle
        self._path_error = lru_cache(maxsize=512)(self._find_path_error)

    @cached_property
    def store(self) -> crypto.X509Store:
        store = crypto.X509Store()
        try:
            store.load_locations(self.bundle)
        except crypto.Error:  # judging without it would call every site's certificate untrusted
            raise Outage(f"the CA bundle {self.bundle} cannot be read") from None
        return store

    def judge(self, handshake: Handshake, host: str) -> TlsSession:
        leaf = describe_certificate(handshake.chain[0]).info
        verdict, reason = self.verdict(handshake.chain, host)
        issuer = _intermediate(leaf, handshake.chain)
        return TlsSession(
            handshake.version,
            handshake.cipher,
            verdict,
            reason,
            tuple(handshake.certificates()),
            leaf,
            issuer_key=issuer.key,
            issuer_signature=issuer.signature,
        )

    def verdict(self, chain: tuple[bytes, ...], host: str) -> ChainVerdict:
        """Gives the verdict on a chain, and the reason for it."""
        leaf, names = describe_certificate(chain[0])
        now = datetime.now(UTC)
        if leaf.not_after and now > leaf.not_after:
            return ChainVerdict("expired", f"it expired on {leaf.not_after:%Y-%m-%d}")
        if leaf.not_before and now < leaf.not_before:
            return ChainVerdict("not_yet_valid", f"it is valid from {leaf.not_before:%Y-%m-%d}")
        error = self._path_error(chain, now.replace(second=0, microsecond=0))
        if error and leaf.self_signed:
            return ChainVerdict("self_signed", "it is signed with its own key")
        if leaf.not_after and not covers(names, host):
            return ChainVerdict("wrong_name", f"it does not name {host}")
        if error:
            return ChainVerdict(_DATE_ERRORS.get(error.code, "untrusted"), f"its chain fails: {error.message}")
        if not leaf.not_after:
            return ChainVerdict("untrusted", "it is malformed")
        if leaf.purposes and not {x509.OID_SERVER_AUTH.dotted_string, "2.5.29.37.0"} & set(leaf.purposes):
            return ChainVerdict("untrusted", "it was not issued for use by a server")
        return ChainVerdict("valid", "")

    def _find_path_error(self, chain: tuple[bytes, ...], minute: datetime) -> _PathError | None:
        """Verifies a chain. `minute` keeps a cached answer from outliving the certificates that it is about."""
        try:
            leaf, *issuers = map(_load, chain)
            crypto.X509StoreContext(self.store, leaf, issuers).verify_certificate()
        except crypto.X509StoreContextError as error:
            code, _depth, message = error.errors
            return _PathError(code, message)
        except crypto.Error:
            return _PathError(0, "a certificate is malformed")
        return None
