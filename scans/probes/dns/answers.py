"""Turns a resolver's reply into the Answer that is stored, and the signed records behind it."""

from typing import NamedTuple

from scans.probes.dns import wire
from scans.probes.dns.facts import Answer, Status
from scans.probes.dns.rdata import Signature, to_text

MAX_ALIASES = 16
_MAX_SIGNATURES = 8  # on one set of records


class RRset(NamedTuple):
    owner: bytes
    type: int
    data: list[bytes]  # in canonical order
    signatures: list[Signature]


class Found(NamedTuple):
    answer: Answer
    rrset: RRset | None = None  # what the name itself holds: the records asked for, or its CNAME


def nothing(status: Status) -> Found:
    return Found(Answer(status))


_NODATA, _NXDOMAIN = nothing("nodata"), nothing("nxdomain")


def interpret(reply: wire.Reply | None, rdtype: int) -> Found:
    if not reply:
        return nothing("timeout")
    if not reply.resolved:
        return nothing("servfail" if reply.rcode == wire.SERVFAIL else "refused")
    try:
        return _follow(reply, rdtype)
    except wire.Malformed:
        return nothing("malformed")


def _rrset(records: list[wire.Record], owner: bytes, rdtype: int) -> RRset | None:
    data = {record.data for record in records if record.type == rdtype and record.owner == owner}
    if not data:
        return None
    covers = rdtype.to_bytes(2)
    signatures = [
        Signature.parse(record.data)
        for record in records
        if record.type == wire.RRSIG and record.owner == owner and record.data[:2] == covers
    ]
    return RRset(owner, rdtype, sorted(data), signatures[:_MAX_SIGNATURES])


def _follow(reply: wire.Reply, rdtype: int) -> Found:
    absent = _NXDOMAIN if reply.rcode == wire.NXDOMAIN else _NODATA
    [records] = reply.sections(1)
    if not records:
        return absent
    names = [reply.question[:-4]]
    first = None
    while not (rrset := _rrset(records, names[-1], rdtype)):
        alias = _rrset(records, names[-1], wire.CNAME)
        first = first or alias
        if not alias:
            return Found(Answer(absent.answer.status, aliases=tuple(map(wire.name_text, names[1:]))), first)
        names.append(alias.data[0])
        if names[-1] in names[:-1] or len(names) > MAX_ALIASES + 1:
            return Found(Answer("cname_loop", aliases=tuple(map(wire.name_text, names[1:]))), first)
    answer = Answer(
        "ok",
        tuple([to_text(rdtype, data) for data in rrset.data]),
        min([record.ttl for record in records]),
        tuple(map(wire.name_text, names[1:])),
        tuple([signature.text() for signature in rrset.signatures]),
    )
    return Found(answer, first or rrset)
