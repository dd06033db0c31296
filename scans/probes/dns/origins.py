"""The network and country of an address, from the operator's MMDB files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from scans.probes.connector import Outage
from scans.probes.dns.facts import AddressOrigin
from scans.probes.dns.mmdb import UNREADABLE, mmdb_file
from scans.probes.text import clean

# Where each is found in the files of MaxMind and DB-IP, of IPinfo, and of IPLocate and ip-location-db.
_NUMBER = ("autonomous_system_number", "traits.autonomous_system_number", "asn")
_NAME = ("autonomous_system_organization", "traits.autonomous_system_organization", "as_name", "org", "name")
_COUNTRY = ("country.iso_code", "country_code", "country", "registered_country.iso_code")


def _values(records: list[Any], paths: Sequence[str]) -> list[str]:
    values = []
    for path in paths:
        for value in records:
            for key in path.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if value and isinstance(value, str | int):
                values.append(str(value))
    return values


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        raise Outage(f"The MMDB file {path} cannot be read ({error}). Replace it, or stop naming it.") from error


class Origins:
    def __init__(self, paths: Sequence[str]) -> None:
        self._readers = {}
        for path in paths:
            with _reading(path):
                reader = mmdb_file(path).current()
                self._readers[path] = reader, reader.metadata().ip_version
        self.of = cache(self._look_up)

    def _look_up(self, address: str) -> AddressOrigin | None:
        records = []
        for path, (reader, ip_version) in self._readers.items():
            with _reading(path):
                if (ip_version == 6 or ":" not in address) and (record := reader.get(address)):
                    records.append(record)
        if not records:
            return None
        numbers = (value.removeprefix("AS") for value in _values(records, _NUMBER))
        asn = next((int(number) for number in numbers if number.isdecimal()), None)
        names = _values(records, _NAME) if asn else []
        country = next((value.upper() for value in _values(records, _COUNTRY) if len(value) == 2), "")
        return AddressOrigin(asn, clean(names[0], 200) if names else "", country) if asn or country else None
