"""Reduces a scan to what an analyst needs, small enough to store with a case. The field names are stored format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from abuse.page_index import FAVICON, FINGERPRINT
from classification.signals import abuse_signals
from scans.probes.dns.facts import Answer, DnsFacts
from scans.probes.tls import TlsSession
from scans.probes.web.facts import Route, WebFacts

_END_MESSAGES = {
    "reply": "",
    "no_reply": "No reply.",
    "not_http": "The reply was not HTTP.",
    "bad_redirect": "A redirect that cannot be followed.",
    "redirect_loop": "The redirects form a loop.",
    "no_address": "The host has no address.",
    "lookup_failed": "Not scanned: its address could not be looked up.",
    "robots_denied": "Not scanned: robots.txt forbids it.",
    "robots_error": "Not scanned: robots.txt gives a server error.",
    "sampled": "Not scanned: many domains lead to that site, which is sampled.",
    "pending": "Not scanned yet.",
    "forbidden": "Not scanned: policy forbids that address or port.",
    "deferred": "Not scanned: the site's delay was too long.",
    "opted_out": "Not scanned: it has opted out.",
    "no_route": "Not scanned: we have no route to it.",
}
_MAX_VALUES = 20  # of one DNS record
COMPARED_LABELS = (
    "web.status",
    "web.final_url",
    "web.server",
    "tls.status",
    "content.type",
    "dns.status",
    "mail.status",
)


@dataclass(frozen=True, slots=True)
class RedirectHop:
    url: str
    status: int | None
    address: str


@dataclass(frozen=True, slots=True)
class RedirectChain:
    hops: tuple[RedirectHop, ...]
    end: str

    @property
    def start_url(self) -> str:
        return self.hops[0].url

    @property
    def final_url(self) -> str:
        return self.hops[-1].url

    @property
    def final_status(self) -> int | None:
        return self.hops[-1].status

    @property
    def end_message(self) -> str:
        return _END_MESSAGES.get(self.end, self.end)


@dataclass(frozen=True, slots=True)
class ScanSnapshot:
    """A domain at one scan, without page text. None stands for a part that was not scanned or not answered."""

    labels: dict[str, Any] = field(default_factory=dict)
    dns: dict[str, tuple[str, ...] | None] | None = None  # by title
    main: RedirectChain | None = None
    reported: tuple[RedirectChain, ...] = ()
    tls: TlsSession | None = None

    @property
    def certificate(self) -> str:
        return self.tls.chain[0] if self.tls and self.tls.chain else ""

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.dns or {}).get("Addresses") or ()

    @property
    def name_servers(self) -> tuple[str, ...]:
        return (self.dns or {}).get("Name servers") or ()

    def chain_from(self, url: str) -> RedirectChain | None:
        """Finds the redirects that start at a reported URL."""
        return next((chain for chain in self.reported if chain.start_url == url), None)

    def address_of(self, url: str) -> str:
        """Returns the address that served a URL, or else the domain's first address."""
        hops = (hop for chain in (self.main, *self.reported) if chain for hop in chain.hops)
        served_by = next((hop.address for hop in hops if hop.url == url), "")
        return served_by or next(iter(self.addresses), "")


decode = msgspec.json.Decoder(ScanSnapshot).decode


def _record_values(answer: Answer | None) -> tuple[str, ...] | None:
    if not answer or not answer.known:
        return None
    return tuple(sorted(answer.values))[:_MAX_VALUES]


def _name_servers(dns: DnsFacts) -> tuple[str, ...] | None:
    delegated = dns.delegation.servers if dns.delegation else ()
    servers = delegated or _record_values(dns.records.get("NS"))
    if servers is None:
        return None
    return tuple(sorted(server.removesuffix(".") for server in servers))


def _dns_records(name: str, dns: DnsFacts) -> dict[str, tuple[str, ...] | None]:
    hosts = [dns.hosts[host] for host in (name, f"www.{name}") if host in dns.hosts]
    addresses = tuple(sorted({address for host in hosts for address in host.addresses}))[:_MAX_VALUES]
    all_answered = bool(hosts) and all(host.known for host in hosts)
    is_known = bool(addresses) or dns.status == "nxdomain" or all_answered
    records = {"Addresses": addresses if is_known else None}
    origins = [dns.origins[address] for address in addresses if address in dns.origins]
    networks = {f"AS{origin.asn} {origin.as_name} {origin.country}".strip() for origin in origins if origin.asn}
    if networks:
        records["Networks"] = tuple(sorted(networks))
    records["Name servers"] = _name_servers(dns)
    records["Mail servers"] = _record_values(dns.records.get("MX"))
    records["DNSSEC"] = None if dns.dnssec.status == "unknown" else (dns.dnssec.status,)
    return records


def _redirect_chain(web: WebFacts, route: Route) -> RedirectChain:
    hops = []
    for url in route.urls:
        if exchange := web.exchange(url):
            hops.append(RedirectHop(url, exchange.status, exchange.address))
        else:
            hops.append(RedirectHop(url, status=None, address=""))
    return RedirectChain(tuple(hops), route.end)


def _own_tls(name: str, web: WebFacts) -> TlsSession | None:
    """Finds the domain's own TLS session. That of a site it redirects to would relate it to all who do the same."""
    for origin in (f"https://{name}/", f"https://www.{name}/"):
        for exchange in web.exchanges:
            if exchange.tls and exchange.url.startswith(origin):
                return exchange.tls
    return None


def take(name: str, facts: Mapping[str, Any], labels: Mapping[str, Any]) -> ScanSnapshot:
    """Builds the snapshot of a domain from one scan's facts and labels."""
    dns = facts.get("dns")
    web = facts.get("web")
    wanted = {*COMPARED_LABELS, FINGERPRINT, FAVICON, "abuse.origin_reasons"}
    wanted.update(signal.score_label for signal in abuse_signals().values())
    return ScanSnapshot(
        labels={label: value for label, value in labels.items() if label in wanted},
        dns=_dns_records(name, dns) if dns else None,
        main=_redirect_chain(web, web.main_route) if web else None,
        reported=tuple(_redirect_chain(web, route) for route in web.reported) if web else (),
        tls=_own_tls(name, web) if web else None,
    )
