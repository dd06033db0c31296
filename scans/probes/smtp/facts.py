"""What the `smtp` scan stores."""

from dataclasses import dataclass
from typing import Literal

from scans.probes.connector import ConnectorRefusal
from scans.probes.stream import ErrorKind
from scans.probes.tls import TlsSession


@dataclass(frozen=True, slots=True)
class CertificateDigests:
    """What TLSA records are compared with (RFC 6698), in hex. The key is the SubjectPublicKeyInfo as encoded."""

    certificate_sha256: str
    certificate_sha512: str
    key_sha256: str
    key_sha512: str
    signed_by_next: bool  # the next certificate that the server sent issued this one


@dataclass(frozen=True, slots=True)
class Session:
    """One connection. Domains that share a mail server share it, so `at` may be earlier than their scan."""

    address: str
    port: int
    at: float
    code: int | None = None  # of the greeting; None if there was none
    banner: tuple[str, ...] = ()  # its lines, without the code
    extensions: tuple[str, ...] = ()
    starttls: bool | None = None  # whether it worked; None on port 465, or if the dialogue did not show it
    tls: TlsSession | None = None
    error: str = ""
    # The certificate was fetched for another host at this address, and does not name this one. Its verdict is the
    # other host's: asked by its own name, this one might have shown a different certificate. On port 25 that is
    # left only where a handshake under its own name could not be had.
    for_other_host: bool = False
    chain_digests: tuple[CertificateDigests, ...] = ()  # as sent, the leaf first; on port 25 only
    error_kind: ErrorKind | None = None  # how the connection failed
    refusal_code: int | None = None  # of the reply that turned down EHLO, HELO or STARTTLS


@dataclass(frozen=True, slots=True)
class MxServer:
    host: str
    preference: int
    sessions: tuple[Session, ...] = ()  # per port, each address that was tried until one greeted
    resolved: Literal["ok", "no_address", "unknown"] = "ok"
    untried: bool = False  # it has, or may have, an address that we left alone for reasons of our own
    dane_session: Session | None = None  # for an alias: under the name of its TLSA records, which senders put in SNI

    def greeted(self, port: int) -> Session | None:
        """Gives the session in which it greeted with 220."""
        return next((session for session in self.sessions if session.port == port and session.code == 220), None)


@dataclass(frozen=True, slots=True)
class SmtpFacts:
    mx: Literal["listed", "null", "absent", "unknown"]
    servers: tuple[MxServer, ...] = ()  # most preferred first
    refusals: tuple[ConnectorRefusal, ...] = ()

    def sessions(self, port: int) -> list[Session]:
        return [session for server in self.servers for session in server.sessions if session.port == port]
