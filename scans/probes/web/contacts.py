"""How web servers receive us: read from a scan's facts, or checked with one request for robots.txt."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from scans.probes.contacts import Contact, Reception, Server, contact_each
from scans.probes.contract import ProbeContext, Visit
from scans.probes.web import robots
from scans.probes.web.connection import HttpConnection
from scans.probes.web.facts import Exchange, WebFacts
from scans.probes.web.urls import ROBOTS_PATH, split

_HOLD_MARGIN = 30  # seconds


def _reception(status: int | None, connected: bool) -> Reception:
    if not connected:
        return "unconnected"
    return "refused" if status in (None, 403) else "answered"


def _contact(exchange: Exchange, reception: Reception) -> Contact:
    url = split(exchange.url)
    at = exchange.at if reception == "answered" else exchange.at + exchange.seconds
    return Contact(Server(exchange.address, url.port, url.host), reception, at)


def contacts_in(web: WebFacts) -> list[Contact]:
    """Gives one contact for each address that the scan itself went to.

    A port that never answered is only closed, if the other one did. Otherwise the last exchange counts, since a block
    may begin in the middle of a scan.
    """
    by_address: dict[str, list[Contact]] = {}
    for exchange in web.exchanges:
        if not exchange.shared:
            contact = _contact(exchange, _reception(exchange.status, exchange.connected))
            by_address.setdefault(exchange.address, []).append(contact)
    found = []
    for contacts in by_address.values():
        open_ports = {each.server.port for each in contacts if not each.failed}
        telling = [each for each in contacts if each.server.port in open_ports] or contacts
        last = max(telling, key=lambda each: each.at)
        if not last.failed and any(each.failed and each.server == last.server for each in contacts):
            last = replace(last, reception="unfit")  # such as a site that gives 403 for a missing robots.txt
        found.append(last)
    return found


def _robots_url(server: Server) -> str:
    return f"{'https' if server.port == 443 else 'http'}://{server.host}{ROBOTS_PATH}"


def check_servers(context: ProbeContext, servers: Sequence[Server]) -> list[Contact]:
    """Asks each server for robots.txt. One whose site has no turn at the gate is only connected to."""
    by_site = {split(_robots_url(server)).site: server for server in servers}
    turns = context.gate.claim(by_site, context.delay, context.connector.timeout + _HOLD_MARGIN)
    granted = {site: server for site, server in by_site.items() if turns[site].granted}

    def reach(server: Server) -> Contact | None:
        return _request_robots(context, server) if server in granted.values() else _connect(context, server)

    try:
        return contact_each(context, servers, reach)
    finally:
        context.gate.release({site: Visit(time.monotonic(), turns[site].crawl_delay) for site in granted})


def _connect(context: ProbeContext, server: Server) -> Contact | None:
    """Gives None if a connection stands, since that does not show how a request would be received."""
    try:
        HttpConnection(context.connector, split(_robots_url(server)), server.address).close()
    except OSError:
        return Contact(server, "unconnected", time.time())
    return None


def _request_robots(context: ProbeContext, server: Server) -> Contact:
    url = split(_robots_url(server))
    started_at = time.time()
    status, connected = None, False
    try:
        with closing(HttpConnection(context.connector, url, server.address)) as connection:
            connected = True
            if server.port == 443:
                connection.start_tls()
            status = connection.get(url, context.user_agent, robots.MAX_BYTES).status
    except OSError:
        pass
    reception = _reception(status, connected)
    return Contact(server, reception, started_at if reception == "answered" else time.time())
