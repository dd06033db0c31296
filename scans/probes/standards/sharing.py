"""Keeps the outcomes of tests on servers that many domains share."""

from collections.abc import Collection
from contextlib import suppress
from typing import TypeVar

import msgspec

from scans.probes.contract import Shared, SharedEntry

T = TypeVar("T")


class SharedTests:
    """Reads the store before the event loop runs and writes it afterwards, since the loop may not use the database."""

    def __init__(self, shared: Shared, addresses: Collection[str]) -> None:
        self._shared = shared
        self._values = shared.recall(addresses) if addresses else {}
        self._unsaved: dict[str, SharedEntry] = {}

    def find(self, test: str, address: str, kind: type[T]) -> T | None:
        with suppress(KeyError, msgspec.DecodeError):  # not measured yet, or by another version
            return msgspec.json.decode(self._values[f"{test} {address}"], type=kind)
        return None

    def add(self, test: str, address: str, outcome: object) -> None:
        key = f"{test} {address}"
        self._values[key] = msgspec.json.encode(outcome)
        self._unsaved[key] = SharedEntry(address, key, self._values[key])

    def save(self) -> None:
        if self._unsaved:
            self._shared.remember(list(self._unsaved.values()))
