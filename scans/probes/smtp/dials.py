"""Names each connection that a scan may make, and its shared result."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec

from scans.probes.connector import Refusal
from scans.probes.contract import Failed, Shared
from scans.probes.smtp.dialogue import Measurement

Result = Measurement | Refusal | Failed

_MAX_SHELF = 300
_CRASH_LIFE = 120  # seconds


@dataclass(frozen=True, slots=True)
class Crash:
    """A fault in our code, in a conversation that no worker was waiting for."""

    reason: str
    at: float


_measurements = msgspec.msgpack.Decoder(Measurement)
_crashes = msgspec.msgpack.Decoder(Crash)


class Dial(NamedTuple):
    """A connection. With a `name`, it is a further one, for the certificate that the server shows to that name."""

    address: str
    port: int
    name: str = ""

    @property
    def lock(self) -> str:
        """The claim on the gate. One conversation at a time goes to an address and port, across all workers."""
        return f"smtp:{self.address}:{self.port}"

    @property
    def key(self) -> str:
        return f"{self.lock} {self.name}" if self.name else self.lock

    @property
    def shelf(self) -> str:
        """What it is filed under. A recall gives a whole shelf, and an address may have thousands of names."""
        return self.name[-_MAX_SHELF:] or self.address

    @property
    def rest_key(self) -> str:
        """Holds a further connection that went wrong. While it is fresh, the server is asked for no more names."""
        return f"{self.lock}:rest"


def entries_for(dial: Dial, result: Measurement | Crash) -> list[tuple[str, str, bytes]]:
    """Gives what to put in the shared store."""
    entries = [(dial.shelf, dial.key, msgspec.msgpack.encode(result))]
    if dial.name and isinstance(result, Measurement) and not result.reached_starttls:
        rest = replace(result, host="", temporary=True)
        entries.append((dial.address, dial.rest_key, msgspec.msgpack.encode(rest)))
    return entries


def recall(shared: Shared, dials: Collection[Dial]) -> dict[Dial, Result]:
    """Gives the fresh results that any worker has shared."""
    shelves = {shelf for dial in dials for shelf in (dial.shelf, dial.address)}
    stored = shared.recall(shelves) if shelves else {}
    found: dict[Dial, Result] = {}
    for dial in dials:
        for key in (dial.key, dial.rest_key) if dial.name else (dial.key,):
            if key in stored and (result := _decode(stored[key])):
                found.setdefault(dial, result)
    return found


def _decode(value: bytes) -> Measurement | Failed | None:
    with suppress(msgspec.DecodeError):
        measurement = _measurements.decode(value)
        return None if measurement.stale else measurement
    with suppress(msgspec.DecodeError):
        crash = _crashes.decode(value)
        return Failed(crash.reason) if time.time() - crash.at < _CRASH_LIFE else None
    return None  # written by another version
