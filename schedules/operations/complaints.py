"""What did we send to this address, network or site, and when? Answered from what is stored, a slice at a time."""

import hashlib
import ipaddress
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.db.models import Q, QuerySet

from scans.limits import cutoffs
from scans.models import Capture, Domain, Observation, may_mention
from scans.observations import class_of
from scans.probes.dns.facts import DnsFacts
from scans.probes.names import is_address, normalise
from scans.probes.policy import Network
from scans.probes.render.facts import RenderFacts
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.standards.facts import StandardsFacts
from scans.probes.typed import host_in
from scans.probes.web.facts import ContentFacts, WebFacts
from scans.scan_types import scan_types
from scans.warc import read_capture

LEAD = timedelta(hours=2)  # a scan's requests come up to this long after its start
SEARCHED = 20_000  # rows of each kind in one slice
READ = 200  # matching rows in one slice
_SECONDS = 3  # after which no further slice is begun
_REMEMBERED = 300
_TICK = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class ComplaintTarget:
    text: str
    network: Network | None = None  # also for a single address

    @staticmethod
    def of(typed: str) -> "ComplaintTarget":
        """Reads an address, a network, a name or a URL. Raises BadName."""
        host = host_in(typed)
        try:
            network = ipaddress.ip_network(host, strict=False)
        except ValueError:
            return ComplaintTarget(normalise(host))
        return ComplaintTarget(str(network if network.num_addresses > 1 else network[0]), network)

    def covers(self, host: str, address: str = "") -> bool:
        if self.network is None:
            return f".{host}".endswith(f".{self.text}")
        return is_address(address) and ipaddress.ip_address(address) in self.network

    def is_mentioned_in(self, data: str) -> bool:
        if self.network is None:
            return self.text in data.lower()
        return any(self.covers("", each) for each in re.findall(r'"([0-9a-f.:]+)"', data))


