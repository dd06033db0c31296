"""What this process has lately seen of its own IPv6 connectivity."""

import math
import threading
import time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from scans.probes.policy import AddressPolicy

_PEERS_KEPT = 32
_CONTROL_PORTS = (53, 80, 443)  # a mail server would hold a connection without a dialogue against us


class Ipv6Peer(NamedTuple):
    """A server that answered, as the connector vets it."""

    protocol: str
    host: str
    address: str
    port: int


class Ipv6Log:
    """Records successes and failures over IPv6, from any thread. Its times are those of time.monotonic()."""

    def __init__(self) -> None:
        self.answered_at = -math.inf
        self.failed_at = -math.inf  # of a connection
        self.found_down_at = -math.inf
        self.answered_on: dict[int, float] = {}  # by port, in Unix time, since stored results are compared with it
        self._peers: dict[str, Ipv6Peer] = {}  # by address, oldest first
        self._lock = threading.Lock()

    def note_answer(self, peer: Ipv6Peer) -> None:
        with self._lock:
            self.answered_at = time.monotonic()
            self.answered_on[peer.port] = time.time()
            if peer.port in _CONTROL_PORTS:
                self._peers.pop(peer.address, None)
                self._peers[peer.address] = peer
            if len(self._peers) > _PEERS_KEPT:
                del self._peers[next(iter(self._peers))]

    def note_failure(self) -> None:
        self.failed_at = time.monotonic()

    def recent_peers(self) -> list[Ipv6Peer]:
        """Lists the servers that can be asked again to show that IPv6 still works, newest first."""
        with self._lock:
            return list(reversed(self._peers.values()))


_logs: WeakKeyDictionary[AddressPolicy, Ipv6Log] = WeakKeyDictionary()


def log_for(policy: AddressPolicy) -> Ipv6Log:
    """Gives the log of all connectors with this policy. A connector lasts for only one batch."""
    return _logs.setdefault(policy, Ipv6Log())
