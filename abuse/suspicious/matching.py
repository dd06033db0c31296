"""Finds the registered domain that a host belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.bulk import chunks
from scans.models import Domain, Zone
from scans.probes.names import BadName, is_address, normalise, parent_of, site_of

OUTSIDE = "outside our zones"
ADDRESS = "an IP address, not a domain"
GONE = "no longer in the zone"
UNKNOWN = "not imported yet"


@dataclass(frozen=True, slots=True)
class DomainMatch:
    """A name to report, or the reason why there is none."""

    name: str = ""
    zone_id: int | None = None
    reason: str = ""


def _candidates(host: str) -> list[str]:
    """Lists the host and its parents up to the registrable domain, so that `com` is never reported."""
    site = site_of(host)
    names = [host]
    while names[-1] != site and "." in names[-1]:
        names.append(parent_of(names[-1]))
    return names


def _can_be_registered(name: str) -> bool:
    try:
        normalise(name)
    except BadName:
        return False
    return True


def match_hosts(hosts: Iterable[str], *, by_hand: bool) -> dict[str, DomainMatch]:
    """Finds each host's domain. A feed's hosts match only imported names; a person may report others too."""
    candidates = {host: [] if is_address(host) else _candidates(host) for host in hosts}
    names = {name for each in candidates.values() for name in each}
    zones: dict[str, Zone] = {}
    for chunk in chunks(set(map(parent_of, names)), 5000):
        zones |= Zone.objects.in_bulk(chunk, field_name="name")
    known: dict[str, Domain] = {}
    for chunk in chunks((name for name in names if by_hand or parent_of(name) in zones), 5000):
        known |= {each.name: each for each in Domain.objects.filter(name__in=chunk).only("name", "zone", "active")}
    any_zone = by_hand and not Zone.objects.exists()
    return {host: _match(each, zones, known, by_hand, any_zone) for host, each in candidates.items()}


def _match(
    candidates: list[str], zones: dict[str, Zone], known: dict[str, Domain], by_hand: bool, any_zone: bool
) -> DomainMatch:
    if not candidates:
        return DomainMatch(reason=ADDRESS)
    for name in candidates:
        if name in zones and zones[name].listed_at and name != candidates[0]:
            break  # a zone of ours is not to blame for the names in it
        if name in known and known[name].zone_id:
            return DomainMatch(name, known[name].zone_id) if known[name].active else DomainMatch(reason=GONE)
    for name in reversed(candidates):
        if parent_of(name) in zones and name not in zones and _can_be_registered(name):
            return DomainMatch(name, zones[parent_of(name)].pk) if by_hand else DomainMatch(reason=UNKNOWN)
    if by_hand:
        for name in candidates:
            if name in known and not known[name].zone_id:
                return DomainMatch(name)
        if any_zone and _can_be_registered(candidates[-1]):
            return DomainMatch(candidates[-1])
    return DomainMatch(reason=OUTSIDE)
