"""Finds the domains that someone has named, for a run or a category's list."""

from collections.abc import Iterable

from core import bulk
from scans.importers.reading import zone_name
from scans.importers.rows import Unreadable
from scans.models import Domain, Zone
from scans.probes.names import BadName, normalise
from scans.probes.text import clean

_SHOWN = 10


def known_domains(typed: Iterable[str]) -> list[Domain]:
    """Finds the named domains. Raises ValueError, listing each entry that is no name or has not been imported."""
    names = set()
    problems = []
    for text in typed:
        try:
            names.add(normalise(text))
        except BadName as error:
            problems.append(f"{clean(text, 80)}: {error}")
    found = [each for chunk in bulk.chunks(names, 5000) for each in Domain.objects.filter(name__in=chunk).only("name")]
    problems += [f"{name}: it has not been imported" for name in sorted(names - {each.name for each in found})]
    if problems:
        more = f"; and {len(problems) - _SHOWN:,} more" if len(problems) > _SHOWN else ""
        raise ValueError("; ".join(problems[:_SHOWN]) + more)
    return found


def domains_for_run(names: list[str], zone: str) -> list[Domain] | Zone:
    """Finds the named domains, or a zone that has active ones. Raises ValueError."""
    if bool(names) == bool(zone):
        raise ValueError("give either names or a zone")
    if names:
        return known_domains(names)
    try:
        found = Zone.objects.filter(name=zone_name(zone)).first()
    except Unreadable as error:
        raise ValueError(str(error).rstrip(".")) from None
    if found is None or not Domain.objects.filter(zone=found, active=True).exists():
        raise ValueError("no active domain is in that zone")
    return found
