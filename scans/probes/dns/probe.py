"""The `dns` scan of a batch of domains, all on the calling thread."""

import logging
from asyncio import Semaphore
from collections.abc import Sequence
from dataclasses import replace

from scans.probes.connector import ConnectorRefusal, Outage
from scans.probes.contract import Done, Failed, Outcome, ProbeContext, Target, Waiting, failure
from scans.probes.dns.client import Client
from scans.probes.dns.direct import SCAN_TYPE, NameServer
from scans.probes.dns.domain import DnsScan
from scans.probes.dns.facts import DnsFacts
from scans.probes.dns.origins import Origins
from scans.probes.dns.software import software_of
from scans.probes.policy import AddressPolicy

log = logging.getLogger(__name__)

_DOMAINS_AT_ONCE = 250


def probe_dns(context: ProbeContext, targets: Sequence[Target]) -> list[Outcome]:
    """Scans the DNS of each target. Raises Outage when our resolver or uplink fails, at the start or on the way."""
    origins = Origins(context.mmdb_files)
    policy = context.connector.policy
    with Client(context) as client:
        slots = Semaphore(_DOMAINS_AT_ONCE)
        scans = [client.loop.spawn(_scan(client, context, slots, target)) for target in targets]
        everything = client.loop.all_done(scans)
        client.loop.run(everything, context.checkpoint)
        results = [scan.result() if scan.done() else Waiting(0) for scan in scans]
        replied = [
            NameServer(check.host, check.address)
            for facts in results
            if isinstance(facts, DnsFacts)
            for check in facts.servers
            if check.status in ("ok", "no_soa", "lame")
        ]
        software = software_of(client, context, replied, may_ask=everything.done())
    return [_complete(each, software, origins, policy) if isinstance(each, DnsFacts) else each for each in results]


async def _scan(client: Client, context: ProbeContext, slots: Semaphore, target: Target) -> DnsFacts | Failed:
    domain = target.domain
    refusal = context.connector.refusal(SCAN_TYPE, domain, "", 53)
    if SCAN_TYPE not in target.types:  # another probe needs addresses, which the resolver has
        refusal = ConnectorRefusal("opted_out", domain, "", 53)
    await slots.acquire()
    try:
        return await DnsScan(client, domain, refusal).run()
    except Outage:
        raise
    except Exception as error:
        log.exception("the DNS scan of %s failed", domain)
        return failure(error)
    finally:
        slots.release()


def _complete(facts: DnsFacts, software: dict[str, str], origins: Origins, policy: AddressPolicy) -> Done:
    servers = tuple(
        check if check.status == "not_scanned" else replace(check, software=software.get(check.address, ""))
        for check in facts.servers
    )
    addresses = [address for host in facts.hosts.values() for address in host.addresses]
    addresses += [check.address for check in servers]
    known = {address: origin for address in addresses if (origin := origins.of(address))}
    forbidden = sorted({address for address in addresses if ":" in address and not policy.permits(address)})
    return Done({SCAN_TYPE: replace(facts, servers=servers, origins=known, forbidden_ipv6=tuple(forbidden))})
