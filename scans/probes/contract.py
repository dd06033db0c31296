"""What a probe is given and what it gives back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from frontier.turns import Turn as Turn
from frontier.turns import Visit as Visit
from scans.probes.connector import Connector, Endpoint
from scans.probes.parts import Parts
from scans.probes.tls import Trust


class Gate(Protocol):
    """Politeness across all workers. Each call is one write, so make it for many sites at once."""

    def claim(self, sites: Collection[str], delay: float, hold: float) -> dict[str, Turn]:
        """Takes the sites that are free and rested, for at most `hold` seconds. `delay` is the default rest."""

    def release(self, visits: Mapping[str, Visit]) -> None: ...

    def reserve(self, requests: Mapping[str, int]) -> dict[str, list[float]]:
        """Books that many turns at each address, and gives their time.monotonic(). `AddressPacer` builds on it."""

    def backlog(self, addresses: Collection[str]) -> dict[str, float]:
        """Gives, for each address that has turns booked, the seconds until the last of them is over."""

    def report_throttling(self, address: str, sites: Collection[str], retry_after: float) -> None:
        """Notes that these sites asked us to slow down. Once several have, their address gets a lower rate."""


class SharedEntry(NamedTuple):
    host: str  # or address; `Shared.recall` gives all entries of one
    key: str
    value: bytes


class Shared(Protocol):
    """Measurements of things that many domains have in common, made once per cycle. Keys are per scan type."""

    def recall(self, hosts: Collection[str]) -> dict[str, bytes]:
        """Gives everything known about these hosts or addresses, by key."""

    def remember(self, entries: Collection[tuple[str, str, bytes]]) -> None:
        """Stores entries, each a `SharedEntry` or a tuple of its fields."""


@dataclass(frozen=True)
class ProbeContext:
    """What a probe works with. Use `gate`, `shared` and `checkpoint` only on the thread that called the probe."""

    connector: Connector
    resolvers: Sequence[Endpoint]
    gate: Gate
    shared: Shared
    trust: Trust
    user_agent: str
    helo_name: str
    delay: float = 20
    max_assets: int = 30
    time_budget: float = 3600
    mmdb_files: Sequence[str] = ()
    # Call it about once a second during long work. It renews the lease, and returns False when the probe should
    # start nothing new: it then returns Waiting for whatever is unfinished.
    checkpoint: Callable[[], bool] = lambda: True
    vrp_files: Sequence[str] = ()
    route_files: Sequence[str] = ()
    held_back: frozenset[str] = frozenset()  # scan types that are paused or blocked, for a probe that uses their ports


@dataclass(frozen=True, slots=True)
class Target:
    domain: str
    types: frozenset[str]  # the scan types that were asked for
    facts: Mapping[str, Any] = field(default_factory=dict)  # of this scan's earlier stages, by scan type
    state: bytes | None = None  # from this probe's last Waiting
    urls: tuple[str, ...] = ()  # reported pages, to be fetched as well
    urgent: bool = False  # someone is waiting to see those pages, or else the main page
    # Only for a follow-up stage: the main and reported pages, and what this scan has stored, by URL.
    pages: Sequence["Document"] = ()
    stored: Mapping[str, "Document"] = field(default_factory=dict)
    parts: Parts = field(default_factory=Parts, compare=False)  # for what is too bulky to carry in each round's state


@dataclass(frozen=True, slots=True)
class Document:
    """A fetched page or asset, with its body decompressed."""

    url: str
    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes
    address: str = ""
    fetched_at: float = 0
    truncated: bool = False

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")


@dataclass(frozen=True, slots=True)
class Done:
    facts: Mapping[str, Any]  # by scan type
    certificates: Mapping[str, bytes] = field(default_factory=dict)  # DER by SHA-256
    documents: Sequence[Document] = ()  # to store as content
    pages: Sequence[Document] = ()  # to hold for the classifiers until the verdict


@dataclass(frozen=True, slots=True)
class Waiting:
    """An unfinished scan. Call the probe again with this state, in `seconds` or later."""

    seconds: float
    state: bytes | None = None
    certificates: Mapping[str, bytes] = field(default_factory=dict)
    documents: Sequence[Document] = ()


@dataclass(frozen=True, slots=True)
class Interim:
    """A part of the result, to store and judge now. Then call the probe again with this state, for the rest."""

    result: Done
    state: bytes


@dataclass(frozen=True, slots=True)
class Failed:
    """The probe itself broke on this domain. A broken domain is not this: it is Done, with facts that say so."""

    reason: str


Outcome = Done | Interim | Waiting | Failed
# One outcome per target, in order. Raises Outage when the failure is ours.
Probe = Callable[[ProbeContext, Sequence[Target]], Sequence[Outcome]]


def failure(error: Exception) -> Failed:
    # Only the type: an exception's text may quote a page, which has a shorter life than this record.
    return Failed(f"zonewatch failed with {type(error).__name__}")
