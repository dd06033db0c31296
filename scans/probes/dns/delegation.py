"""What the parent's servers say about a domain, and what each of the domain's own servers says."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice

from scans.probes.connector import ConnectorRefusal, Refused
from scans.probes.dns import wire
from scans.probes.dns.client import MAX_NAME_SERVERS, Client, pick
from scans.probes.dns.direct import NameServer
from scans.probes.dns.facts import Delegation, HostAddresses, ServerCheck
from scans.probes.dns.rdata import serial_of, to_text

_TRIES_AT_PARENT = 5
_ADDRESSES_PER_FAMILY = 2  # of one name server


def _name_servers(records: list[wire.ResourceRecord], owner: bytes) -> tuple[str, ...]:
    return tuple(
        sorted({wire.name_text(each.data) for each in records if each.type == wire.NS and each.owner == owner})
    )


async def ask_parent(client: Client, domain: str, may_contact: bool) -> Delegation:
    if not (parent := await client.parent_zone(domain)):
        await client.confirm_health(domain)
        return Delegation("", "unknown")
    question = wire.question_for(domain, wire.NS)
    candidates = pick(parent.servers, _TRIES_AT_PARENT) if may_contact else []
    for server in islice(cycle(candidates), _TRIES_AT_PARENT):
        if not (reply := await client.direct.ask(server, wire.DIRECT, question, [client.patience * 0.2])):
            await client.confirm_health(domain)
            continue
        with suppress(wire.Malformed):
            if delegation := _read_referral(reply, parent.name, server.address):
                return delegation
    return Delegation(parent.name, "unknown")


def _read_referral(reply: wire.DnsReply, parent: str, asked: str) -> Delegation | None:
    if reply.rcode not in (wire.NOERROR, wire.NXDOMAIN):
        return None
    answer, authority, additional = reply.sections(3)
    # A server that holds the child zone too answers from that, and gives no referral.
    records = authority + answer if reply.authoritative else authority
    if servers := _name_servers(records, owner=reply.question[:-4]):
        glue: dict[str, tuple[str, ...]] = {}
        for record in additional:
            if record.type in (wire.A, wire.AAAA) and (host := wire.name_text(record.owner)) in servers:
                glue[host] = (*glue.get(host, ()), to_text(record.type, record.data))
        return Delegation(parent, "ok", servers, glue, asked)
    if not reply.authoritative:
        return None
    return Delegation(
        parent, "nxdomain" if reply.rcode == wire.NXDOMAIN and not answer else "not_delegated", asked=asked
    )


def servers_to_check(
    names: Sequence[str], hosts: Mapping[str, HostAddresses], delegation: Delegation
) -> list[NameServer]:
    servers = []
    for name in names[: 2 * MAX_NAME_SERVERS]:
        resolved = hosts[name].addresses if name in hosts else ()
        addresses = dict.fromkeys(delegation.glue.get(name, ()) + resolved)
        for ipv6 in (False, True):
            of_family = [address for address in addresses if (":" in address) == ipv6]
            servers += [NameServer(name, address) for address in of_family[:_ADDRESSES_PER_FAMILY]]
    return servers


async def check_server(client: Client, domain: str, server: NameServer) -> ServerCheck | ConnectorRefusal:
    """Asks one address of a name server whether it serves the zone, and which name servers it lists."""
    try:
        return await _check_server(client, domain, server)
    except Refused as refused:
        return refused.refusal


async def _check_server(client: Client, domain: str, server: NameServer) -> ServerCheck:
    async def ask(rdtype: int) -> wire.DnsReply | None:
        return await client.ask_server(server, wire.DIRECT_WITHOUT_EDNS, wire.question_for(domain, rdtype), domain)

    if not (reply := await ask(wire.SOA)):
        return ServerCheck(*server, "no_reply")
    records = _authoritative_records(reply)
    if records is None:
        # Load balancers and parking servers may reject every question but that for an address.
        records = _authoritative_records(await ask(wire.A))
        if records is None:
            return ServerCheck(*server, "lame")
    owner = wire.encode_name(domain)
    soa = next((record for record in records if record.type == wire.SOA and record.owner == owner), None)
    listed = _name_servers(records, owner)  # many servers add them to the first reply
    if not listed:
        listed = _name_servers(_authoritative_records(await ask(wire.NS)) or [], owner)
    if not soa:
        return ServerCheck(*server, "no_soa", listed)
    return ServerCheck(*server, "ok", listed, serial_of(soa.data))


def _authoritative_records(reply: wire.DnsReply | None) -> list[wire.ResourceRecord] | None:
    """Gives the answer and authority sections, or None unless the server answered with authority."""
    if reply and reply.authoritative and reply.rcode in (wire.NOERROR, wire.NXDOMAIN):
        with suppress(wire.Malformed):
            answer, authority = reply.sections(2)
            return answer + authority
    return None
