"""Reads the JSON in which RIPE Atlas gives DNS results. Nothing here uses the database."""

import base64
import ipaddress
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

import dns.exception
import dns.flags
import dns.message
import dns.name
import dns.rcode
import dns.rdataclass
import dns.rdatatype
import dns.rrset
import msgspec

from reports.map.extraction import ADDRESS, MAIL_SERVER, MAX_TARGETS, NAME_SERVER
from scans.importers.bad_rows import BadRowLimit
from scans.importers.json_stream import json_entries
from scans.importers.rows import OnBadRow, Unreadable
from scans.importers.streams import File, TextReader

KINDS = {"A": ADDRESS, "AAAA": ADDRESS, "NS": NAME_SERVER, "MX": MAIL_SERVER}  # on the map, by record type
_FAILURES = {dns.rcode.NXDOMAIN: "nxdomain", dns.rcode.REFUSED: "refused"}
_MAX_NAME = 253
_Number = Annotated[int, msgspec.Meta(ge=0, lt=2**33)]


class _Reply(msgspec.Struct):
    abuf: str = ""  # the DNS message, in Base64


class _Attempt(msgspec.Struct, kw_only=True):
    result: _Reply | None = None
    error: dict[str, Any] | None = None
    qbuf: str = ""  # the query, if the measurement asked for it
    dst_addr: str = ""
    time: _Number | None = None


class _Result(_Attempt):
    prb_id: _Number
    timestamp: _Number
    msm_id: _Number = 0
    resultset: Annotated[list[_Attempt], msgspec.Meta(max_length=100)] | None = None  # one for each own resolver


class Lookup(NamedTuple):
    """Who asked what of whom."""

    name: str
    record_type: str
    probe: int
    server: str
    resolver: int


class ProbeAnswer(NamedTuple):
    lookup: Lookup
    measurement: int
    seen_at: datetime
    status: str
    values: tuple[str, ...]


def read_answers(file: File, on_bad_result: OnBadRow) -> Iterator[ProbeAnswer | None]:
    """Yields an answer for each attempt, or None if it says nothing that the map holds. Raises Unreadable."""
    limit = BadRowLimit(on_bad_result)
    for number, entry in json_entries(TextReader(file).blocks()):
        try:
            result = _checked(entry)
        except ValueError as error:
            limit.bad_row(number, str(error))
            continue
        attempts = enumerate(result.resultset, 1) if result.resultset else [(0, result)]
        for resolver, attempt in attempts:
            try:
                answer = _answer(result, attempt, resolver)
            except (ValueError, dns.exception.DNSException):
                limit.bad_row(number, "its DNS message or its server's address is malformed")
            else:
                limit.good += 1
                yield answer
    if not limit.good:
        raise Unreadable(f"It holds no DNS results of RIPE Atlas{limit.first}.")


def _checked(entry: Any) -> _Result:
    if not isinstance(entry, dict) or entry.get("type", "dns") != "dns":
        raise ValueError("it is not the result of a DNS measurement")
    try:
        return msgspec.convert(entry, _Result, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"it is not in the format of RIPE Atlas: {error}") from None


def _answer(result: _Result, attempt: _Attempt, resolver: int) -> ProbeAnswer | None:
    reply = attempt.result.abuf if attempt.result else ""
    timed_out = "timeout" in (attempt.error or {})  # any other error is the probe's own
    if not reply and not (timed_out and attempt.qbuf):
        return None
    message = dns.message.from_wire(base64.b64decode(reply or attempt.qbuf), ignore_trailing=True)
    if not isinstance(message, dns.message.QueryMessage) or len(message.question) != 1 or message.flags & dns.flags.TC:
        return None
    name = message.question[0].name
    record_type = dns.rdatatype.to_text(message.question[0].rdtype)
    if record_type not in KINDS or message.question[0].rdclass != dns.rdataclass.IN:
        return None
    found = _records(message, name, record_type) if reply else (name, record_type, "timeout", ())
    if found is None or len(_text(found[0])) > _MAX_NAME:
        return None
    name, record_type, status, values = found
    # A probe's own resolvers are in somebody's home or office, so their addresses are not kept.
    server = str(ipaddress.ip_address(attempt.dst_addr.partition("%")[0])) if attempt.dst_addr and not resolver else ""
    lookup = Lookup(_text(name), record_type, result.prb_id, server, resolver)
    seen_at = datetime.fromtimestamp(attempt.time or result.timestamp, UTC)
    return ProbeAnswer(lookup, result.msm_id, seen_at, status, values)


def _records(
    reply: dns.message.QueryMessage, name: dns.name.Name, record_type: str
) -> tuple[dns.name.Name, str, str, tuple[str, ...]] | None:
    """Gives the name and type that a reply speaks of, its status and its values. None if it leaves them open."""
    if reply.rcode() != dns.rcode.NOERROR:
        return name, record_type, _FAILURES.get(reply.rcode(), "servfail"), ()
    chain = reply.resolve_chaining()
    if chain.cnames and record_type == "NS":  # they would be the name servers of the alias's target
        return None
    if chain.answer:
        return name, record_type, "ok", _values(chain.answer)
    authority = {rrset.rdtype: rrset for rrset in reply.authority}
    if dns.rdatatype.SOA in authority:
        return name, record_type, "nodata", ()
    if chain.cnames:  # the server did not follow the alias
        return None
    if reply.flags & (dns.flags.AA | dns.flags.RA):
        return name, record_type, "nodata", ()
    referral = authority.get(dns.rdatatype.NS)  # a parent's server answers every question so
    return (referral.name, "NS", "ok", _values(referral)) if referral and name.is_subdomain(referral.name) else None


def _values(records: dns.rrset.RRset) -> tuple[str, ...]:
    if records.rdtype == dns.rdatatype.MX:
        values = {_text(record.exchange) for record in records}
    elif records.rdtype == dns.rdatatype.NS:
        values = {_text(record.target) for record in records}
    else:
        values = {str(ipaddress.ip_address(record.address)) for record in records}
    return tuple(sorted(value for value in values if len(value) <= _MAX_NAME)[:MAX_TARGETS])


def _text(name: dns.name.Name) -> str:
    return name.to_text(omit_final_dot=True).lower()
