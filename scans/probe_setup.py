"""Builds what a probe is handed, from the settings and the database."""

from collections.abc import Callable
from datetime import datetime
from functools import cache

from django.conf import settings
from django.db import connection, connections
from django.utils import timezone

from frontier.gate import DatabaseGate
from scans.observations import SharedStore
from scans.opt_outs import OptOutList
from scans.probes.connector import Connector, Endpoint, OptOuts
from scans.probes.contract import ProbeContext
from scans.probes.dns.lookup import system_resolvers
from scans.probes.policy import AddressPolicy, Network
from scans.probes.render.chromium import NoBrowser, find_chromium
from scans.probes.render.context import RenderContext
from scans.probes.smtp import helo
from scans.probes.smtp.context import MailContext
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


def helo_name() -> str:
    """Gives the name for EHLO. Empty if this host has no full name: each connection then gives its own address."""
    return helo.helo_name(settings.ZONEWATCH_HELO_NAME or settings.ZONEWATCH_HOST_NAME)


def helo_problem() -> str:
    """Says why mail servers may dislike our greeting, for `doctor`. Empty if it is a full host name."""
    name = helo_name()
    if name and not name.startswith("["):
        return ""
    return (
        "this host has no full name, so EHLO gives an address literal, which some mail servers refuse: "
        "set ZONEWATCH_HELO_NAME to this host's name in the public DNS"
    )


def browser_problem() -> str:
    """Says what this host lacks for rendering. Empty if nothing."""
    try:
        find_chromium(settings.ZONEWATCH_CHROMIUM)
    except NoBrowser as missing:
        return str(missing)
    return ""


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
    """Builds a probe's context. A limit that is left out comes from the settings."""
    context = ProbeContext(
        connector=connector(OptOutList()),
        resolvers=resolvers(),
        gate=DatabaseGate(settings.ZONEWATCH_ADDRESS_RATE if address_rate is None else address_rate),
        shared=SharedStore(scan_type, shared_since or timezone.now()),
        trust=_trust(str(settings.ZONEWATCH_CA_BUNDLE)),
        user_agent=user_agent,
        helo_name=helo_name(),
        delay=settings.ZONEWATCH_DELAY if delay is None else delay,
        max_assets=settings.ZONEWATCH_MAX_ASSETS if max_assets is None else max_assets,
        mmdb_files=settings.ZONEWATCH_MMDB,
        checkpoint=checkpoint,
        vrp_files=settings.ZONEWATCH_RPKI_VRPS,
        route_files=settings.ZONEWATCH_RPKI_ROUTES,
    )
    if scan_type == "render":
        return RenderContext(**vars(context), chromium=settings.ZONEWATCH_CHROMIUM)
    if scan_type not in ("smtp", "standards"):
        return context
    return MailContext(
        **vars(context),
        greeting_timeout=settings.ZONEWATCH_GREETING_TIMEOUT,
        # Another thread could neither see nor get past a transaction of the caller's.
        close_database=None if connection.in_atomic_block else connections.close_all,
    )
