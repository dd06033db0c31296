"""The resolver, the parents' server and the domains' own servers. The resolver reads their data directly."""

import threading
import time
from collections.abc import Callable

import dns.exception
import dns.message
import dns.rdataclass
import dns.rdatatype
import dns.rrset
from dns.flags import AA, AD, CD, DO, RA, RD
from dns.message import Message
from dns.rcode import Rcode

from crawlerproject.practice import addresses
from crawlerproject.practice.logs import DnsQuery
from crawlerproject.practice.network import Peer
from crawlerproject.practice.zones import Zone, Zones, ancestry, plain

PARENTS = (addresses.PARENT, addresses.PARENT_V6)
# What each server says to version.bind. The others refuse to say.
SOFTWARE = dict(zip(addresses.NAME_SERVERS, ("9.18.24", "NSD 4.8.0", "Knot DNS 3.3.4"), strict=False)) | {
    addresses.NAME_SERVER_V6: "NSD 4.8.0",
    addresses.NAME_SERVERS[3]: "PowerDNS Authoritative Server 4.8.3",
}
_MAX_ALIASES = 12
_MAX_DATAGRAM = 1232


def _answer_from(zone: Zone, name: str, kind: str, response: Message, dnssec_ok: bool) -> str | None:
    """Adds what the zone has for the name. Gives the alias's target, if it is an alias."""
    node = zone.node(name)
    if node and (rrset := node.get(kind) or node.get("CNAME")):
        response.answer += [each for each in zone.present(rrset, name, dnssec_ok) if each not in response.answer]
        return None if kind in node else plain(rrset[0].target)
    response.authority += zone.denial(name, dnssec_ok)
    if node is None:
        response.set_rcode(Rcode.NXDOMAIN)
    return None


def _fail(response: Message, code: Rcode) -> None:
    response.answer.clear()
    response.set_rcode(code)


def _resolve(zones: Zones, query: DnsQuery, name: str, response: Message) -> None:
    response.flags |= RA | (CD if query.checking_disabled else 0)
    secure = query.dnssec_ok
    for _ in range(_MAX_ALIASES):
        zone = zones.enclosing(name, query.type)
        if zone.domain.delegation in ("lame", "silent") or (zone.bogus and not query.checking_disabled):
            break
        secure &= zone.secure
        if (target := _answer_from(zone, name, query.type, response, query.dnssec_ok)) is None:
            response.flags |= AD if secure else 0
            return
        name = target
    _fail(response, Rcode.SERVFAIL)


def _answer_as_parent(zones: Zones, query: DnsQuery, name: str, response: Message) -> None:
    zone = zones.enclosing(name, query.type)
    if zone.name in zones.registries:
        response.flags |= AA
        _answer_from(zone, name, query.type, response, query.dnssec_ok)
        return
    child = next(each for each in reversed(ancestry(name)) if each not in zones.registries)
    parent = zones.enclosing(child, "DS")
    cut = parent.nodes[child]
    response.authority.append(cut["NS"])
    if query.dnssec_ok:
        response.authority += (
            parent.present(cut["DS"], child, True) if "DS" in cut else parent.proof_of_types(child, True)
        )
    response.additional += zones.glue(cut["NS"])


def _answer_as_child(zones: Zones, query: DnsQuery, name: str, response: Message) -> None:
    zone = zones.enclosing(name)
    if zone.name in zones.registries or zone.domain.delegation == "lame" or query.address == addresses.LAME_NAME_SERVER:
        _fail(response, Rcode.REFUSED)
        return
    response.flags |= AA
    for _ in range(_MAX_ALIASES):
        target = _answer_from(zone, name, query.type, response, query.dnssec_ok)
        if target is None or zones.enclosing(target) is not zone:
            return
        name = target


def _tell_version(query: DnsQuery, response: Message) -> None:
    if query.name == "version.bind" and query.address in SOFTWARE:
        response.answer.append(dns.rrset.from_text("version.bind.", 0, "CH", "TXT", f'"{SOFTWARE[query.address]}"'))
    else:
        _fail(response, Rcode.REFUSED)


def _declared_fault(zones: Zones, name: str, kind: str) -> str | None:
    domain = zones.enclosing(name).domain
    return domain.dns_faults.get(f"{'@' if name == domain.name else name.removesuffix(f'.{domain.name}')} {kind}")


class DnsServers:
    def __init__(self, zones: Callable[[], Zones]) -> None:
        self.queries: list[DnsQuery] = []
        self.resolver_is_up = True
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
        name, kind = plain(question.name), dns.rdatatype.to_text(question.rdtype)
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
                _resolve(zones, query, name, response)
            else:
                (_answer_as_parent if address in PARENTS else _answer_as_child)(zones, query, name, response)
        limit = 65535 if tcp else min(max(message.payload, 512), _MAX_DATAGRAM)
        return response.to_wire(max_size=limit, prefer_truncation=True, want_shuffle=False)
