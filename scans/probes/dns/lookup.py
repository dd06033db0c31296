"""What the other probes and the commands need from the DNS. Call these on the thread that called the probe."""

import ipaddress
import time
from asyncio import Future
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from scans.probes.connector import Connector, Endpoint
from scans.probes.contract import ProbeContext
from scans.probes.dns import wire
from scans.probes.dns.client import Client
from scans.probes.dns.facts import HostAddresses
from scans.probes.dns.ipv6 import is_known_down
from scans.probes.dns.loop import Loop
from scans.probes.dns.resolver import Resolvers
from scans.probes.dns.transport import Tcp

_UPLINK_MEMORY = 3  # seconds
_IPV6_MEMORY = 0.5  # shorter than any timeout, so that an answer from before the loss does not count
_uplink_worked_at: WeakKeyDictionary[Connector, float] = WeakKeyDictionary()


def _finish(client: Client, context: ProbeContext, goal: Future[Any]) -> None:
    """Runs the loop until the goal is done, and renews the lease. The caller's next checkpoint says whether to stop."""
    while not goal.done():
        client.loop.run(goal, context.checkpoint)
    goal.result()


def lookup_hosts(context: ProbeContext, hosts: Collection[str]) -> dict[str, HostAddresses]:
    """Looks up A and AAAA of each host, through the resolver. Raises Outage."""
    if not hosts:
        return {}
    found: dict[str, HostAddresses] = {}
    with Client(context) as client:

        async def look_up_all() -> None:
            for each in [client.loop.spawn(client.hosts([host], host)) for host in hosts]:
                found.update(await each)

        _finish(client, context, client.loop.spawn(look_up_all()))
    return found


def check_resolver(connector: Connector, resolvers: Sequence[Endpoint]) -> None:
    """Checks that one of the resolvers works. Otherwise it raises Outage, within about three seconds."""
    with closing(Loop()) as loop, closing(Tcp(connector)) as tcp:
        check = loop.spawn(Resolvers(loop, tcp, connector, resolvers).check())
        loop.run(check, lambda: True)
        check.result()


def resolver_validates(connector: Connector, resolver: Endpoint) -> bool:
    """Says whether a resolver validates DNSSEC, by its verdict on the root's keys. Raises Outage if it is silent."""
    with closing(Loop()) as loop, closing(Tcp(connector)) as tcp:
        resolvers = Resolvers(loop, tcp, connector, [resolver])
        asking = loop.spawn(resolvers.control(wire.ROOT, wire.DNSKEY, wire.RECURSIVE_CHECKED))
        loop.run(asking, lambda: True)
        if not (reply := asking.result()):
            raise resolvers.outage("does not answer")
        return reply.resolved and reply.authentic


def check_uplink(context: ProbeContext, domain: str) -> None:
    """Checks that a server of the zones above this domain answers us, before a failure is recorded. Raises Outage."""
    worked_at = _uplink_worked_at.get(context.connector)
    if worked_at is None or time.monotonic() - worked_at > _UPLINK_MEMORY:
        with Client(context) as client:
            _finish(client, context, client.loop.spawn(client.check_uplink(domain)))
        _uplink_worked_at[context.connector] = time.monotonic()


def ipv6_works(context: ProbeContext, domain: str) -> bool:
    """Says whether our own IPv6 is shown to work. Call it after a failure over IPv6, before recording that.

    If it is not, the address counts as a `no_route` refusal. Raises Outage if the resolver is down.
    """
    log = context.connector.ipv6_log
    if log.answered_at > max(log.failed_at, time.monotonic() - _IPV6_MEMORY):
        return True
    if is_known_down(context.connector):
        return False
    with Client(context) as client:
        check = client.ipv6.works(domain)
        _finish(client, context, check)
        return check.result()


def check_recursion(context: ProbeContext, domain: str) -> None:
    """Checks that the resolver answers from beyond its cache, and that the uplink works. Raises Outage."""
    with Client(context) as client:
        _finish(client, context, client.confirm_health(domain))


def system_resolvers(path: Path = Path("/etc/resolv.conf")) -> list[Endpoint]:
    """Reads the resolvers that the file names, if any. It sends nothing."""
    found: list[Endpoint] = []
    with suppress(OSError):
        for line in path.read_text(errors="replace").splitlines():
            words = line.replace("#", " # ").replace(";", " ; ").split()
            if len(words) > 1 and words[0] == "nameserver":
                with suppress(ValueError):
                    found.append((str(ipaddress.ip_address(words[1])), 53))
    return list(dict.fromkeys(found))
