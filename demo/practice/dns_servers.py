"""The resolver, the parents' server and the domains' own servers. The resolver reads their data directly."""

import threading
import time
from collections.abc import Callable
from fnmatch import fnmatch
from typing import NamedTuple

import dns.exception
import dns.message
import dns.rdataclass
import dns.rdatatype
import dns.rrset
from dns.flags import AA, AD, CD, DO, RA, RD
from dns.message import Message
from dns.rcode import Rcode
from dns.rdatatype import RdataType
from dns.rrset import RRset

from demo.practice import addresses
from demo.practice.domains import PracticeDomain, SigningFault
from demo.practice.logs import DnsQuery
from demo.practice.network import Peer
from demo.practice.zones import ServedZone, Zones, ancestry, plain

PARENTS = (addresses.PARENT, addresses.PARENT_V6)
# What each server says to version.bind. The others refuse to say.
SOFTWARE = dict(zip(addresses.NAME_SERVERS, ("9.18.24", "NSD 4.8.0", "Knot DNS 3.3.4"), strict=False)) | {
    addresses.NAME_SERVER_V6: "NSD 4.8.0",
    addresses.NAME_SERVERS[3]: "PowerDNS Authoritative Server 4.8.3",
}
_MAX_ALIASES = 12
_MAX_DATAGRAM = 1232


class _Part(NamedTuple):
    """What one zone adds to a reply."""

    answer: list[RRset]
    authority: list[RRset]
    target: str | None = None  # of an alias
    rcode: Rcode = Rcode.NOERROR
    spoilt: bool = False  # by a declared fault


def _sound_part(zone: ServedZone, name: str, kind: str, dnssec_ok: bool) -> _Part:
    if dname := zone.redirection(name):
        owner = plain(dname.name)
        target = name.removesuffix(owner) + plain(dname[0].target)
        alias = dns.rrset.from_text(f"{name}.", dname.ttl, "IN", "CNAME", f"{target}.")
        return _Part([*zone.present(dname, owner, dnssec_ok), alias], [], target)
    node = zone.node(name)
    if node and (rrset := node.get(kind) or node.get("CNAME")):
        answer = zone.present(rrset, name, dnssec_ok)
        proof = zone.proof_of_wildcard(name, dnssec_ok)
        return _Part(answer, proof, None if kind in node else plain(rrset[0].target))
    exists = node is not None or (zone.domain.denial == "compact" and dnssec_ok)
    return _Part([], zone.denial(name, dnssec_ok), None, Rcode.NOERROR if exists else Rcode.NXDOMAIN)


def _spoil(section: list[RRset], fault: SigningFault | None) -> list[RRset]:
    if fault == "no_proof":
        return [rrset for rrset in section if not {rrset.rdtype, rrset.covers} & {RdataType.NSEC, RdataType.NSEC3}]
    spoilt = []
    for rrset in section:
        if not fault or rrset.rdtype != RdataType.RRSIG:
            spoilt.append(rrset)
        elif fault == "bad_signature":
            forged = rrset[0].replace(signature=rrset[0].signature[::-1])
            spoilt.append(dns.rrset.from_rdata(rrset.name, rrset.ttl, forged))
    return spoilt


def _question_in(domain: PracticeDomain, name: str, kind: str) -> str:
    return f"{'@' if name == domain.name else name.removesuffix(f'.{domain.name}')} {kind}"


def _part_from(zone: ServedZone, name: str, query: DnsQuery) -> _Part:
    part = _sound_part(zone, name, query.type, query.dnssec_ok)
    question = _question_in(zone.domain, name, query.type)
    fault = next((each for pattern, each in zone.domain.signing_faults.items() if fnmatch(question, pattern)), None)
    answer = _spoil(part.answer, fault)
    authority = _spoil(part.authority, fault)
    spoilt = (answer, authority) != (part.answer, part.authority)
    return part._replace(answer=answer, authority=authority, spoilt=spoilt)


def _add(part: _Part, response: Message) -> None:
    response.answer += [rrset for rrset in part.answer if rrset not in response.answer]
    response.authority += [rrset for rrset in part.authority if rrset not in response.authority]
    response.set_rcode(part.rcode)


def _fail(response: Message, code: Rcode) -> None:
    response.answer.clear()
    response.authority.clear()
    response.set_rcode(code)


