"""Finds, locks, closes and ends the rows of cases. Whoever changes a case holds its domain's lock."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from abuse import follow_ups
from abuse.history import add_event
from abuse.models import Case, CaseUrl, MergedCase
from abuse.models.cases import CaseState, Outcome
from core import bulk
from scans.limits import cutoffs
from scans.models import Domain


def find_case(number: int) -> Case | None:
    """Finds the unexpired case that has this number, or that the one with this number was merged into."""
    if not 0 < number < 2**63:
        return None
    merged_into = MergedCase.objects.filter(pk=number).values_list("case", flat=True).first()
    return Case.objects.unexpired().select_related("domain", "owner").filter(pk=merged_into or number).first()


def close(cases: Sequence[Case], state: CaseState, outcome: Outcome, mitigated_at: datetime | None = None) -> None:
    for case in cases:
        case.state = state
        case.outcome = outcome
        case.needs_verdict = False
        case.mitigated_at = mitigated_at
        case.closed_at = timezone.now()
    bulk.save(Case, cases, ["state", "outcome", "needs_verdict", "mitigated_at", "closed_at"])
    follow_ups.cases_closed(cases)


def end_cases(cases: Iterable[Case], outcome: Outcome, reason: str) -> None:
    """Ends current cases whose domain has a new holder, or that have expired. Their URLs are no longer checked."""
    ended = list(cases)
    Case.objects.filter(pk__in=[case.pk for case in ended]).update(ended_at=timezone.now())
    CaseUrl.objects.filter(case__in=ended).update(check_at=None)
    add_event(ended, reason)
    close([case for case in ended if case.is_live], CaseState.LAPSED, outcome)


def current_cases(domain_ids: Collection[int]) -> dict[int, Case]:
    """Returns the current cases by domain id. It ends those that have expired and wait for the purge."""
    cases = list(Case.objects.current().filter(domain_id__in=domain_ids))
    if not cases:
        return {}
    cutoff = cutoffs()["web"]
    if expired := [case for case in cases if case.opened_at < cutoff]:
        end_cases(expired, Outcome.EXPIRED, "It has expired.")
    return {case.domain_id: case for case in cases if case.opened_at >= cutoff}


def of_present_holder() -> Q:
    """Selects the signals or URLs whose verdicts still count."""
    return Q(case__former_holder=False, case__opened_at__gte=cutoffs()["web"])


def lock_domains(domain_ids: Iterable[int]) -> list[Domain]:
    """Locks domains by id, as a scan does, to avoid a deadlock."""
    return list(Domain.objects.filter(pk__in=domain_ids).order_by("pk").select_for_update(no_key=True))


def lock_cases(cases: QuerySet[Case], ids: Collection[int]) -> list[Case]:
    """Locks the unexpired cases with these ids, and before them their domains."""
    domain_ids = Case.objects.filter(pk__in=ids).values_list("domain", flat=True)
    domains = {domain.pk: domain for domain in lock_domains(domain_ids)}
    chosen = cases.filter(pk__in=ids, opened_at__gte=cutoffs()["web"])
    locked = list(chosen.select_for_update().order_by("pk"))
    for case in locked:
        case.domain = domains[case.domain_id]
    return locked
