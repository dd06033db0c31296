"""The one way out: every packet of a scan goes to a place that this module has vetted."""

import errno
import socket
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from scans.probes.ipv6_log import Ipv6Peer, log_for
from scans.probes.policy import PORTS, AddressPolicy
from scans.probes.stream import Stream

Endpoint = tuple[str, int]
RefusalKind = Literal["forbidden_address", "forbidden_port", "opted_out", "no_route"]

_NO_ROUTE = (errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.EACCES)
_OUR_FAULT = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM, errno.EADDRNOTAVAIL)
_CLOSED_PORT = ("127.0.0.1", 9)


class Outage(Exception):
    """Our side failed: the resolver, the uplink or this machine. The batch waits, and no domain is blamed."""


@dataclass(frozen=True, slots=True)
class ConnectorRefusal:
    """A place that a domain led to, and that we did not scan. `no_route` means that our IPv6 is missing or down."""

    kind: RefusalKind
    host: str
    address: str
    port: int


class Refused(Exception):
    def __init__(self, refusal: ConnectorRefusal) -> None:
        super().__init__(refusal)
        self.refusal = refusal


class OptOuts(Protocol):
    def covers(self, protocol: str, host: str, address: str) -> bool:
        """Has someone asked us not to contact this host or address (either may be empty) with this scan type?"""


class NoOptOuts:
    def covers(self, protocol: str, host: str, address: str) -> bool:
        return False


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


class Connector:
    """Vets each place and connects to it.

    `address_map` serves the demo and the tests: with one, all traffic goes to loopback ports, after vetting.
    """

    def __init__(
        self,
        policy: AddressPolicy,
        opt_outs: OptOuts | None = None,
        timeout: float = 20,
        address_map: Mapping[Endpoint, Endpoint] | None = None,
        ipv6: bool = True,
    ) -> None:
        self.policy = policy
        self.opt_outs = opt_outs or NoOptOuts()
        self.timeout = timeout  # the total deadline of one exchange
        self.address_map = address_map
        self.ipv6 = ipv6  # False: never try it. True: the routing table decides, per address
        self.ipv6_log = log_for(policy)

    def refusal(self, protocol: str, host: str, address: str, port: int) -> ConnectorRefusal | None:
        """Says why nothing may be sent there, if so. With an empty address, judges only the host and port."""
        kind: RefusalKind
        if address and not self.policy.permits(address):
            kind = "forbidden_address"
        elif port not in PORTS:
            kind = "forbidden_port"
        elif self.opt_outs.covers(protocol, host, address):
            kind = "opted_out"
        elif ":" in address and not self._routes_to(self.locate(address, port)):
            kind = "no_route"
        else:
            return None
        return ConnectorRefusal(kind, host, address, port)

    def vet(self, protocol: str, host: str, address: str, port: int) -> Endpoint:
        """Checks a place, and gives the socket address to send to. Raises Refused."""
        if refusal := self.refusal(protocol, host, address, port):
            raise Refused(refusal)
        return self.locate(address, port)

    def locate(self, address: str, port: int) -> Endpoint:
        """Gives the socket address without vetting, which is only for the operator's own resolver."""
        if self.address_map is None:
            return address, port
        return self.address_map.get((address, port), _CLOSED_PORT)

    def open(self, protocol: str, host: str, address: str, port: int, max_bytes: int) -> Stream:
        """Opens a TCP connection with a total deadline and a byte cap. Raises Refused, OSError or Outage."""
        endpoint = self.vet(protocol, host, address, port)
        if ":" not in address:
            return self.dial(endpoint, max_bytes)
        try:
            stream = self.dial(endpoint, max_bytes)
        except (OSError, Outage) as error:
            self.ipv6_log.note_failure()
            if not self._routes_to(endpoint):  # our route or address has gone since the vetting
                raise Refused(ConnectorRefusal("no_route", host, address, port)) from error
            raise
        self.ipv6_log.note_answer(Ipv6Peer(protocol, host, address, port))
        return stream

    def dial(self, endpoint: Endpoint, max_bytes: int) -> Stream:
        """Connects to an endpoint that `vet` or `locate` gave."""
        deadline = time.monotonic() + self.timeout
        sock = None
        try:
            sock = socket.socket(family_of(endpoint[0]))
            stream = Stream(sock, deadline, max_bytes)
            stream.connect(endpoint, self.timeout * 0.4)
        except OSError as error:
            if sock:
                sock.close()
            if error.errno in _OUR_FAULT:
                raise Outage(f"this machine cannot open a connection: {error.strerror}") from error
            raise
        return stream

    def has_ipv6(self) -> bool:
        """Is there a route to the IPv6 internet, or to an IPv6 network that may be scanned?"""
        places = ["2001:db8::1", *(str(network[-1]) for network in self.policy.allowed if network.version == 6)]
        return any(self._routes_to(self.locate(address, 53)) for address in places)

    def _routes_to(self, endpoint: Endpoint) -> bool:
        if not self.ipv6:
            return False
        try:
            with socket.socket(family_of(endpoint[0]), socket.SOCK_DGRAM) as sock:
                sock.connect(endpoint)  # consults the routing table, and sends nothing
        except OSError as error:
            return error.errno not in _NO_ROUTE
        return True
