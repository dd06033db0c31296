"""The DNS data that follows from the declared domains: each one's zone, its parents up to the root, and signatures."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

import dns.dnssec
import dns.name
import dns.rrset
import dns.zonefile
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from dns.dnssectypes import Algorithm
from dns.rdtypes.ANY.DNSKEY import DNSKEY
from dns.rrset import RRset

from demo.practice import addresses
from demo.practice.denials import TTL, Denials
from demo.practice.domains import PracticeDomain
from scans.probes.names import parent_of

_PARENT_SERVER = {"ns.nic.test": (addresses.PARENT, addresses.PARENT_V6)}
_SIGNATURE_DAYS = {"expired": (-30, -2), "expiring": (-29, 1)}


@cache
def _key(role: str) -> tuple[ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey, DNSKEY]:
    """One per process and role, because making an RSA key is slow."""
    if role == "sha1":
        weak = rsa.generate_private_key(65537, 1024)
        return weak, dns.dnssec.make_dnskey(weak.public_key(), Algorithm.RSASHA1, flags=257)
    key = ec.generate_private_key(ec.SECP256R1())
    return key, dns.dnssec.make_dnskey(key.public_key(), Algorithm.ECDSAP256SHA256, flags=257)


def _key_role(domain: PracticeDomain) -> str:
    return "sha1" if domain.dnssec == "sha1" else "usual"


def plain(name: dns.name.Name) -> str:
    """Writes a name in lower case, without the final dot. The root is the empty string."""
    return name.to_text().lower().removesuffix(".")


def ancestry(name: str) -> list[str]:
    """Lists the name, its parent, and so on to the root."""
    return [name, *ancestry(parent_of(name))] if name else [""]


def parse_records(origin: str, lines: Iterable[str]) -> list[RRset]:
    return dns.zonefile.read_rrsets("\n".join(lines), origin=f"{origin}.", rdclass=None, default_ttl=TTL)


def _address_lines(host: str, values: Iterable[str]) -> list[str]:
    return [f"{host}. {'AAAA' if ':' in value else 'A'} {value}" for value in values]


def _listed_in_parent(domain: PracticeDomain) -> Mapping[str, Sequence[str]]:
    if domain.delegation == "silent":
        return {"silent.hosting.test": (addresses.SILENT,)}
    if domain.delegation == "half_lame":
        return {"lame.hosting.test": (addresses.LAME_NAME_SERVER,), **domain.name_servers}
    return domain.name_servers


def _listed_in_zone(domain: PracticeDomain) -> Mapping[str, Sequence[str]]:
    if domain.delegation == "mismatch":
        return {**domain.name_servers, "ns3.hosting.test": (addresses.NAME_SERVERS[2],)}
    return _listed_in_parent(domain)


class ServedZone:
    def __init__(self, domain: PracticeDomain, lines: Iterable[str]) -> None:
        self.domain = domain
        self.name = domain.name
        self.signed = domain.dnssec != "unsigned"
        self.nodes: dict[str, dict[str, RRset]] = {}
        self._signatures: dict[tuple[str, int, bytes], RRset] = {}
        self._denials = Denials(self.name, domain.denial, self.nodes)
        self.add(lines)
        if self.signed:
            self.add([f"@ DNSKEY {_key(_key_role(domain))[1]}"])

    def add(self, lines: Iterable[str]) -> None:
        for rrset in parse_records(self.name, lines):
            for name in ancestry(plain(rrset.name)):
                self.nodes.setdefault(name, {})
                if name == self.name:
                    break
            self.nodes[plain(rrset.name)][rrset.rdtype.name] = rrset

    def node(self, name: str) -> dict[str, RRset] | None:
        """Finds the records at a name, or at the wildcard that covers it. None if there is no such name."""
        closest = next(each for each in ancestry(name) if each in self.nodes)
        return self.nodes.get(name if closest == name else f"*.{closest}")

    def redirection(self, name: str) -> RRset | None:
        """Finds the DNAME record above a name."""
        above = [self.nodes.get(each, {}) for each in ancestry(name)[1:]]
        return next((node["DNAME"] for node in above if "DNAME" in node), None)

    def present(self, rrset: RRset, name: str, dnssec_ok: bool) -> list[RRset]:
        """Gives the records as they go into a reply about `name`, which differs from their owner under a wildcard."""
        if plain(rrset.name) != name and self.domain.denial == "compact":
            rrset = dns.rrset.from_rdata_list(f"{name}.", rrset.ttl, list(rrset))
        rrsets = [rrset, self._signature(rrset)] if dnssec_ok and self.signed else [rrset]
        if plain(rrset.name) == name:
            return rrsets
        return [dns.rrset.from_rdata_list(f"{name}.", each.ttl, list(each)) for each in rrsets]

    def denial(self, name: str, dnssec_ok: bool) -> list[RRset]:
        """Builds the authority section of an empty answer."""
        soa = self.present(self.nodes[self.name]["SOA"], self.name, dnssec_ok)
        return soa + self.proof_of_absence(name, dnssec_ok)

    def proof_of_absence(self, name: str, dnssec_ok: bool) -> list[RRset]:
        return self._signed(self._denials.of_absence(name)) if dnssec_ok and self.signed else []

    def proof_of_wildcard(self, name: str, dnssec_ok: bool) -> list[RRset]:
        needed = dnssec_ok and self.signed and name not in self.nodes and self.domain.denial != "compact"
        return self._signed(self._denials.of_wildcard(name)) if needed else []

    def _signed(self, rrsets: list[RRset]) -> list[RRset]:
        return [each for rrset in rrsets for each in (rrset, self._signature(rrset))]

    def _signature(self, rrset: RRset) -> RRset:
        index = plain(rrset.name), rrset.rdtype, rrset[0].to_digestable()  # an NSEC record changes with its zone
        if index not in self._signatures:
            private, public = _key(_key_role(self.domain))
            if self.domain.dnssec == "forged":
                private = _key("stranger")[0]
            start, end = (int(time.time()) + 86400 * day for day in _SIGNATURE_DAYS.get(self.domain.dnssec, (-1, 29)))
            signer = dns.name.from_text(f"{self.name}.")
            signature = dns.dnssec.sign(rrset, private, signer, public, start, end, policy=dns.dnssec.allow_all_policy)
            self._signatures[index] = dns.rrset.from_rdata(rrset.name, rrset.ttl, signature)
        return self._signatures[index]


class Zones:
    """A snapshot. Zones are built when first asked for, and a server's domain exists even if nobody declared it."""

    def __init__(self, domains: Iterable[PracticeDomain], mail_hosts: Mapping[str, Sequence[str]]) -> None:
        self._domains = {domain.name: domain for domain in domains}
        self.hosts: dict[str, Sequence[str]] = {**_PARENT_SERVER, **mail_hosts}
        for domain in self._domains.values():
            self.hosts |= {**_listed_in_parent(domain), **_listed_in_zone(domain)}
        self._hosts_in: dict[str, list[str]] = defaultdict(list)
        for host in self.hosts:
            owner = next((name for name in ancestry(host) if name in self._domains), ".".join(host.split(".")[-2:]))
            self._domains.setdefault(owner, PracticeDomain(owner))
            self._hosts_in[owner].append(host)
        parents = {name for domain in self._domains for name in ancestry(parent_of(domain))}
        self.registries = parents - self._domains.keys()
        registry = PracticeDomain("", addresses=(), name_servers=_PARENT_SERVER, dnssec="signed")
        self._domains |= {name: replace(registry, name=name) for name in self.registries}
        self._zones: dict[str, ServedZone] = {}
        self._delegated: set[str] = set()

    def enclosing(self, name: str, kind: str = "") -> ServedZone:
        """Finds the zone that answers for a name. A DS record is in the zone above."""
        names = ancestry(parent_of(name) if kind == "DS" else name)
        zone = self._zone(next(each for each in names if self._exists(each)))
        if kind == "DS" and name and self._exists(name):
            self._delegate(zone, self._domains[name])
        return zone

    def security(self, zone: ServedZone) -> Literal["secure", "insecure", "bogus"]:
        """Says what a validating resolver makes of a zone's keys, given the zones above it."""
        above = self.security(self.enclosing(zone.name, "DS")) if zone.name else "secure"
        if above != "secure":
            return above
        if zone.domain.dnssec in ("unsigned", "no_ds"):
            return "insecure"
        return "bogus" if zone.domain.dnssec in ("expired", "wrong_ds", "forged") else "secure"

    def _exists(self, name: str) -> bool:
        return name in self._domains and self._domains[name].delegation != "absent"

    def _delegate(self, parent: ServedZone, child: PracticeDomain) -> None:
        if child.name in self._delegated:
            return
        self._delegated.add(child.name)
        lines = [f"{child.name}. NS {host}." for host in _listed_in_parent(child)]
        if child.dnssec not in ("unsigned", "no_ds"):
            key = _key("stranger" if child.dnssec == "wrong_ds" else _key_role(child))[1]
            lines.append(f"{child.name}. DS {dns.dnssec.make_ds(f'{child.name}.', key, 'SHA256')}")
        parent.add(lines)

    def glue(self, servers: RRset) -> list[RRset]:
        """Lists the addresses of those name servers that are inside the domain that they serve."""
        inside = [plain(server.target) for server in servers if server.target.is_subdomain(servers.name)]
        return parse_records("", [line for host in inside for line in _address_lines(host, self.hosts[host])])

    def _zone(self, name: str) -> ServedZone:
        if name not in self._zones:
            self._zones[name] = ServedZone(self._domains[name], self._lines(self._domains[name]))
        return self._zones[name]

    def _lines(self, domain: PracticeDomain) -> list[str]:
        servers = list(_listed_in_zone(domain))
        lines = [f"@ SOA {servers[0]}. hostmaster.hosting.test. 2024010101 7200 3600 1209600 {TTL}"]
        lines += [f"@ NS {host}." for host in servers]
        lines += [f"@ MX {10 * place} {mail.host}." for place, mail in enumerate(domain.mail, 1)]
        lines += _address_lines(domain.name, domain.addresses)
        if domain.www and not any(line.split()[0] in ("www", f"www.{domain.name}.") for line in domain.records):
            lines += _address_lines(f"www.{domain.name}", domain.addresses)
        for host in self._hosts_in[domain.name]:
            lines += _address_lines(host, self.hosts[host])
        return [*lines, *domain.records]
