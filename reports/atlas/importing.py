"""Stores the answers that RIPE Atlas probes got. All files are read first, so an unreadable one changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from core import bulk
from core.audit import audit
from core.pieces import pieces
from reports.atlas.results import Lookup, ProbeAnswer
from reports.models import Sighting
from scans.importers.rows import Unreadable
from scans.limits import cutoffs
from scans.models import Domain

DATA_CLASS = "dns"
MAX_LOOKUPS = 500_000  # different ones in an import, which are held in memory
_CLOCK_SKEW = timedelta(minutes=10)
_COLUMNS = ["domain", *Lookup._fields, "measurement", "seen_at", "status", "value"]


@dataclass(slots=True)
class Outcome:
    stored: int = 0  # answers
    domain_ids: set[int] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)  # by cause

    def __str__(self) -> str:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.left_out.items() if count)
        stored = f"{self.stored:,} {'answer' if self.stored == 1 else 'answers'} stored"
        return f"{stored}; left out: {causes}" if causes else stored


def import_answers(answers: Iterable[ProbeAnswer | None], actor: str) -> Outcome:
    """Keeps the latest answer to each lookup, of these and those that are stored. Raises Unreadable."""
    outcome = Outcome()
    latest = _latest(answers, outcome.left_out)
    owners = _owners({lookup.name for lookup in latest})
    by_domain: dict[int, list[ProbeAnswer]] = defaultdict(list)
    for lookup, answer in latest.items():
        if lookup.name in owners:
            by_domain[owners[lookup.name]].append(answer)
        else:
            outcome.left_out["for names that have not been imported"] += 1
    if not by_domain:
        raise Unreadable(f"{outcome}.")
    for domain_ids in pieces(sorted(by_domain), 100):
        for domain_id in domain_ids:
            stored = _store(domain_id, by_domain[domain_id])
            outcome.stored += stored
            outcome.left_out["older than the same probe's latest"] += len(by_domain[domain_id]) - stored
    outcome.domain_ids = set(by_domain)
    audit(actor, "RIPE Atlas results imported", str(outcome))
    return outcome


def _latest(answers: Iterable[ProbeAnswer | None], left_out: Counter[str]) -> dict[Lookup, ProbeAnswer]:
    oldest = cutoffs()[DATA_CLASS]
    newest = timezone.now() + _CLOCK_SKEW
    latest: dict[Lookup, ProbeAnswer] = {}
    for answer in answers:
        if answer is None:
            left_out["that say nothing of A, AAAA, MX or NS records"] += 1
        elif answer.seen_at < oldest:
            left_out["too old to keep"] += 1
        elif answer.seen_at > newest:
            left_out["dated in the future"] += 1
        elif other := latest.get(answer.lookup):
            left_out["older than the same probe's latest"] += 1
            latest[answer.lookup] = max(other, answer, key=lambda each: each.seen_at)
        elif len(latest) < MAX_LOOKUPS:
            latest[answer.lookup] = answer
        else:
            raise Unreadable(f"There are over {MAX_LOOKUPS:,} different lookups. Import them in parts.")
    return latest


def _with_parents(name: str) -> list[str]:
    labels = name.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def _owners(names: Collection[str]) -> dict[str, int]:
    """Finds for each name the nearest domain at or above it, if there is one."""
    ids: dict[str, int] = {}
    for chunk in bulk.chunks({parent for name in names for parent in _with_parents(name)}, 10_000):
        ids.update(Domain.objects.filter(name__in=chunk).values_list("name", "pk"))
    return {name: ids[parent] for name in names for parent in reversed(_with_parents(name)) if parent in ids}


@transaction.atomic
def _store(domain_id: int, answers: list[ProbeAnswer]) -> int:
    list(Domain.objects.filter(pk=domain_id).select_for_update().values("pk"))  # two imports take turns
    stored_at: dict[Lookup, datetime] = {}
    row_ids: dict[Lookup, list[int]] = defaultdict(list)
    for pk, seen_at, *key in Sighting.objects.filter(domain_id=domain_id).values_list("pk", "seen_at", *Lookup._fields):
        stored_at[Lookup(*key)] = seen_at
        row_ids[Lookup(*key)].append(pk)
    newer = [each for each in answers if each.seen_at >= stored_at.get(each.lookup, each.seen_at)]
    for chunk in bulk.chunks((pk for each in newer for pk in row_ids[each.lookup]), 10_000):
        Sighting.objects.filter(pk__in=chunk).delete()
    rows = (
        (domain_id, *each.lookup, each.measurement, each.seen_at, each.status, value)
        for each in newer
        for value in each.values or [""]
    )
    bulk.insert(Sighting, _COLUMNS, rows)
    return len(newer)
