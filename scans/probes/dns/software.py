"""Each name server's answer to version.bind, asked once per address in a cycle."""

from collections.abc import Iterable
from contextlib import suppress

from scans.probes.contract import ProbeContext, SharedEntry
from scans.probes.dns import wire
from scans.probes.dns.client import Client
from scans.probes.dns.direct import NameServer
from scans.probes.dns.rdata import to_text

_QUESTION = wire.question_for("version.bind", wire.TXT, wire.CHAOS)
_LONGEST = 200
_WAITS = (0.15, 0.05, 0.05, 0.1)  # shares of the patience; a silence is remembered for all of the server's domains


def _key(address: str) -> str:
    return f"version.bind {address}"


def software_of(client: Client, context: ProbeContext, servers: Iterable[NameServer], may_ask: bool) -> dict[str, str]:
    """Gives each server's software, by address. It is empty for a server that does not say."""
    by_address = {server.address: server for server in servers}
    known = context.shared.recall(list(by_address)) if by_address else {}
    found = {address: known[_key(address)].decode() for address in by_address if _key(address) in known}
    if may_ask and len(found) < len(by_address):
        fresh: dict[str, str] = {}

        async def ask(server: NameServer) -> None:
            fresh[server.address] = await _ask_version(client, server)

        asking = [client.loop.spawn(ask(server)) for address, server in by_address.items() if address not in found]
        client.loop.run(client.loop.all_done(asking), context.checkpoint)
        entries = [SharedEntry(address, _key(address), text.encode()) for address, text in fresh.items()]
        context.shared.remember(entries)
        found |= fresh
    return found


async def _ask_version(client: Client, server: NameServer) -> str:
    waits = [share * client.patience for share in _WAITS]
    reply = await client.direct.ask(server, wire.DIRECT_WITHOUT_EDNS, _QUESTION, waits)
    with suppress(wire.Malformed):
        for record in reply.sections(1)[0] if reply and reply.rcode == wire.NOERROR else ():
            if record.type == wire.TXT:
                return to_text(wire.TXT, record.data)[:_LONGEST]
    return ""
