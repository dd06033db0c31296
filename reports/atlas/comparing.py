"""Sets what RIPE Atlas probes saw beside what our scan that is nearest in time saw. Nothing has expired."""

from bisect import bisect
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Literal, NamedTuple

from django.db.models import QuerySet

from reports.atlas.importing import DATA_CLASS
from reports.atlas.results import KINDS, Lookup
from reports.map.extraction import MAX_TARGETS
from reports.map.reading import Node
from reports.models import Sighting
from scans.limits import cutoffs
from scans.models import Domain, Observation
from scans.observations import decode_facts, read_observations
from scans.probes.dns.facts import DnsFacts

Verdict = Literal["differs", "could_not_tell", "not_scanned", "same"]
_ORDER: tuple[Verdict, ...] = ("differs", "could_not_tell", "not_scanned", "same")
_CERTAIN = ("ok", "nodata", "nxdomain")
_WORDS = {"nodata": "no such record", "nxdomain": "no such name", "timeout": "no reply", "cname_loop": "an alias loop"}


class Seen(NamedTuple):
    """An answer, as a probe or a scan got it."""

    status: str
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join(self.values) or _WORDS.get(self.status, self.status.upper())


@dataclass(slots=True)
class Comparison:
    """The probes that got one answer to one question, and what we got at about that time."""

    name: str
    record_type: str
    theirs: Seen
    ours: Seen | None
    verdict: Verdict
    seen_at: datetime  # by the last of the probes
    scanned_at: datetime | None
    probes: set[int] = field(default_factory=set)
    measurements: set[int] = field(default_factory=set)


def sightings() -> QuerySet[Sighting]:
    return Sighting.objects.filter(seen_at__gte=cutoffs()[DATA_CLASS])


def sightings_of(node: Node) -> QuerySet[Sighting]:
    """Finds the answers that name an address or a server."""
    record_types = [record_type for record_type, kind in KINDS.items() if kind == node.kind]
    return sightings().filter(value=node.name, record_type__in=record_types)


def compare(domain: Domain) -> list[Comparison]:
    """Groups the answers about a domain and its hosts. Those that differ from ours come first."""
    rows = sightings().filter(domain=domain).order_by(*Lookup._fields, "value")
    answers = groupby(
        rows.values_list(*Lookup._fields, "status", "measurement", "seen_at", "value"), lambda row: row[:-1]
    )
    scans = _Scans(domain)
    groups: dict[tuple[str, str, Seen, Seen | None], Comparison] = {}
    for (name, record_type, probe, _, _, status, measurement, seen_at), records in answers:
        theirs = Seen(status, tuple(sorted(row[-1] for row in records if row[-1])))
        scanned_at, facts = scans.nearest(seen_at)
        own = _our_answers(facts, domain.name, name, record_type) if facts else []
        ours = theirs if theirs in own else next(iter(own), None)
        new = Comparison(name, record_type, theirs, ours, _verdict(theirs, ours), seen_at, scanned_at)
        group = groups.setdefault((name, record_type, theirs, ours), new)
        group.probes.add(probe)
        group.measurements.add(measurement)
        if seen_at > group.seen_at:
            group.seen_at = seen_at
            group.scanned_at = scanned_at
    return sorted(groups.values(), key=lambda each: (_ORDER.index(each.verdict), -len(each.probes), each.name))


def _verdict(theirs: Seen, ours: Seen | None) -> Verdict:
    if ours is None:
        return "not_scanned"
    if theirs.status not in _CERTAIN or ours.status not in _CERTAIN:
        return "could_not_tell"
    return "same" if theirs == ours else "differs"


def _our_answers(facts: DnsFacts, domain: str, name: str, record_type: str) -> list[Seen]:
    """Lists what the scan got for this question. For name servers, the zone and its parent may each have a list."""
    if facts.status == "nxdomain":
        return [Seen("nxdomain")]
    found = []
    if record_type in ("A", "AAAA"):
        if host := facts.hosts.get(name):
            answer = host.a if record_type == "A" else host.aaaa
            found.append(Seen(answer.status, answer.values))
    elif name == domain:
        if record_type in facts.records:
            answer = facts.records[record_type]
            found.append(
                Seen(answer.status, tuple(mx.host for mx in facts.mx) if record_type == "MX" else answer.values)
            )
        if record_type == "NS" and facts.delegation and facts.delegation.servers:
            found.append(Seen("ok", facts.delegation.servers))
    return [Seen(each.status, tuple(sorted(set(each.values))[:MAX_TARGETS])) for each in found]


class _Scans:
    """A domain's DNS scans, each of which is read when it is first needed."""

    def __init__(self, domain: Domain) -> None:
        self._domain_id = domain.pk
        kept = Observation.objects.filter(domain=domain, kind="dns", collected_at__gte=cutoffs()[DATA_CLASS])
        self._times = sorted(kept.filter(failure="").values_list("collected_at", flat=True))
        self._facts: dict[datetime, DnsFacts | None] = {}

    def nearest(self, moment: datetime) -> tuple[datetime | None, DnsFacts | None]:
        if not self._times:
            return None, None
        after = bisect(self._times, moment)
        at = min(self._times[max(0, after - 1) : after + 1], key=lambda time: abs(time - moment))
        if at not in self._facts:
            stored = read_observations([(self._domain_id, at, "dns")])
            self._facts[at] = decode_facts(stored[self._domain_id]).get("dns")
        return at, self._facts[at]
