"""How a practice domain is declared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from html import escape
from typing import Literal

from demo.practice import addresses
from demo.practice.logs import WebRequest

CertificateKind = Literal[
    "valid", "expiring", "expired", "future", "self_signed", "wrong_name", "no_chain", "leaf_only", "untrusted"
]
DenialKind = Literal["nsec", "nsec3", "opt_out", "compact"]
SigningFault = Literal["unsigned", "bad_signature", "no_proof"]
Headers = Sequence[tuple[str, str]]

HOSTING = {
    "ns1.hosting.test": (addresses.NAME_SERVERS[0],),
    "ns2.hosting.test": (addresses.NAME_SERVERS[1], addresses.NAME_SERVER_V6),
}


class Misbehaviour(Enum):
    """A server's misbehaviour. On the web, DRIP and ENDLESS start a page whose title is "drip" or "endless"."""

    HANG = auto()  # says nothing
    DRIP = auto()  # a byte now and then, for ever
    ENDLESS = auto()  # as fast as it can, for ever
    RESET = auto()


@dataclass(frozen=True)
class Reply:
    """A well-formed HTTP reply. With `content_type` None it goes by the path; with "" there is none."""

    body: bytes | str = b""
    status: int = 200
    headers: Headers = ()
    content_type: str | None = None
    chunked: bool = False
    delay: float = 0


@dataclass(frozen=True)
class Raw:
    """Bytes that are sent as they are, after which the connection is closed."""

    data: bytes


Response = bytes | str | Reply | Raw | Misbehaviour  # bytes and text are the body of a 200
Resource = Response | Callable[[WebRequest], Response]


def redirect(location: str, status: int = 302) -> Reply:
    return Reply(status=status, headers=[("Location", location)])


def html(title: str, body: str = "", head: str = "", language: str = "en") -> str:
    """Makes a whole page. The title is text; `body` and `head` are markup."""
    return (
        f'<!doctype html>\n<html lang="{language}"><head><meta charset="utf-8"><title>{escape(title)}</title>{head}'
        f"</head>\n<body>{body or f'<h1>{escape(title)}</h1>'}</body></html>\n"
    )


@dataclass(frozen=True)
class PracticeMail:
    """A mail server. Domains that name the same host share it.

    Hosts that share an address share the first one's behaviour, and each has its own certificate by SNI.
    """

    host: str = ""  # mail.DOMAIN if empty
    addresses: Sequence[str] = ()  # one of its own if empty
    ports: Sequence[int] = (25,)  # of 25, 465 and 587
    banner: bytes | Misbehaviour | None = None  # as sent, with its codes and line ends; Postfix's if None
    teaser: bytes = b""  # lines of the greeting that come at once, as postscreen sends them
    pause: float = 0  # seconds before the banner
    starttls: bool = True
    cert: CertificateKind | None = "valid"  # None: every handshake fails
    replies: Mapping[str, bytes | Misbehaviour] = field(default_factory=dict)  # in place of the usual ones, by verb


@dataclass(frozen=True)
class PracticeDomain:
    """With only a name: a healthy, unsigned domain with no mail, and a page titled "Home" on all four origins."""

    name: str

    # DNS
    addresses: Sequence[str] = (addresses.WEB,)  # of the domain, and of www unless `records` say otherwise
    www: bool = True
    records: Sequence[str] = ()  # zone-file lines, such as '@ TXT "v=spf1 -all"' or "www CNAME shop.test."
    name_servers: Mapping[str, Sequence[str]] = field(default_factory=HOSTING.copy)  # each host's addresses
    delegation: Literal["ok", "absent", "lame", "half_lame", "silent", "mismatch"] = "ok"
    dnssec: Literal["unsigned", "signed", "expiring", "expired", "wrong_ds", "no_ds", "sha1", "forged"] = "unsigned"
    denial: DenialKind = "nsec"
    # What is wrong with a signed zone's reply, by a pattern for "NAME TYPE", such as "www *".
    signing_faults: Mapping[str, SigningFault] = field(default_factory=dict)
    # What the resolver does with a question, by "NAME TYPE", such as "@ MX" or "www A".
    dns_faults: Mapping[str, Literal["timeout", "servfail", "refused", "malformed"]] = field(default_factory=dict)

    # Mail: an MX record each, with preferences 10, 20, ... Other MX records go in `records`.
    mail: Sequence[PracticeMail] = ()

    # Web: for the domain and every host under it. A key is a whole URL, a path with or without its query, or "*".
    pages: Mapping[str, Resource] = field(default_factory=lambda: {"/": html("Home")})
    headers: Headers = (("Server", "nginx"),)  # on every reply but a Raw one
    canonical: str = ""  # an origin such as "https://www.shop.test", to which all others redirect
    cert: CertificateKind | None = "valid"  # None: every handshake fails

    # What the registry knows. The servers ignore it.
    registrar: str = ""
    contact: str = ""
    registered_days_ago: int | None = None
    cancelled_days_ago: int | None = None  # the end of the previous registration, if there was one
    reported_urls: Sequence[str] = ()  # that someone has reported as suspicious