def _quoted_start(network: Network) -> str:
    """Gives the text with which each address of the network starts in stored JSON."""
    if network.num_addresses == 1:
        return f'"{network[0]}"'
    separator, bits = (".", 8) if network.version == 4 else (":", 16)
    groups = network[0].exploded.split(separator)[: network.prefixlen // bits]
    if network.version == 6:  # from the first group of zeros on, an address may be shortened
        groups = list(takewhile(bool, (group.lstrip("0") for group in groups)))
    return '"' + "".join(group + separator for group in groups)


@dataclass(frozen=True, slots=True)
class SentRequest:
    at: datetime
    protocol: str
    host: str
    address: str
    what: str
    outcome: str
    domain: str  # whose scan it was

    @property
    def mail_key(self) -> str:
        return hashlib.blake2b(f"{self.at} {self.address} {self.what}".encode(), digest_size=4).hexdigest()


@dataclass
class Search:
    target: ComplaintTarget
    since: datetime
    until: datetime
    after: datetime | None = None  # scans begun up to here have been searched
    # Many domains' records hold one mail session, so later pages have to know which were shown.
    shown: list[str] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return self.after is not None and self.after >= self.until

    def next_page(self) -> list[SentRequest]:
        deadline = time.monotonic() + _SECONDS
        found = self._next_slice()
        while not self.is_finished and len(found) < READ and time.monotonic() < deadline:
            found += self._next_slice()
        self.shown = self.shown[-_REMEMBERED:]
        return sorted(found, key=lambda each: each.at)

    def _next_slice(self) -> list[SentRequest]:
        start = self.after or self.since - LEAD - _TICK
        end = self.until
        limits = cutoffs()
        stores = [
            Observation.objects.filter(data_class=name, collected_at__gt=start, collected_at__gte=limits[name])
            for name in {class_of(kind) for kind in scan_types()}
        ]
        captures = Capture.objects.filter(collected_at__gt=start, collected_at__gte=limits["content"])
        for rows in (*stores, captures):
            end = _end_within(rows, end, SEARCHED)
        matching = [rows.filter(self._mentions()).exclude(kind=Observation.LABELS) for rows in stores]
        crawled = captures.exclude(crawl=None)  # a scan's own pages are among its exchanges
        if self.target.network is None:
            crawled = crawled.filter(url__contains=self.target.text)
        for rows in (*matching, crawled):
            end = _end_within(rows, end, READ)
        sent: list[SentRequest] = []
        for rows in matching:
            in_slice = rows.filter(collected_at__lte=end).order_by("collected_at")
            for row in in_slice.with_json("domain__name", "collected_at", "kind", "failure"):
                sent += self._once(_sent_in(_Scanned(*row), self.target))
        for capture in crawled.filter(collected_at__lte=end).select_related("domain"):
            sent += _crawled(capture, self.target)
        self.after = end
        return [each for each in sent if self.since <= each.at <= self.until]

    def _mentions(self) -> Q:
        if self.target.network is not None:
            return may_mention(_quoted_start(self.target.network))
        own = Domain.objects.filter(name=self.target.text).values_list("pk", flat=True)
        return may_mention(self.target.text) | Q(domain_id__in=list(own))

    def _once(self, sent: Iterator[SentRequest]) -> Iterator[SentRequest]:
        for each in sent:
            if each.protocol != "SMTP":
                yield each
            elif each.mail_key not in self.shown:
                self.shown.append(each.mail_key)
                yield each


def _end_within(rows: QuerySet[Any], end: datetime, count: int) -> datetime:
    """Gives `end`, or an earlier time by which there are about `count` rows."""
    times = rows.filter(collected_at__lte=end).order_by("collected_at").values_list("collected_at", flat=True)
    return next(iter(times[count - 1 : count]), end)


class _Scanned(NamedTuple):
    domain: str
    at: datetime
    kind: str
    failure: str
    data: str


def _sent_in(row: _Scanned, target: ComplaintTarget) -> Iterator[SentRequest]:
    domain, at = row.domain, row.at
    is_concerned = domain == target.text or target.is_mentioned_in(row.data)
    if row.failure or row.kind not in scan_types():
        if is_concerned:
            yield SentRequest(at, row.kind, "", "", "a scan that left no details", row.failure, domain)
        return
    facts = scan_types()[row.kind].decode(row.data)
    if isinstance(facts, StandardsFacts):
        yield from _server_tests(facts, target, domain, at)
    if isinstance(facts, DnsFacts):
        yield from _queries(facts, target, domain, at)
    elif isinstance(facts, SmtpFacts):
        yield from _sessions(facts, target, domain)
    elif isinstance(facts, WebFacts | ContentFacts | RenderFacts | StandardsFacts):
        for each in facts.exchanges:
            host = urlsplit(each.url).hostname or ""
            if not each.shared and target.covers(host, each.address):
                what = f"GET {each.url}" if each.connected else f"a connection for {each.url}"
                yield SentRequest(
                    _time(each.at), "HTTP", host, each.address, what, str(each.status or each.error), domain
                )
    elif is_concerned:
        yield SentRequest(at, row.kind, "", "", "a scan whose result mentions it: see the domain's record", "", domain)


def _queries(facts: DnsFacts, target: ComplaintTarget, domain: str, at: datetime) -> Iterator[SentRequest]:
    own = target.covers(domain)
    if (parent := facts.delegation) and parent.asked and (own or target.covers("", parent.asked)):
        yield SentRequest(at, "DNS", "a server of the parent zone", parent.asked, f"NS {domain}", parent.status, domain)
    for server in facts.servers:
        if server.status != "not_scanned" and (own or target.covers(server.host, server.address)):
            outcome = server.status.replace("_", " ")
            yield SentRequest(at, "DNS", server.host, server.address, f"SOA {domain}", outcome, domain)


def _server_tests(facts: StandardsFacts, target: ComplaintTarget, domain: str, at: datetime) -> Iterator[SentRequest]:
    """Lists the tests that a `standards` scan made, or took over from another domain's."""
    tests = [(each.host, each.address, "queries over TCP and with EDNS") for each in facts.name_servers if each.edns]
    if (tls := facts.oldest_tls) and not tls.shared:
        tests.append((tls.host, tls.address, "handshakes that offer old TLS versions"))
    for service in (*(facts.web_over_ipv6 or ()), *(facts.mail_over_ipv6 or ())):
        tests.append((service.host, service.address, f"a connection to port {service.port}"))
    for host, address, what in tests:
        if address and (target.covers(domain) or target.covers(host, address)):
            yield SentRequest(at, "standards", host, address, what, "perhaps shared with other domains", domain)


def _sessions(facts: SmtpFacts, target: ComplaintTarget, domain: str) -> Iterator[SentRequest]:
    for server in facts.servers:
        for each in server.sessions:
            if target.covers(domain) or target.covers(server.host, each.address):
                what = f"a session on port {each.port}"
                outcome = str(each.code or each.error)
                yield SentRequest(_time(each.at), "SMTP", server.host, each.address, what, outcome, domain)


def _crawled(capture: Capture, target: ComplaintTarget) -> Iterator[SentRequest]:
    try:
        address = read_capture(capture).address
    except FileNotFoundError:  # purged just now
        address = ""
    host = urlsplit(capture.url).hostname or ""
    if target.covers(host, address):
        what = f"GET {capture.url}"
        yield SentRequest(
            capture.collected_at, "HTTP, in a crawl", host, address, what, str(capture.status), capture.domain.name
        )


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
