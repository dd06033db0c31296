"""Confirms and dismisses cases, and reverses those verdicts."""

from collections import defaultdict
from collections.abc import Collection

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from abuse.history import add_event
from abuse.lifecycle import lock_cases
from abuse.models import Case, Disclosure, Notice, Report
from abuse.models.cases import DECIDED, Abuse, CaseState, Origin
from abuse.models.notices import Delivery
from classification.signals import abuse_signals
from core.audit import audit
from scans.models import Domain
from schedules.due_times import reschedule


def usual_abuse(problem: str) -> str:
    """Returns the kind of abuse that a case is confirmed as, unless the analyst chooses another."""
    signal = abuse_signals().get(problem)
    return signal.usual_abuse if signal else Abuse.OTHER


def _audit(actor: str, action: str, cases: Collection[Case]) -> None:
    if cases:
        audit(actor, action, "case " + ", ".join(str(case.pk) for case in cases))


@transaction.atomic
def decide(
    case_ids: Collection[int], verdict: str, actor: str, note: str = "", abuse: str = "", origin: str = ""
) -> list[Case]:
    """Confirms or dismisses cases, and returns those that were undecided. Each keeps its origin unless one is given."""
    if verdict not in DECIDED or abuse not in ("", *Abuse.values) or origin not in ("", *Origin.values):
        raise ValueError("a verdict is confirmed or dismissed, with a known kind of abuse and origin")
    cases = lock_cases(Case.objects.undecided(), case_ids)
    now = timezone.now()
    by_abuse: dict[str, list[Case]] = defaultdict(list)  # dismissed cases are under ""
    for case in cases:
        case.state = verdict
        case.decided_at = now
        case.decided_by = actor
        if verdict == CaseState.CONFIRMED:
            case.abuse = abuse or usual_abuse(case.problem)
            case.origin = origin or case.origin
        by_abuse[case.abuse].append(case)
    together = f", one of {len(cases)} decided together" if len(cases) > 1 else ""
    for kind, group in by_abuse.items():
        values = {"state": verdict, "decided_at": now, "decided_by": actor, "abuse": kind}
        if kind and origin:
            values["origin"] = origin
        Case.objects.filter(pk__in=[case.pk for case in group]).update(**values)
        outcome = f"Confirmed as {Abuse(kind).label}" if kind else "Dismissed"
        add_event(group, f"{outcome}{together}.", actor=actor, note=note)
    domains = {case.domain_id for case in cases}
    Report.objects.filter(domain__in=domains, verified_at=None).update(verified_at=now)
    Domain.objects.filter(pk__in=domains).update(reported_at=None)
    reschedule(domains)
    _audit(actor, f"cases {verdict}", cases)
    return cases


def decide_domains(names: Collection[str], verdict: str, actor: str, note: str = "") -> list[Case]:
    """Decides every undecided case of these domains."""
    case_ids = list(Case.objects.filter(domain__name__in=names).values_list("pk", flat=True))
    return decide(case_ids, verdict, actor, note)


def _reopen_reports(case: Case) -> None:
    """Reopens the reports that this verdict verified, unless a later verdict on the domain covers them."""
    later = Case.objects.filter(domain=case.domain_id, decided_at__gte=case.decided_at).order_by("decided_at")
    verified = Report.objects.filter(domain=case.domain_id, verified_at=case.decided_at)
    verified.update(verified_at=later.values_list("decided_at", flat=True).first())


@transaction.atomic
def reverse(case_ids: Collection[int], actor: str, note: str = "") -> list[Case]:
    """Reopens decided cases, and cancels whatever still waits to be sent about them."""
    cases = lock_cases(Case.objects.filter(state__in=DECIDED), case_ids)
    reversed_cases = Case.objects.filter(pk__in=[case.pk for case in cases])
    reversed_cases.update(state=CaseState.OPEN, decided_at=None, decided_by="", abuse="")
    reversed_cases.exclude(ended_at=None).update(state=CaseState.LAPSED)
    current = [case for case in cases if not case.ended_at]
    for case in current:
        _reopen_reports(case)
    unverified = Report.objects.filter(domain=OuterRef("pk"), verified_at=None).order_by("-reported_at")
    Domain.objects.filter(pk__in={case.domain_id for case in current}).update(
        reported_at=Subquery(unverified.values("reported_at")[:1])
    )
    reschedule({case.domain_id for case in current})
    for model in (Notice, Disclosure):
        waiting = model.objects.filter(case__in=cases, state=Delivery.QUEUED)
        waiting.update(state=Delivery.CANCELLED, trouble="The verdict was reversed.")
    add_event(cases, "Reversed the verdict.", actor=actor, note=note)
    _audit(actor, "verdicts reversed", cases)
    return cases
