import ipaddress
from dataclasses import dataclass

from classification.dns_evidence import mail_servers, name_servers, require_resolving
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import CouldNotTell, label
from scans.probes.dns.facts import DnsFacts
from scans.probes.policy import GLOBAL_UNICAST, stands_for_ipv4


@dataclass(frozen=True)
class Ipv6Readiness:
    ready: bool | None = label("ipv6.ready", "Ready for IPv6")
    dns: bool | None = label("ipv6.dns", "Name servers on IPv6")
    mail: bool | None = label("ipv6.mail", "Mail on IPv6")
    web: bool | None = label("ipv6.web", "Web on IPv6")


def _is_on_the_internet(text: str, dns: DnsFacts) -> bool:
    address = ipaddress.IPv6Address(text)
    if address.is_loopback or address.is_link_local or address.is_unspecified or stands_for_ipv4(address):
        return False
    if dns.forbidden_ipv6 is None:  # an older scan
        return address in GLOBAL_UNICAST
    return text not in dns.forbidden_ipv6


def _any_on_ipv6(dns: DnsFacts, names: list[str], failed: frozenset[str] = frozenset()) -> bool | None:
    """Has any of these hosts a public IPv6 address? Returns None if there are no such hosts."""
    answers = [dns.hosts[name].aaaa for name in names if name in dns.hosts]
    addresses = {address for answer in answers for address in answer.values} - failed
    if any(_is_on_the_internet(address, dns) for address in addresses):
        return True
    if not all(answer.known for answer in answers):
        raise CouldNotTell("an AAAA lookup failed")
    return False if answers else None


@classifier("ipv6", version=2)
def classify(dns: DnsFacts, subject: Subject) -> Ipv6Readiness:
    """Does each service that the domain has publish a public IPv6 address? It is ready if they all do.

    One name server and one mail server are enough; of the domain and www, each that has an address needs one. A name
    server's address does not count if it failed when asked. Whether this machine has IPv6 makes no other difference.
    """
    require_resolving(dns)
    failed = frozenset(check.address for check in dns.servers if check.status in ("lame", "no_reply"))
    on_dns = _any_on_ipv6(dns, list(name_servers(dns)), failed)
    on_mail = _any_on_ipv6(dns, mail_servers(dns))
    sites = [name for name in (subject.name, f"www.{subject.name}") if name in dns.hosts]
    sites = [name for name in sites if dns.hosts[name].addresses or not dns.hosts[name].known]
    on_web = all(_any_on_ipv6(dns, [name]) for name in sites) if sites else None
    services = [service for service in (on_dns, on_mail, on_web) if service is not None]
    return Ipv6Readiness(all(services) if services else None, on_dns, on_mail, on_web)