def _resolve(zones: Zones, query: DnsQuery, name: str, response: Message, validates: bool) -> None:
    response.flags |= RA | (CD if query.checking_disabled else 0)
    secure = validates and query.dnssec_ok
    for _ in range(_MAX_ALIASES):
        zone = zones.enclosing(name, query.type)
        security = zones.security(zone)
        part = _part_from(zone, name, query)
        bogus = security == "bogus" or (security == "secure" and part.spoilt)
        if zone.domain.delegation in ("lame", "silent") or (bogus and validates and not query.checking_disabled):
            break
        opted_out = zone.domain.denial == "opt_out" and set(zone.nodes.get(name, ["NS"])) == {"NS"}
        secure &= security == "secure" and not bogus and not opted_out
        _add(part, response)
        if part.target is None:
            response.flags |= AD if secure else 0
            return
        name = part.target
    _fail(response, Rcode.SERVFAIL)


def _answer_as_parent(zones: Zones, query: DnsQuery, name: str, response: Message) -> None:
    zone = zones.enclosing(name, query.type)
    if zone.name in zones.registries:
        response.flags |= AA
        _add(_part_from(zone, name, query), response)
        return
    child = next(each for each in reversed(ancestry(name)) if each not in zones.registries)
    parent = zones.enclosing(child, "DS")
    cut = parent.nodes[child]
    response.authority.append(cut["NS"])
    if query.dnssec_ok:
        response.authority += (
            parent.present(cut["DS"], child, True) if "DS" in cut else parent.proof_of_absence(child, True)
        )
    response.additional += zones.glue(cut["NS"])


def _answer_as_child(zones: Zones, query: DnsQuery, name: str, response: Message) -> None:
    zone = zones.enclosing(name)
    if zone.name in zones.registries or zone.domain.delegation == "lame" or query.address == addresses.LAME_NAME_SERVER:
        _fail(response, Rcode.REFUSED)
        return
    response.flags |= AA
    for _ in range(_MAX_ALIASES):
        part = _part_from(zone, name, query)
        _add(part, response)
        if part.target is None or zones.enclosing(part.target) is not zone:
            return
        name = part.target


def _tell_version(query: DnsQuery, response: Message) -> None:
    if query.name == "version.bind" and query.address in SOFTWARE:
        response.answer.append(dns.rrset.from_text("version.bind.", 0, "CH", "TXT", f'"{SOFTWARE[query.address]}"'))
    else:
        _fail(response, Rcode.REFUSED)


def _declared_fault(zones: Zones, name: str, kind: str) -> str | None:
    domain = zones.enclosing(name).domain
    return domain.dns_faults.get(_question_in(domain, name, kind))


class DnsServers:
    def __init__(self, zones: Callable[[], Zones]) -> None:
        self.queries: list[DnsQuery] = []
        self.resolver_is_up = True
        self.resolver_validates = True
        self._zones = zones
        self._lock = threading.Lock()  # zones are built as they are asked for

    def serve_stream(self, peer: Peer) -> None:
        while size := int.from_bytes(peer.read(2)):
            if reply := self.reply(peer.read(size), peer.address, tcp=True):
                peer.send(len(reply).to_bytes(2) + reply)

    def reply(self, wire: bytes, address: str, tcp: bool = False) -> bytes | None:
        try:
            message = dns.message.from_wire(wire)
            response = dns.message.make_response(message, our_payload=_MAX_DATAGRAM)
            (question,) = message.question
        except (dns.exception.DNSException, ValueError):
            return None
        name = plain(question.name)
        kind = dns.rdatatype.to_text(question.rdtype)
        flags = bool(message.flags & RD), bool(message.ednsflags & DO), bool(message.flags & CD)
        query = DnsQuery(time.time(), address, name or ".", kind, tcp, *flags)
        self.queries.append(query)
        if address == addresses.SILENT or (address == addresses.RESOLVER and not self.resolver_is_up):
            return None
        if query.dnssec_ok:
            response.want_dnssec()
        with self._lock:
            zones = self._zones()
            fault = _declared_fault(zones, name, kind) if address == addresses.RESOLVER else None
            if fault == "timeout":
                return None
            if fault == "malformed":  # it promises an answer record, and ends in the middle of it
                empty = dns.message.make_response(message, recursion_available=True)
                empty.use_edns(False)
                head = empty.to_wire()
                return head[:6] + b"\0\1" + head[8:] + b"\xc0\x0c\0"
            if fault:
                response.flags |= RA
                _fail(response, Rcode[fault.upper()])
            elif question.rdclass == dns.rdataclass.CH:
                _tell_version(query, response)
            elif address == addresses.RESOLVER:
                _resolve(zones, query, name, response, self.resolver_validates)
            else:
                (_answer_as_parent if address in PARENTS else _answer_as_child)(zones, query, name, response)
        limit = 65535 if tcp else min(max(message.payload, 512), _MAX_DATAGRAM)
        return response.to_wire(max_size=limit, prefer_truncation=True, want_shuffle=False)
