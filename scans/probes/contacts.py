"""How servers have received us, and whether their failures show a block on our side."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

from scans.probes.connector import Refused
from scans.probes.contract import ProbeContext
from scans.probes.names import site_of
from scans.probes.pacing import AddressPacer, Booking

Reception = Literal[
    "answered",
    "unfit",  # it answered, but too late or too unevenly to serve as a control
    "interrupted",  # it answered, and then the connection broke
    "refused",  # it took the connection, and then turned us away, hung up or said nothing
    "unconnected",
    "filtered",  # unconnected, with a sign that the port is closed on our side
    "unasked",  # a control that was busy, and is taken to answer still
]

SAMPLE_SIZE = 20

_FAILURES = ("refused", "unconnected", "filtered")
_BLOCKED_SHARE = 0.3  # of a sample of controls; on a real zone a few percent fail
_MANY = 5  # controls
_UNRELATED = 3  # operators
# Where no server is known to have answered before, it takes this many domains.
_MANY_UNCONNECTED, _MANY_FAILING = 6, 10
_LONGEST_PAUSE = 2  # seconds that a check waits for its turn at an address


class Blocked(Exception):
    """This host is shut out of one scan type. The text says how that showed, and names no domain."""


@dataclass(frozen=True, slots=True)
class Server:
    address: str
    port: int
    host: str

    @property
    def network(self) -> str:
        return str(ipaddress.ip_network((self.address, 48 if ":" in self.address else 24), strict=False))


@dataclass(frozen=True, slots=True)
class Contact:
    """One attempt to reach a server. `at` is the start of one that was answered, and the end of any other."""

    server: Server
    reception: Reception
    at: float
    domain: str = ""  # the one that led there

    @property
    def failed(self) -> bool:
        return self.reception in _FAILURES

    @property
    def troubled(self) -> bool:
        return self.failed or self.reception == "interrupted"

    @property
    def connected(self) -> bool:
        return self.reception not in ("unconnected", "filtered")

    @property
    def shows_a_way_out(self) -> bool:
        """Says whether we were answered over IPv4. A firewall or a block list often leaves IPv6 alone."""
        return self.reception in ("answered", "unfit") and ":" not in self.server.address


def spread(servers: Iterable[Server]) -> list[Server]:
    """Orders servers so that their networks take turns, and no one provider fills a sample."""
    by_network = defaultdict(list)
    for server in servers:
        by_network[server.network].append(server)
    return [server for server in chain.from_iterable(zip_longest(*by_network.values())) if server]


def _operators(contacts: Iterable[Contact]) -> set[tuple[str, str]]:
    """Groups servers by network and domain, since those that share both may well fail together."""
    return {(each.server.network, site_of(each.server.host)) for each in contacts}


def _is_widespread(contacts: Collection[Contact], least: int) -> bool:
    """Do many unrelated servers fail? Each network has one vote."""
    failed = [each for each in contacts if each.failed]
    if len(failed) < least or len(_operators(failed)) < min(_UNRELATED, len(_operators(contacts))):
        return False
    sizes = Counter(each.server.network for each in contacts)
    votes = sum(1 / sizes[each.server.network] for each in failed)
    return votes / len(sizes) >= _BLOCKED_SHARE


def diagnose(controls: Sequence[Contact], others: Sequence[Contact]) -> str:
    """Says what shows a block on our side. Empty if the failures are the servers' own.

    `controls` are a sample of the servers that answered lately. `others` were expected to answer, on no such evidence.
    """
    failed_controls = [each for each in controls if each.failed]
    failed = [each for each in (*controls, *others) if each.failed]
    nothing_answers = len(failed) == len(controls) + len(others)
    if _is_widespread(controls, _MANY) or (nothing_answers and len(_operators(failed_controls)) >= _UNRELATED):
        return f"{len(failed_controls)} of {len(controls)} servers that answered lately now fail"
    if not nothing_answers:
        # Dead servers are common, but those that take a connection only to turn us away are not.
        connected = [each for each in others if each.connected]
        refusing = sum(each.failed for each in connected)
        if len(controls) < _MANY and 2 * refusing > len(connected) and _is_widespread(connected, _MANY_FAILING):
            return f"{refusing} of {len(connected)} servers turn us away"
        return ""
    receptions = {each.reception for each in failed}
    if "filtered" in receptions and "refused" not in receptions:
        return "no server can be reached, and the port seems to be closed on our side"
    domains = {each.domain or each.server.host for each in failed}
    if len(domains) >= (_MANY_FAILING if "refused" in receptions else _MANY_UNCONNECTED):
        return f"none of {len(failed)} servers answers"
    return ""


def contact_each(
    context: ProbeContext, servers: Sequence[Server], reach: Callable[[Server], Contact | None]
) -> list[Contact]:
    """Calls `reach` for all servers at once. Leaves out those that opted out, or whose address is busy."""
    if not servers:
        return []
    bookings = AddressPacer(context.gate).book([server.address for server in servers])

    def in_turn(server: Server, booking: Booking) -> Contact | None:
        if booking.seconds_left > _LONGEST_PAUSE:
            return None
        booking.wait()
        try:
            return reach(server)
        except Refused:
            return None

    with ThreadPoolExecutor(len(servers), "control") as pool:
        futures = [pool.submit(in_turn, server, booking) for server, booking in zip(servers, bookings, strict=True)]
        while wait(futures, 1).not_done:
            context.checkpoint()
    return [contact for future in futures if (contact := future.result())]
