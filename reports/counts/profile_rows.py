"""Decodes only the counted part of each profile, into tuples. Whatever is unusual about one is left to ZoneReader."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from reports.counts.zone_reader import CountedDomain, StoredDomain, ZoneReader

NOT_COUNTABLE = object()  # stands for a list or an object, where a label should have a single value
_Scalar = str | bool | int | float | None
_NO_NOTE = msgspec.Raw(b"null")
_codes = msgspec.json.Decoder(list[str])
_note = msgspec.json.Decoder(tuple[str, str] | None)


class QuickStamp(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """profiles.Stamp, in a form that is quicker to decode."""

    version: int
    at: int


_NO_RESULT = QuickStamp(0, 0)


class ProfileRow(NamedTuple):
    domain: StoredDomain
    labels: tuple[Any, ...]  # None where it has none
    stamps: tuple[QuickStamp, ...]  # of each classifier; dated 0 where it has no result
    notes: tuple[msgspec.Raw, ...]  # of each classifier; few are needed, so they stay JSON until `decode_note`
    codes: list[str]


def decode_note(note: bytes) -> tuple[str, str] | None:
    decoded: tuple[str, str] | None = _note.decode(note)
    return decoded


def _record(types: dict[str, Any], default: Any) -> type[msgspec.Struct]:
    """Makes a type that takes these keys from a JSON object, in this order, and passes over all others."""
    keys = {f"field{number}": key for number, key in enumerate(types)}
    fields = [(field, types[key], default) for field, key in keys.items()]
    return msgspec.defstruct("Record", fields, rename=keys, gc=False)


class RowDecoder:
    def __init__(self, reader: ZoneReader, scalars: list[str], others: list[str], classifiers: list[str]) -> None:
        """A row's labels are the `scalars` and then the `others`, which may be of any type."""
        self.reader = reader
        self.scalars = scalars
        self.others = others
        self.classifiers = classifiers
        labels = _record(dict.fromkeys(scalars, _Scalar) | dict.fromkeys(others, Any), None)
        results = _record(dict.fromkeys(classifiers, QuickStamp), _NO_RESULT)
        notes = _record(dict.fromkeys(classifiers, msgspec.Raw), _NO_NOTE)
        sources = msgspec.defstruct("Sources", [("results", results), ("notes", notes)], gc=False)
        self._labels = msgspec.json.Decoder(labels)
        self._sources: msgspec.json.Decoder[Any] = msgspec.json.Decoder(sources)
        self._no_results = results()

    def rows(self, domains: Sequence[StoredDomain]) -> Iterator[ProfileRow]:
        """Gives a row for each domain, in any order."""
        unusual = []
        for domain in domains:
            if row := self._plain_row(domain):
                yield row
            else:
                unusual.append(domain)
        yield from map(self._row, unusual, self.reader.decode(unusual))

    def _plain_row(self, domain: StoredDomain) -> ProfileRow | None:
        """Decodes a profile that counts just as it is stored. Gives None for any other."""
        if domain.outdated or domain.has_expired_results:
            return None
        try:
            labels = self._labels.decode(domain.labels)
            sources = self._sources.decode(domain.sources)
        except msgspec.ValidationError:
            return None
        if sources.results == self._no_results:  # its notes may have expired
            return None
        codes = _codes.decode(domain.codes)
        return ProfileRow(domain, astuple(labels), astuple(sources.results), astuple(sources.notes), codes)

    def _row(self, domain: StoredDomain, entry: CountedDomain) -> ProfileRow:
        values = map(entry.labels.get, self.scalars)
        labels = [NOT_COUNTABLE if type(value) in (list, dict) else value for value in values]
        labels += map(entry.labels.get, self.others)
        stamps = [QuickStamp(*stamp) if stamp else _NO_RESULT for stamp in map(entry.results.get, self.classifiers)]
        notes = [
            msgspec.Raw(msgspec.json.encode(tuple(note))) if note else _NO_NOTE
            for note in map(entry.notes.get, self.classifiers)
        ]
        return ProfileRow(domain, tuple(labels), tuple(stamps), tuple(notes), entry.codes)
