"""Turns a resolver's reply into the Answer that is stored, and the signed records behind it."""

from typing import Literal, NamedTuple

from scans.probes.dns import wire
from scans.probes.dns.facts import Answer, Status
from scans.probes.dns.rdata import Signature, to_text

MAX_ALIASES = 16
_MAX_SIGNATURES = 8  # on one set of records
_MAX_PROOFS = 8  # sets of records in one authority section
_IN_A_DENIAL = (wire.SOA, wire.NSEC, wire.NSEC3)

# What the resolver made of an answer. It validated it (AD); it gave it without that; it gave it only with checking
# disabled; or it was not asked to check.
Verdict = Literal["authentic", "accepted", "rejected", "unchecked"]


class RRset(NamedTuple):
    owner: bytes
    type: int
    data: tuple[bytes, ...]  # in canonical order
    signatures: tuple[Signature, ...]
    ttl: int = 0


class LookupResult(NamedTuple):
    answer: Answer
    chain: tuple[RRset, ...] = ()  # each alias on the way, and then the records that were asked for
    denied: bytes | None = None  # the name at the end of the aliases, if it lacks those records
    reply: wire.DnsReply | None = None
    verdict: Verdict = "unchecked"

    @property
    def rdtype(self) -> int:
        """Gives the type that was asked for, or 0 if no reply was read."""
        return int.from_bytes(self.reply.question[-4:-2]) if self.reply else 0

    def own_records(self) -> RRset | None:
        """Gives the records that were asked for, unless an alias led to them."""
        return self.chain[0] if self.answer.values and not self.answer.aliases else None

    def authority(self) -> list[RRset]:
        """Parses the SOA, NSEC and NSEC3 records that came with the answer."""
        try:
            records = self.reply.sections(2)[1] if self.reply else []
            wanted = dict.fromkeys((each.owner, each.type) for each in records if each.type in _IN_A_DENIAL)
            return [rrset for key in list(wanted)[:_MAX_PROOFS] if (rrset := _rrset(records, *key))]
        except wire.Malformed:
            return []


def nothing(status: Status) -> LookupResult:
    return LookupResult(Answer(status))


def interpret(reply: wire.DnsReply | None, rdtype: int, checked: bool = False) -> LookupResult:
    """Reads a reply. `checked` says that the resolver was asked to validate it."""
    if not reply:
        return nothing("timeout")
    if not reply.resolved:
        return nothing("servfail" if reply.rcode == wire.SERVFAIL else "refused")
    verdict: Verdict = "unchecked"
    if checked:
        verdict = "authentic" if reply.authentic else "accepted"
    try:
        return _follow(reply, rdtype, verdict)
    except wire.Malformed:
        return nothing("malformed")


def _rrset(records: list[wire.ResourceRecord], owner: bytes, rdtype: int) -> RRset | None:
    members = [record for record in records if record.type == rdtype and record.owner == owner]
    if not members:
        return None
    covers = rdtype.to_bytes(2)
    signatures = [
        Signature.parse(record.data)
        for record in records
        if record.type == wire.RRSIG and record.owner == owner and record.data[:2] == covers
    ]
    data = sorted({record.data for record in members})
    return RRset(owner, rdtype, tuple(data), tuple(signatures[:_MAX_SIGNATURES]), members[0].ttl)


def _source_of(alias: RRset, records: list[wire.ResourceRecord]) -> RRset:
    """Gives the DNAME record that a CNAME record was made from, if any: only that one is signed (RFC 6672)."""
    for record in records:
        if record.type == wire.DNAME and record.owner != alias.owner and wire.is_within(alias.owner, record.owner):
            prefix = alias.owner[: -len(record.owner)]
            if alias.data == (prefix + record.data,):
                return _rrset(records, record.owner, wire.DNAME) or alias
    return alias


def _follow(reply: wire.DnsReply, rdtype: int, verdict: Verdict) -> LookupResult:
    [records] = reply.sections(1)
    name = reply.question[:-4]
    seen = [name]
    aliases: tuple[str, ...] = ()
    chain: tuple[RRset, ...] = ()
    while not (rrset := _rrset(records, name, rdtype)):
        alias = _rrset(records, name, wire.CNAME)
        if not alias:
            absent = Answer("nxdomain" if reply.rcode == wire.NXDOMAIN else "nodata", aliases=aliases)
            return LookupResult(absent, chain, name, reply, verdict)
        name = alias.data[0]
        aliases += (wire.name_text(name),)
        chain += (_source_of(alias, records),)
        if name in seen or len(aliases) > MAX_ALIASES:
            return LookupResult(Answer("cname_loop", aliases=aliases), chain, None, reply, verdict)
        seen.append(name)
    answer = Answer(
        "ok",
        tuple([to_text(rdtype, data) for data in rrset.data]),
        min([record.ttl for record in records]),
        aliases,
        tuple([signature.text() for signature in rrset.signatures]),
    )
    return LookupResult(answer, (*chain, rrset), None, reply, verdict)
