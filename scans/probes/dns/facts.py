"""What the `dns` scan stores. Names are lower case and have no final dot, except the root, which is "."."""

from dataclasses import dataclass, field
from typing import Literal

from scans.probes.connector import ConnectorRefusal

# `nodata` and `nxdomain` mean absent; from `servfail` on, we could not tell.
Status = Literal["ok", "nodata", "nxdomain", "cname_loop", "servfail", "refused", "timeout", "malformed"]


@dataclass(frozen=True, slots=True)
class Answer:
    status: Status
    values: tuple[str, ...] = ()  # zone-file text; for TXT, each record's strings joined and unquoted
    ttl: int = 0
    aliases: tuple[str, ...] = ()  # the CNAME targets on the way
    signatures: tuple[str, ...] = ()  # RRSIG records, as zone-file text

    @property
    def known(self) -> bool:
        return self.status in ("ok", "nodata", "nxdomain", "cname_loop")


@dataclass(frozen=True, slots=True)
class HostAddresses:
    a: Answer
    aaaa: Answer

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.a.values + self.aaaa.values

    @property
    def known(self) -> bool:
        """Says whether it has an address, or certainly has none."""
        return bool(self.addresses) or (self.a.known and self.aaaa.known)


@dataclass(frozen=True, slots=True)
class Mx:
    preference: int
    host: str


@dataclass(frozen=True, slots=True)
class Delegation:
    """What a server of the parent zone said when asked directly."""

    parent: str
    status: Literal["ok", "nxdomain", "not_delegated", "unknown"]
    servers: tuple[str, ...] = ()
    glue: dict[str, tuple[str, ...]] = field(default_factory=dict)
    asked: str = ""  # the address


@dataclass(frozen=True, slots=True)
class ServerCheck:
    """What one address of one authoritative server said when asked directly."""

    host: str
    address: str
    status: Literal["ok", "no_soa", "lame", "no_reply", "not_scanned"]
    servers: tuple[str, ...] = ()
    serial: int | None = None
    software: str = ""  # its answer to version.bind


@dataclass(frozen=True, slots=True)
class Dnssec:
    status: Literal["secure", "insecure", "bogus", "unknown"]
    reason: str = ""  # a sentence
    problems: tuple[str, ...] = ()  # such as expired_signature, ds_mismatch, missing_ds, weak_algorithm
    algorithms: tuple[str, ...] = ()
    expires_at: int | None = None  # Unix time at which the first signature runs out
    signed_at: int | None = None  # when that signature became valid
    ttl: int = 0  # seconds for which the resolver could still keep the records that it signs
    original_ttl: int = 0  # the same, in the zone


@dataclass(frozen=True, slots=True)
class DaneLookup:
    """Where the search for one mail server's TLSA records ended."""

    base: str  # the host, or the name that it is an alias of
    signed: bool | None  # the MX records, the host's name and TLSA records all validate; None: could not tell


def tlsa_owner(mail_host: str) -> str:
    return f"_25._tcp.{mail_host}"


@dataclass(frozen=True, slots=True)
class AddressOrigin:
    """Whose network an address is in, by the operator's MMDB files."""

    asn: int | None = None
    as_name: str = ""
    country: str = ""


@dataclass(frozen=True, slots=True)
class DnsFacts:
    status: Literal["ok", "nxdomain", "unreachable"]
    records: dict[str, Answer] = field(default_factory=dict)  # at the domain, by type; A and AAAA are in `hosts`
    hosts: dict[str, HostAddresses] = field(default_factory=dict)  # the domain, www, and its mail and name servers
    mx: tuple[Mx, ...] = ()  # most preferred first; a null MX has the host "."
    dmarc: Answer | None = None
    dmarc_inherited: bool = False  # `dmarc` is that of the registrable domain above this name
    mta_sts: Answer | None = None
    tlsa: dict[str, Answer] = field(default_factory=dict)  # by owner, such as _25._tcp.mx.example
    spf_includes: dict[str, Answer] = field(default_factory=dict)  # the SPF records of each name that SPF leads to
    delegation: Delegation | None = None
    servers: tuple[ServerCheck, ...] = ()
    dnssec: Dnssec = Dnssec("unknown")
    origins: dict[str, AddressOrigin] = field(default_factory=dict)  # by address
    refusals: tuple[ConnectorRefusal, ...] = ()
    dane: dict[str, DaneLookup] = field(default_factory=dict)  # by mail server
    forbidden_ipv6: tuple[str, ...] | None = None  # the hosts' addresses that are neither public nor allowed
    spf_targets: dict[str, Answer] = field(default_factory=dict)  # SPF's other lookups, by "TYPE name"
