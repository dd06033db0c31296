"""What an analyst needs of a scan, small enough to keep with a case, and how two of them differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from abuse.page_index import FAVICON, FINGERPRINT, same_page
from classification.registry import label_specs
from classification.signals import abuse_signals
from scans.probes.dns.facts import Answer, DnsFacts
from scans.probes.tls import TlsSession
from scans.probes.web.facts import Route, WebFacts

ENDS = {
    "reply": "",
    "no_reply": "No reply.",
    "not_http": "The reply was not HTTP.",
    "bad_redirect": "A redirect that cannot be followed.",
    "redirect_loop": "The redirects go round.",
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
_COMPARED = ("web.status", "web.final_url", "web.server", "tls.status", "content.type", "dns.status", "mail.status")


@dataclass(frozen=True, slots=True)
class Hop:
    url: str
    status: int | None
    address: str


@dataclass(frozen=True, slots=True)
class Trail:
    hops: tuple[Hop, ...]
    end: str

    @property
    def ending(self) -> str:
        return ENDS.get(self.end, self.end)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """It quotes no page. A part that was not scanned is None, and so is a record that we could not look up."""

    labels: dict[str, Any] = field(default_factory=dict)
    dns: dict[str, tuple[str, ...] | None] | None = None  # by title
    main: Trail | None = None
    reported: tuple[Trail, ...] = ()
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

    def trail_from(self, url: str) -> Trail | None:
        return next((trail for trail in self.reported if trail.hops[0].url == url), None)

    def address_of(self, url: str) -> str:
        hops = (hop for trail in (self.main, *self.reported) if trail for hop in trail.hops)
        return next((hop.address for hop in hops if hop.url == url), "") or next(iter(self.addresses), "")


decode = msgspec.json.Decoder(Snapshot).decode


def _values(answer: Answer | None) -> tuple[str, ...] | None:
    return tuple(sorted(answer.values))[:20] if answer and answer.known else None


def _dns(name: str, dns: DnsFacts) -> dict[str, tuple[str, ...] | None]:
    hosts = [dns.hosts[host] for host in (name, f"www.{name}") if host in dns.hosts]
    addresses = tuple(sorted({address for host in hosts for address in host.addresses}))[:20]
    known = bool(addresses) or dns.status == "nxdomain" or (bool(hosts) and all(host.known for host in hosts))
    servers = (dns.delegation.servers if dns.delegation else ()) or _values(dns.records.get("NS"))
    origins = (dns.origins[address] for address in addresses if address in dns.origins)
    networks = {" ".join([f"AS{each.asn}", each.as_name, each.country]).strip() for each in origins if each.asn}
    return {
        "Addresses": addresses if known else None,
        **({"Networks": tuple(sorted(networks))} if networks else {}),
        "Name servers": None if servers is None else tuple(sorted(server.removesuffix(".") for server in servers)),
        "Mail servers": _values(dns.records.get("MX")),
        "DNSSEC": None if dns.dnssec.status == "unknown" else (dns.dnssec.status,),
    }


def _trail(web: WebFacts, route: Route) -> Trail:
    exchanges = ((url, web.exchange(url)) for url in route.urls)
    hops = (Hop(url, each.status, each.address) if each else Hop(url, None, "") for url, each in exchanges)
    return Trail(tuple(hops), route.end)


def _own_tls(name: str, web: WebFacts) -> TlsSession | None:
    """The domain's own certificate: that of a site it redirects to would relate it to everyone who does the same."""
    origins = (f"https://{name}/", f"https://www.{name}/")
    found = (each.tls for origin in origins for each in web.exchanges if each.tls and each.url.startswith(origin))
    return next(found, None)


def take(name: str, facts: Mapping[str, Any], labels: Mapping[str, Any]) -> Snapshot:
    """`labels` are those that quote no page."""
    dns, web = facts.get("dns"), facts.get("web")
    wanted = (
        *_COMPARED,
        FINGERPRINT,
        FAVICON,
        "abuse.origin_reasons",
        *(f"abuse.{signal}_score" for signal in abuse_signals()),
    )
    return Snapshot(
        {label: value for label, value in labels.items() if label in wanted},
        _dns(name, dns) if dns else None,
        _trail(web, web.main_route) if web else None,
        tuple(_trail(web, route) for route in web.reported) if web else (),
        _own_tls(name, web) if web else None,
    )


class Change(NamedTuple):
    title: str
    then: str
    now: str


def _certificate(snapshot: Snapshot) -> str:
    leaf = snapshot.tls.leaf if snapshot.tls else None
    return f"{snapshot.certificate[:12]}… by {leaf.issuer_organisation or leaf.issuer}" if leaf else "none"


def changes(then: Snapshot, now: Snapshot) -> Iterator[Change]:
    """Only what both scans could tell is compared."""
    old, new = then.labels.get(FINGERPRINT), now.labels.get(FINGERPRINT)
    if old and new and not same_page(old, new):
        yield Change("Main page", "as previewed", "a different page")
    specs = label_specs()
    for label in (*_COMPARED, FAVICON):
        old, new = then.labels.get(label), now.labels.get(label)
        if None not in (old, new) and old != new:
            yield Change(specs[label].title if label in specs else label, str(old), str(new))
    for trail in then.reported:
        later = now.trail_from(trail.hops[0].url)
        old, new = trail.hops[-1].status, later and later.hops[-1].status
        if old and new and old != new:
            yield Change("Reported page", f"status {old}", f"status {new}")
    for title, old in (then.dns or {}).items():
        new = (now.dns or {}).get(title)
        if old is not None and new is not None and old != new:
            yield Change(title, ", ".join(old) or "none", ", ".join(new) or "none")
    is_comparable = then.main and then.main.end != "pending" and now.main and now.main.end == "reply"
    if is_comparable and then.certificate != now.certificate:
        yield Change("Certificate", _certificate(then), _certificate(now))
