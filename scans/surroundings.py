"""Builds what a probe is handed, from the settings and the database."""

from collections.abc import Callable
from datetime import datetime
from functools import cache

from django.conf import settings
from django.utils import timezone

from frontier.gate import DatabaseGate
from scans.observations import SharedStore
from scans.opt_outs import OptOutList
from scans.probes.connector import Connector, Endpoint, OptOuts
from scans.probes.contract import ProbeContext
from scans.probes.dns.lookup import system_resolvers
from scans.probes.policy import AddressPolicy, Network
from scans.probes.tls import Trust

_trust = cache(Trust)


@cache
def _policy(allowed: tuple[Network, ...]) -> AddressPolicy:
    return AddressPolicy(allowed)


def resolvers() -> list[Endpoint]:
    return list(settings.ZONEWATCH_RESOLVERS) or system_resolvers()


def connector(opt_outs: OptOuts | None = None) -> Connector:
    policy = _policy(tuple(settings.ZONEWATCH_ALLOW_NETWORKS))
    return Connector(policy, opt_outs, settings.ZONEWATCH_TIMEOUT, settings.ZONEWATCH_ADDRESS_MAP)


def probe_context(
    scan_type: str,
    user_agent: str,
    *,
    shared_since: datetime | None = None,
    delay: float | None = None,
    address_rate: float | None = None,
    max_assets: int | None = None,
    checkpoint: Callable[[], bool] = lambda: True,
) -> ProbeContext:
    """What is left out is as the settings say."""
    return ProbeContext(
        connector=connector(OptOutList()),
        resolvers=resolvers(),
        gate=DatabaseGate(settings.ZONEWATCH_ADDRESS_RATE if address_rate is None else address_rate),
        shared=SharedStore(scan_type, shared_since or timezone.now()),
        trust=_trust(str(settings.ZONEWATCH_CA_BUNDLE)),
        user_agent=user_agent,
        helo_name=settings.ZONEWATCH_HOST_NAME,
        delay=settings.ZONEWATCH_DELAY if delay is None else delay,
        max_assets=settings.ZONEWATCH_MAX_ASSETS if max_assets is None else max_assets,
        mmdb_files=settings.ZONEWATCH_MMDB,
        checkpoint=checkpoint,
    )
