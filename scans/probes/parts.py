"""Holds the bulk of an unfinished scan, so that a round writes only what is new and reads only what it uses."""

import gzip
from collections.abc import Callable, Mapping

NOTES = "notes"  # the part that every round needs, which is therefore read for all of a batch at once


class Parts:
    """One scan's parts, as one call of a probe sees them. Each has a name, and one or more numbered pieces.

    What is written here is saved together with the outcome's state. Parts outlast a state that was dropped, so it is
    the state that says which of them count. Use them only on the thread that called the probe.
    """

    def __init__(self, stage: str = "", read_saved: Callable[[str], Mapping[int, bytes]] = lambda key: {}) -> None:
        self.unsaved: dict[str, dict[int, bytes]] = {}  # by key and number
        self._stage = stage
        self._read_saved = read_saved
        self._digests: set[str] = set()  # of the bodies that are known to be here

    def read(self, name: str) -> dict[int, bytes]:
        return self._read(key_of(self._stage, name))

    def write(self, name: str, data: bytes, number: int = 0) -> None:
        self.unsaved.setdefault(key_of(self._stage, name), {})[number] = data

    def body(self, digest: str) -> bytes | None:
        """Gives the body with this SHA-256, whichever stage kept it."""
        if not (pieces := self._read(digest)):
            return None
        self._digests.add(digest)
        return unpack(pieces[0])

    def keep_body(self, digest: str, body: bytes) -> None:
        if digest not in self._digests:
            self._digests.add(digest)
            self.unsaved[digest] = {0: gzip.compress(body, 1, mtime=0)}

    def _read(self, key: str) -> dict[int, bytes]:
        return {**self._read_saved(key), **self.unsaved.get(key, {})}


def key_of(stage: str, name: str) -> str:
    return f"{stage} {name}"


def unpack(packed_body: bytes) -> bytes:
    return gzip.decompress(packed_body)
