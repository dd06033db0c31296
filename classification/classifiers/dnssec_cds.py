from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass

from classification.dns_evidence import listing, own_values, require_resolving
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from scans.probes.dns import wire
from scans.probes.dns.facts import DnsFacts
from scans.probes.dns.keys import matches_ds

NOT_FOLLOWED = FindingKind(
    "dnssec.cds_not_followed",
    "info",
    "The parent has not followed the CDS record",
    "The registry can act on it (RFC 7344, RFC 8078). Otherwise, ask the registrar to change the DS records.",
)
UNUSABLE = FindingKind(
    "dnssec.cds_unusable",
    "warning",
    "CDS record must not be followed",
    "Publish a validly signed CDS record for a key of the zone, or remove it.",
)
_DELETE = "0 0 0 00"  # RFC 8078
_DIGEST_TYPES = (1, 2, 4)  # SHA-1, SHA-256 and SHA-384


@dataclass(frozen=True)
class Cds:
    state: str | None = label("dns.cds", "CDS")
    findings: tuple[Finding, ...] = ()


def _keys_named(records: Iterable[str]) -> set[tuple[str, ...]]:
    """Gives each key's tag and algorithm. Digests are not compared, since a parent may choose its own type."""
    return {tuple(record.split()[:2]) for record in records}


def _to_wire(record: str, is_key: bool) -> bytes:
    first, second, third, rest = record.split()
    return (
        int(first).to_bytes(2) + bytes([int(second), int(third)]) + (b64decode(rest) if is_key else bytes.fromhex(rest))
    )


def _names_a_key(dns: DnsFacts, zone: str, cds: Iterable[str]) -> bool:
    keys = [_to_wire(record, is_key=True) for record in own_values(dns, "DNSKEY")]
    digests = [digest for record in cds if (digest := _to_wire(record, is_key=False))[3] in _DIGEST_TYPES]
    return any(matches_ds(key, wire.encode_name(zone), digest) for key in keys for digest in digests)


def _why_unusable(dns: DnsFacts, zone: str, cds: tuple[str, ...]) -> str:
    if dns.dnssec.status == "unknown":
        raise CouldNotTell("the signatures could not be checked")
    if dns.dnssec.status == "bogus" or not dns.records["CDS"].signatures:
        return "The CDS record is not validly signed."
    if _DELETE in cds:
        return "The CDS records ask both for a key and for removal." if len(cds) > 1 else ""
    return (
        "" if _names_a_key(dns, zone, cds) else "The CDS record matches no key, so following it would break the zone."
    )


@classifier("dnssec_cds", version=1, findings=[NOT_FOLLOWED, UNUSABLE])
def classify(dns: DnsFacts, subject: Subject) -> Cds:
    """Has the parent `followed` the zone's CDS records, or do they ask for a `first_ds`, a `rollover` or to `delete`?

    They are `unusable` if a parent must not act on them, and `absent` if there are none.
    """
    require_resolving(dns)
    if not (cds := own_values(dns, "CDS")):
        return Cds("absent")
    in_parent = _keys_named(own_values(dns, "DS"))
    wanted = set() if cds == (_DELETE,) else _keys_named(cds)
    if wanted == in_parent:
        return Cds("followed")
    if reason := _why_unusable(dns, subject.name, cds):
        return Cds("unusable", (UNUSABLE(reason),))
    if not wanted:
        return Cds("delete", (NOT_FOLLOWED("The zone asks for its DS records to be removed."),))
    held = listing(key[0] for key in in_parent) or "none"
    finding = NOT_FOLLOWED(
        f"The zone asks for DS records for key {listing(key[0] for key in wanted)}; the parent has {held}."
    )
    return Cds("rollover" if in_parent else "first_ds", (finding,))
