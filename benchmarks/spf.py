"""Checks SPF's lookups and classifier against the RFC 7208 test suite of openspf.org.

The suite gives a result for one message, and we judge a domain, so each case counts as valid, invalid or absent.
Its zone data stands in for the resolver. Exits with 1 if fewer cases than the target are right.
"""

import argparse
import sys
from asyncio import Future
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import dns.name
import dns.rdata
import dns.rdatatype
import yaml

from classification.classifiers.mail_spf import classify
from classification.inputs import Subject
from classification.results import CouldNotTell
from scans.probes.dns import wire
from scans.probes.dns.answers import LookupResult, RRset
from scans.probes.dns.client import Client
from scans.probes.dns.facts import Answer, DnsFacts
from scans.probes.dns.loop import Loop
from scans.probes.dns.rdata import to_text
from scans.probes.dns.spf_lookups import follow_spf

TARGET = 190
_EXPECTED = {"permerror": "invalid", "none": "absent"}
_MAX_ALIASES = 8


def _record_data(kind: str, value: Any) -> bytes:
    if kind == "TXT":
        strings = [each.encode("latin-1") for each in ([value] if isinstance(value, str) else value)]
        return b"".join(bytes([len(each)]) + each for each in strings)
    if kind == "MX":
        return int(value[0]).to_bytes(2) + dns.name.from_text(value[1]).to_digestable()
    return dns.rdata.from_text("IN", kind, value).to_digestable()


class SuiteClient:
    """Answers lookups from one section's zone data."""

    patience = 10.0

    def __init__(self, loop: Loop, zone: dict[str, list[Any]]) -> None:
        self._loop = loop
        self._zone = {name.lower().removesuffix("."): entries for name, entries in zone.items()}

    def lookup(self, name: str, rdtype: int, domain: str) -> Future[LookupResult]:
        return self._loop.spawn(self._find(name, rdtype))

    def _values(self, name: str, kind: str) -> list[Any]:
        return [entry[kind] for entry in self._zone.get(name, ()) if isinstance(entry, dict) and kind in entry]

    async def _find(self, name: str, rdtype: int) -> LookupResult:
        for _ in range(_MAX_ALIASES):
            for alias in self._values(name, "CNAME"):
                name = alias.lower().removesuffix(".")
        if name not in self._zone:
            return LookupResult(Answer("nxdomain"))
        kind = dns.rdatatype.RdataType(rdtype).name
        values = self._values(name, kind)
        if kind == "TXT":  # the suite has drivers copy its SPF records where it gives no TXT
            values = [value for value in values or self._values(name, "SPF") if value != "NONE"]
        if not values:
            return LookupResult(Answer("timeout" if "TIMEOUT" in self._zone[name] else "nodata"))
        data = sorted({_record_data(kind, value) for value in values})
        return LookupResult(
            Answer("ok", tuple(to_text(rdtype, each) for each in data)), (RRset(b"", rdtype, tuple(data), ()),)
        )


async def _facts(client: SuiteClient, domain: str) -> DnsFacts:
    txt = (await client.lookup(domain, wire.TXT, domain)).answer
    lookups = await follow_spf(cast(Client, client), domain, txt)
    return DnsFacts("ok", {"TXT": txt}, spf_includes=lookups.includes, spf_targets=lookups.targets)


def verdict(zone: dict[str, list[Any]], domain: str) -> str:
    with closing(Loop()) as loop:
        scan = loop.spawn(_facts(SuiteClient(loop, zone), domain))
        loop.run(scan, lambda: True)
    try:
        strength = classify(scan.result(), Subject(domain, datetime.now(UTC))).strength
    except CouldNotTell:
        strength = None
    if strength is None:
        return "could not tell"
    return strength if strength in ("invalid", "absent") else "valid"


def outcomes(suite: Path) -> Iterator[bool]:
    """Yields whether each case is right. Prints those that are not."""
    for section in yaml.safe_load_all(suite.read_bytes()):
        for name, case in section["tests"].items():
            results = [case["result"]] if isinstance(case["result"], str) else case["result"]
            if "temperror" in results:
                continue
            expected = {_EXPECTED.get(result, "valid") for result in results}
            domain = (case["mailfrom"].rpartition("@")[2] or case["helo"]).lower()
            found = verdict(section["zonedata"], domain)
            if found not in expected:
                print(f"{name}: {found}, but should be {' or '.join(sorted(expected))}")
            yield found in expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds rfc7208-tests.yml")
    right = list(outcomes(parser.parse_args().folder / "rfc7208-tests.yml"))
    print(f"{sum(right)} of {len(right)} cases right (target: {TARGET})")
    return 0 if sum(right) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
