"""The checks of `doctor` and of the readiness endpoint. None of them contacts anyone else's server."""

import os
from collections.abc import Callable
from typing import Literal, NamedTuple

from django.conf import settings
from django.db import connection

from core import postgresql
from core.broker import one_caller
from core.clock import check_clock
from core.models import Alarm
from core.schema import ensure_schema
from core.stored_secrets import check_secrets
from crawlerproject.celery import app
from scans import probe_setup
from scans.probes.connector import Outage
from scans.probes.dns.lookup import check_resolver, resolver_validates
from scans.probes.render.chromium import NoBrowser, find_chromium
from scans.probes.standards.rpki import load_tables
from scans.probes.standards.tls_versions import speaks_old_tls
from scans.warc import check_store
from schedules.operations import controls, hosts


class Check(NamedTuple):
    status: Literal["ok", "note", "FAILED"]
    subject: str
    detail: str


class Note(Exception):
    """Worth knowing, but scans can run."""


def _resolver() -> str:
    resolvers = probe_setup.resolvers()
    check_resolver(probe_setup.connector(), resolvers)
    return ", ".join(address for address, _ in resolvers)


def _validation() -> str:
    connector = probe_setup.connector()
    try:
        lax = [each[0] for each in probe_setup.resolvers() if not resolver_validates(connector, each)]
    except Outage:
        raise Note("not known, since a resolver does not answer") from None
    if lax:
        raise Note(f"{', '.join(lax)} does not validate, so zonewatch does that itself, which takes more CPU time")
    return "the resolver validates"


def _greeting() -> str:
    if problem := probe_setup.helo_problem():
        raise Note(problem)
    return f"EHLO {probe_setup.helo_name()}"


def _database() -> str:
    postgresql.require_writable()
    postgresql.require_ownership()
    ensure_schema()
    version = ".".join(map(str, connection.get_database_version()))
    return f"{connection.display_name} {version}, {connection.settings_dict['NAME']}"


def check_broker() -> str:
    if settings.ZONEWATCH_EMBEDDED:
        return "in memory (embedded)"
    timeouts = {"socket_connect_timeout": 3, "socket_timeout": 3}
    with one_caller(), app.connection_for_write(connect_timeout=3, transport_options=timeouts) as broker:
        broker.ensure_connection(max_retries=0)
        policy = broker.default_channel.client.info("memory").get("maxmemory_policy")  # type: ignore[attr-defined]
        # A scan also writes to the result store, which has a client of its own.
        app.backend.client.set("zonewatch-check", "", ex=1)  # type: ignore[attr-defined]
    if (tls := settings.CELERY_BROKER_USE_SSL) and not tls["ssl_check_hostname"]:
        raise Note("Redis answers, but its URL turns the check of its certificate off")
    if policy != "noeviction":
        raise Note(f"Redis answers, but may drop queues: set maxmemory-policy to noeviction, not {policy}")
    return "Redis answers"


def _store() -> str:
    check_store()
    options = settings.STORAGES["default"]["OPTIONS"]
    return "/".join(options[key] for key in ("bucket_name", "location") if key in options)


def _free_space() -> str:
    if short := hosts.shortage():
        raise Outage(short)
    return "enough is free"


def _ipv6() -> str:
    if not probe_setup.connector().has_ipv6():
        raise Note("no route: IPv6 addresses are not tried, and no domain is blamed for that")
    return "there is a route"


def _browser() -> str:
    try:
        chromium = find_chromium(settings.ZONEWATCH_CHROMIUM)
        from scans.probes.render.browser import Browser  # it needs the extra

        browser = Browser(chromium)
    except NoBrowser as missing:
        raise Note(f'{missing}. This host renders no pages, and those that need it are "could not tell"') from None
    browser.close()
    sandbox = "with its sandbox" if os.geteuid() else "without its sandbox, which root cannot have"
    return f"Chromium {browser.version} starts, {sandbox}"


def _rpki() -> str:
    if not settings.ZONEWATCH_RPKI_VRPS and not settings.ZONEWATCH_RPKI_ROUTES:
        return "no files are set, so routes are not validated"
    tables = load_tables(settings.ZONEWATCH_RPKI_VRPS, settings.ZONEWATCH_RPKI_ROUTES)
    vrps, routes = (sum(table.size for table in each) for each in tables)
    return f"{vrps:,} VRPs and {routes:,} routes"


def _old_tls() -> str:
    if not speaks_old_tls():
        raise Note("this OpenSSL cannot speak TLS 1.0, so the oldest version that a site accepts is not tested")
    return "can be tested"


def _approval() -> str:
    if reason := controls.permission_problem(controls.this_host()):
        raise Note(f"no scheduled scans: {reason}")
    if paused := controls.paused_scopes():
        raise Note(f"paused: {', '.join(sorted(paused))}")
    return "this host may scan on a schedule"


def _workers() -> str:
    if settings.ZONEWATCH_EMBEDDED:
        return "each command runs its own"
    from pipeline.tasks.graph import all_queues

    workers = list(hosts.live_workers())
    if unserved := set(all_queues()) - {queue for worker in workers for queue in worker.queues.split()}:
        raise Note(f"no worker is running for {', '.join(sorted(unserved))}")
    return f"{len(workers)} running"


def _alarms() -> str:
    if messages := Alarm.objects.filter(cleared_at=None).values_list("message", flat=True):
        raise Note(" ".join(messages))
    return "none"


def run_check(subject: str, check: Callable[[], str]) -> Check:
    try:
        return Check("ok", subject, check())
    except Note as note:
        return Check("note", subject, str(note))
    except Exception as error:  # whatever goes wrong is this check's result
        return Check("FAILED", subject, " ".join(str(error).split()) or type(error).__name__)


def check_everything() -> list[Check]:
    database = run_check("Database", _database)
    checks = {"Resolver": _resolver, "Broker": check_broker, "Content store": _store, "Memory and disk": _free_space}
    checks |= {"DNSSEC": _validation, "IPv6": _ipv6, "Mail greeting": _greeting, "Browser": _browser}
    checks |= {"RPKI": _rpki, "Old TLS": _old_tls}
    if database.status == "ok":
        checks |= {"Clock": check_clock, "Approval": _approval, "Workers": _workers, "Alarms": _alarms}
        checks |= {"Secrets": check_secrets}
    return [database, *(run_check(subject, check) for subject, check in checks.items())]
