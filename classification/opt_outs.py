"""Says which scan types each domain has opted out of, by its name or by the networks of its servers."""

from collections.abc import Mapping, Sequence

from classification.profiles import Current
from scans.models import Domain
from scans.observations import decode_facts, read_observations
from scans.opt_outs import OptOutList
from scans.probes.dns.facts import DnsFacts
from scans.scan_types import carrier_of, scan_types


def opted_out_types(domains: Sequence[Domain], current: Mapping[int, Current]) -> dict[int, list[str]]:
    """Gives the scan types by domain id. A network counts if it holds every address that the type would contact."""
    opt_outs = OptOutList()
    dns = _latest_dns(current) if opt_outs.networks else {}
    return {
        domain.pk: [kind for kind in scan_types() if _is_covered(opt_outs, kind, domain.name, dns.get(domain.pk))]
        for domain in domains
    }


def _latest_dns(current: Mapping[int, Current]) -> dict[int, DnsFacts | None]:
    wanted = [(pk, at, "dns") for pk, each in current.items() if (at := each.sources.observed.get("dns"))]
    return {pk: decode_facts(stored).get("dns") for pk, stored in read_observations(wanted).items()}


def _is_covered(opt_outs: OptOutList, kind: str, name: str, dns: DnsFacts | None) -> bool:
    if opt_outs.covers(kind, name, ""):
        return True
    if not dns:
        return False
    # No network stops a DNS scan, which asks our resolver.
    hosts = {"web": [name, f"www.{name}"], "smtp": [mx.host for mx in dns.mx]}
    contacted = hosts.get(carrier_of(kind), [])
    addresses = [address for host in contacted if host in dns.hosts for address in dns.hosts[host].addresses]
    return bool(addresses) and all(opt_outs.covers(kind, "", address) for address in addresses)
