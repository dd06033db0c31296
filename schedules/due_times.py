"""Keeps `Domain.due_at`, which is the time of a domain's next scan and nothing else.

Whether a scan is under way is told by its job. An import gives a new registration its first due time, and a name that
leaves the zone has none. Every other due time is worked out by the planner and written here.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import bulk
from scans.models import Domain
from scans.models.domains import NEW_FOR
from scans.probes.dns.facts import DnsFacts
from schedules.models import Replan
from schedules.operations.controls import request_replan
from schedules.planning import History, Plan, Planner

REPLAN_STEP = 20_000  # domains


@dataclass(frozen=True, slots=True)
class Schedule:
    """A domain's past scans, and the plan for its next ones."""

    domain_id: int
    history: History
    plan: Plan

    @property
    def awaits_retry(self) -> bool:
        return any(kind in self.plan.due for kind in self.history.retries)


def awaits_delegation(domain: Domain, dns: DnsFacts | None, now: datetime) -> bool:
    """Is it a new name that the zone does not publish yet? The registry's database is ahead of its name servers."""
    is_new = any(since and now - since < NEW_FOR for since in (domain.new_at, domain.redelegated_at))
    return is_new and dns is not None and dns.status == "nxdomain"


def due_domains(moment: datetime) -> QuerySet[Domain]:
    return Domain.objects.filter(due_at__lte=moment)


def save(schedules: Sequence[Schedule]) -> None:
    """The caller has locked the domains."""
    rows = [(each.domain_id, each.plan.look_again_at, bulk.to_json(each.history)) for each in schedules]
    bulk.update(Domain, ["due_at", "history"], rows)


def assuming_success(
    planner: Planner, domain: Domain, history: History, kinds: Collection[str], now: datetime
) -> Schedule:
    """Plans for a domain whose scan of these types starts now. The scan enters the history only when it ends."""
    expected = History(history.last | dict.fromkeys(kinds, now.timestamp()))
    expected.retries = {kind: retry for kind, retry in history.retries.items() if kind not in kinds}
    expected.undelegated = {kind: misses for kind, misses in history.undelegated.items() if kind not in kinds}
    return Schedule(domain.pk, history, planner.plan(domain, now, expected))


@transaction.atomic
def reschedule(domain_ids: Collection[int]) -> None:
    """Works out these domains' due times again, after a change to something that their schedule depends on."""
    for chunk in bulk.chunks(sorted(domain_ids), 5000):
        domains = Domain.objects.filter(pk__in=chunk).order_by("pk").select_for_update(no_key=True)
        planner, now = Planner(chunk), timezone.now()
        bulk.update(Domain, ["due_at"], [(domain.pk, planner.plan(domain, now).look_again_at) for domain in domains])


def on_registry_data_changed(domain_ids: Collection[int], **_: object) -> None:
    if len(domain_ids) < REPLAN_STEP:
        reschedule(domain_ids)
    else:
        request_replan()


def replan_some(moment: datetime | None = None) -> None:
    """Takes one step of the pass that follows a change to the schedule. It only ever brings due times forward."""
    if not Replan.objects.exists():
        return
    with transaction.atomic():
        if not (replan := Replan.objects.select_for_update(skip_locked=True).first()):
            return
        domains = list(Domain.objects.filter(pk__gt=replan.after_id).order_by("pk")[:REPLAN_STEP])
        planner, now = Planner([domain.pk for domain in domains]), moment or timezone.now()
        sooner = []
        for domain in domains:
            due_at = planner.plan(domain, now).look_again_at
            if due_at and (domain.due_at is None or due_at < domain.due_at):
                sooner.append((domain.pk, due_at))
        bulk.update(Domain, ["due_at"], sooner)
        if len(domains) < REPLAN_STEP:
            replan.delete()
        else:
            Replan.objects.filter(pk=replan.pk).update(after_id=domains[-1].pk)
