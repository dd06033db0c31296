"""What the `standards` scan stores. Wherever a test's outcome is None, we could not tell."""

from dataclasses import dataclass
from typing import Literal

from scans.probes.dns.facts import Answer
from scans.probes.smtp.facts import Session
from scans.probes.web.facts import End, Exchange

# What a server does with a query that has an OPT record, if it answers one without.
Edns = Literal["ok", "rejected", "ignored", "dropped"]
Validity = Literal["valid", "not_found", "invalid"]  # RFC 6811
Role = Literal["dns", "mail", "web"]


@dataclass(frozen=True, slots=True)
class NameServerTest:
    host: str
    address: str
    tcp: bool | None = None
    edns: Edns | None = None


@dataclass(frozen=True, slots=True)
class Denial:
    """How the zone proves that a record is absent."""

    kind: Literal["unsigned", "nsec", "nsec3"]
    iterations: int = 0  # beyond the first hash
    salt_length: int = 0


@dataclass(frozen=True, slots=True)
class FileReply:
    """How the request for a well-known file ended."""

    url: str
    end: End
    detail: str = ""
    status: int | None = None
    headers: tuple[tuple[str, str], ...] = ()  # left out for a missing file
    media_type: str = ""
    truncated: bool = False
    certificate_fault: str = ""
    port_closed: bool = False  # the connection was refused, or had no TLS
    may_be_ours: bool = False  # there was no reply, and nothing shows that we can reach port 443


@dataclass(frozen=True, slots=True)
class MtaStsPolicy:
    reply: FileReply
    fields: tuple[tuple[str, str], ...] = ()  # those that RFC 8461 defines


@dataclass(frozen=True, slots=True)
class SecurityTxt:
    """The shape of the file. Its contacts may be personal, so only their URI schemes are kept."""

    reply: FileReply
    contact_schemes: tuple[str, ...] = ()  # "" for a contact that is no URI
    expires: tuple[str, ...] = ()  # "" for one that is no RFC 3339 time
    field_count: int = 0  # of the fields that RFC 9116 defines; 0 for a web page
    stray_lines: int = 0  # neither a field nor a comment


@dataclass(frozen=True, slots=True)
class OldestTls:
    host: str
    address: str
    version: str | None  # as OpenSSL names it
    shared: bool = False  # measured under other names at this address


@dataclass(frozen=True, slots=True)
class WebTlsa:
    host: str
    records: tuple[str, ...]
    signed: bool | None
    session: Session | None = None


@dataclass(frozen=True, slots=True)
class Ipv6Service:
    """One port of one host that has AAAA records."""

    host: str
    port: int
    answers: bool | None
    detail: str = ""  # the address and the error
    is_offered: bool = True  # False: it does not answer over IPv4 either, or its address is not public
    address: str = ""  # the one that answered, or else the first that was tried


@dataclass(frozen=True, slots=True)
class RouteCheck:
    role: Role
    address: str
    prefix: str  # the most specific that is announced
    origins: tuple[int, ...]
    validity: Validity


@dataclass(frozen=True, slots=True)
class StandardsFacts:
    status: Literal["ok", "nxdomain", "unreachable"]  # of the domain's DNS
    name_servers: tuple[NameServerTest, ...] = ()
    denial: Denial | None = None
    tls_rpt: Answer | None = None
    mx_signed: dict[str, bool | None] | None = None  # by mail server; None if the MX lookup failed
    announces_mta_sts: bool | None = None
    mta_sts: MtaStsPolicy | None = None
    security_txt: SecurityTxt | None = None
    oldest_tls: OldestTls | None = None
    web_tlsa: tuple[WebTlsa, ...] | None = None
    web_over_ipv6: tuple[Ipv6Service, ...] | None = None
    mail_over_ipv6: tuple[Ipv6Service, ...] | None = None
    routes: tuple[RouteCheck, ...] = ()
    routes_unknown: str = ""  # why no route was checked
    exchanges: tuple[Exchange, ...] = ()  # its web requests, without their headers and certificates
