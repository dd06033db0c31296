"""Finds the registered domain that a host belongs to."""

from collections.abc import Iterable
from typing import NamedTuple

from core.bulk import chunks
from scans.models import Domain, Zone
from scans.probes.names import BadName, is_address, normalise, parent_of, site_of

OUTSIDE = "outside our zones"
ADDRESS = "an IP address, not a domain"
GONE = "no longer in the zone"
UNKNOWN = "not imported yet"


class Match(NamedTuple):
    """A name to report, or the reason why there is none."""

    name: str = ""
    zone_id: int | None = None
    reason: str = ""


def _candidates(host: str) -> list[str]:
    """From the host up to its registrable domain, so that having imported the root does not make `com` a suspect."""
    names, site = [host], site_of(host)
    while names[-1] != site and "." in names[-1]:
        names.append(parent_of(names[-1]))
    return names


def _can_be_registered(name: str) -> bool:
    try:
        normalise(name)
    except BadName:
        return False
    return True


def match_hosts(hosts: Iterable[str], *, by_hand: bool) -> dict[str, Match]:
    """A feed's hosts match only imported names. A person may also report names that no import has brought."""
    candidates = {host: [] if is_address(host) else _candidates(host) for host in hosts}
    names = {name for each in candidates.values() for name in each}
    zones: dict[str, Zone] = {}
    for chunk in chunks(set(map(parent_of, names)), 5000):
        zones |= Zone.objects.in_bulk(chunk, field_name="name")
    known: dict[str, Domain] = {}
    for chunk in chunks((name for name in names if by_hand or parent_of(name) in zones), 5000):
        known |= {each.name: each for each in Domain.objects.filter(name__in=chunk).only("name", "zone", "active")}
    anything_goes = by_hand and not Zone.objects.exists()
    return {host: _match(each, zones, known, by_hand, anything_goes) for host, each in candidates.items()}


def _match(
    candidates: list[str], zones: dict[str, Zone], known: dict[str, Domain], by_hand: bool, anything_goes: bool
) -> Match:
    if not candidates:
        return Match(reason=ADDRESS)
    for name in candidates:
        if name in zones and zones[name].listed_at and name != candidates[0]:
            break  # a zone of ours is not to blame for the names in it
        if name in known and known[name].zone_id:
            return Match(name, known[name].zone_id) if known[name].active else Match(reason=GONE)
    for name in reversed(candidates):
        if parent_of(name) in zones and name not in zones and _can_be_registered(name):
            return Match(name, zones[parent_of(name)].pk) if by_hand else Match(reason=UNKNOWN)
    if by_hand:
        for name in candidates:
            if name in known and not known[name].zone_id:
                return Match(name)
        if anything_goes and _can_be_registered(candidates[-1]):
            return Match(candidates[-1])
    return Match(reason=OUTSIDE)
