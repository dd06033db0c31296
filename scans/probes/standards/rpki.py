"""Validates the route to each of a domain's servers against the RPKI (RFC 6811), from the operator's files."""

import ipaddress
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import NamedTuple

from scans.importers.rows import Unreadable
from scans.probes.dns.facts import DnsFacts
from scans.probes.operator_files import OperatorFile
from scans.probes.standards.facts import Role, RouteCheck, Validity
from scans.probes.standards.records import mail_hosts
from scans.probes.standards.route_files import Entry, Prefix, masked, packed, read_routes, read_vrps

log = logging.getLogger(__name__)

NO_FILES = "not scanned"
MAX_AGE_DAYS = 14  # an old file would blame networks for routes and ROAs that they have since changed

_SETTLES_IN = 10  # seconds
_SHORTEST_ROUTE = 8  # anything shorter is a leaked default route
_UNREADABLE = (OSError, Unreadable, sqlite3.Error)

Reader = Callable[[str], Iterable[Entry]]


class BadRpkiFile(Exception):
    pass


class PrefixTable:
    """Keeps a file's entries in a private, temporary database, since a million of them would fill a worker's memory."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE entry (network, length, asn, max_length)")
        rows = ((*each.prefix, each.asn, each.max_length) for each in entries)
        self.size = self._database.executemany("INSERT INTO entry VALUES (?, ?, ?, ?)", rows).rowcount
        self._database.execute("CREATE INDEX by_network ON entry (network)")
        self._database.commit()
        if self.size <= 0:
            raise Unreadable("It holds no prefix.")

    def covering(self, address: bytes) -> list[Entry]:
        networks = list({masked(address, length) for length in range(8 * len(address) + 1)})
        query = f"SELECT * FROM entry WHERE network IN ({', '.join('?' * len(networks))})"
        with self._lock:
            rows = self._database.execute(query, networks).fetchall()
        entries = (Entry(Prefix(network, length), asn, max_length) for network, length, asn, max_length in rows)
        return [each for each in entries if masked(address, each.prefix.length) == each.prefix.network]


@cache
def _file(path: str, read: Reader) -> OperatorFile[tuple[PrefixTable, float]]:
    return OperatorFile(path, lambda _: (PrefixTable(read(path)), os.path.getmtime(path)), _UNREADABLE, _SETTLES_IN)


def _table(path: str, read: Reader) -> PrefixTable:
    try:
        table, written_at = _file(path, read).current()
    except _UNREADABLE as error:
        raise BadRpkiFile(f"{path} cannot be read. {error}") from error
    if time.time() - written_at > MAX_AGE_DAYS * 86400:
        raise BadRpkiFile(f"{path} is more than {MAX_AGE_DAYS} days old. Replace it daily.")
    return table


class Tables(NamedTuple):
    vrps: list[PrefixTable]
    routes: list[PrefixTable]


def load_tables(vrp_files: Sequence[str], route_files: Sequence[str]) -> Tables:
    """Reads the files that have changed since the last call. Raises BadRpkiFile."""
    if not (vrp_files and route_files):
        raise BadRpkiFile("Set both ZONEWATCH_RPKI_VRPS and ZONEWATCH_RPKI_ROUTES, or neither.")
    return Tables([_table(path, read_vrps) for path in vrp_files], [_table(path, read_routes) for path in route_files])


def _validity(routes: Sequence[Entry], vrps: Sequence[Entry]) -> Validity:
    """Judges the announcements of one prefix. One valid origin will do, since another may be a hijacker's."""
    length = routes[0].prefix.length
    covering = [vrp for vrp in vrps if vrp.prefix.length <= length]
    permitted = {vrp.asn for vrp in covering if length <= vrp.max_length} - {0}
    if any(route.asn in permitted for route in routes):
        return "valid"
    return "invalid" if covering else "not_found"


class RouteValidator:
    """Serves one batch. Without usable files it checks nothing, and `trouble` says why."""

    def __init__(self, vrp_files: Sequence[str], route_files: Sequence[str], checkpoint: Callable[[], bool]) -> None:
        self.trouble = ""
        self._tables = Tables([], [])
        if not vrp_files and not route_files:
            self.trouble = NO_FILES
            return
        with ThreadPoolExecutor(1, "rpki") as thread:  # a whole routing table takes longer to read than a lease lasts
            loading = thread.submit(load_tables, vrp_files, route_files)
            while wait([loading], 1).not_done:
                checkpoint()
        try:
            self._tables = loading.result()
        except BadRpkiFile as error:
            log.warning("routes are not validated: %s", error)
            self.trouble = "the operator's RPKI files are unreadable or too old"

    def check(self, domain: str, dns: DnsFacts) -> tuple[RouteCheck, ...]:
        """Checks each server's addresses, except those for which the files have no route."""
        hosts: dict[Role, Iterable[str]] = {
            "dns": (check.host for check in dns.servers),
            "mail": mail_hosts(dns),
            "web": (domain, f"www.{domain}"),
        }
        checks = []
        for role, names in hosts.items() if self._tables.routes else ():
            addresses = {address for name in names if name in dns.hosts for address in dns.hosts[name].addresses}
            checks += [check for address in sorted(addresses) if (check := self._check(role, address))]
        return tuple(checks)

    def _check(self, role: Role, address: str) -> RouteCheck | None:
        place = packed(address)
        announced = [each for table in self._tables.routes for each in table.covering(place)]
        length = max((each.prefix.length for each in announced), default=0)
        if length < _SHORTEST_ROUTE:
            return None
        routes = [each for each in announced if each.prefix.length == length]
        vrps = [each for table in self._tables.vrps for each in table.covering(place)]
        prefix = f"{ipaddress.ip_address(routes[0].prefix.network)}/{length}"
        return RouteCheck(role, address, prefix, tuple(sorted({each.asn for each in routes})), _validity(routes, vrps))
