"""Names each connection that a scan may make, and its shared result."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec

from scans.probes.connector import ConnectorRefusal
from scans.probes.contract import Failed, Shared, SharedEntry
from scans.probes.smtp.dialogue import Measurement

Result = Measurement | ConnectorRefusal | Failed

_MAX_BUCKET = 300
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
        """Names the claim on the gate. One conversation at a time goes to an address and port, across all workers."""
        return f"smtp:{self.address}:{self.port}"

    @property
    def key(self) -> str:
        return f"{self.lock} {self.name}" if self.name else self.lock

    @property
    def bucket(self) -> str:
        """Names where its result is stored. A bucket is read whole, and an address may have thousands of names."""
        return self.name[-_MAX_BUCKET:] or self.address

    @property
    def rest_key(self) -> str:
        """Names the entry for a further connection that went wrong. While it is fresh, no more names are asked for."""
        return f"{self.lock}:rest"


def entries_for(dial: Dial, result: Measurement | Crash) -> list[SharedEntry]:
    """Gives what to put in the shared store."""
    entries = [SharedEntry(dial.bucket, dial.key, msgspec.msgpack.encode(result))]
    if dial.name and isinstance(result, Measurement) and not result.reached_starttls:
        rest = replace(result, host="", temporary=True)
        entries.append(SharedEntry(dial.address, dial.rest_key, msgspec.msgpack.encode(rest)))
    return entries


def recall(shared: Shared, dials: Collection[Dial]) -> dict[Dial, Result]:
    """Gives the fresh results that any worker has shared."""
    buckets = {bucket for dial in dials for bucket in (dial.bucket, dial.address)}
    stored = shared.recall(buckets) if buckets else {}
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
