"""What analysts do to cases: decide, reverse, assign and annotate. And what their verdicts say of the signals."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from abuse.models import Case, CaseEvent, Disclosure, Notice, Report
from abuse.models.cases import DECIDED, Abuse, Origin, State
from abuse.models.notices import Delivery
from classification.policy import current_thresholds
from classification.signals import abuse_signals
from core.audit import audit
from scans.limits import cutoffs
from scans.models import Domain
from schedules.due_times import reschedule

_USUAL_ABUSE = {
    "phishing": Abuse.PHISHING,
    "fake_shop": Abuse.FAKE_SHOP,
    "lookalike": Abuse.IMPERSONATION,
    "fast_flux": Abuse.BOTNET,
    "generated_name": Abuse.BOTNET,
}
EXPORTED = ("case", "domain", "problem", "verdict", "abuse", "origin", "score", "url", "flagged_at", "decided_at", "by")


def usual_abuse(problem: str) -> str:
    return _USUAL_ABUSE.get(problem, Abuse.OTHER)


def _locked(cases: QuerySet[Case], ids: Collection[int]) -> list[Case]:
    """Their domains are locked first, in the order in which a scan's verdict locks them."""
    domains = Domain.objects.filter(pk__in=Case.objects.filter(pk__in=ids).values("domain")).order_by("pk")
    list(domains.select_for_update(no_key=True).values_list("pk"))
    return list(cases.filter(pk__in=ids, opened_at__gte=cutoffs()["web"]).select_for_update().order_by("pk"))


def record(cases: Iterable[Case], actor: str, what: str, note: str = "") -> None:
    CaseEvent.objects.bulk_create(CaseEvent(case=case, actor=actor, what=what, note=note) for case in cases)


def _audit(actor: str, action: str, cases: Collection[Case]) -> None:
    if cases:
        audit(actor, action, "case " + ", ".join(str(case.pk) for case in cases))


@transaction.atomic
def decide(
    case_ids: Collection[int], verdict: str, actor: str, note: str = "", abuse: str = "", origin: str = ""
) -> list[Case]:
    """Gives the cases that were still undecided. Each keeps its own origin unless one is given."""
    if verdict not in DECIDED or abuse not in ("", *Abuse.values) or origin not in ("", *Origin.values):
        raise ValueError("a verdict is confirmed or dismissed, with a known kind of abuse and origin")
    cases, now = _locked(Case.objects.undecided(), case_ids), timezone.now()
    groups: dict[str, list[Case]] = {}
    for case in cases:
        case.state, case.decided_at, case.decided_by = verdict, now, actor
        if verdict == State.CONFIRMED:
            case.abuse, case.origin = abuse or usual_abuse(case.problem), origin or case.origin
        groups.setdefault(case.abuse, []).append(case)
    for kind, group in groups.items():
        values = {"state": verdict, "decided_at": now, "decided_by": actor, "abuse": kind}
        values |= {"origin": origin} if origin and kind else {}
        Case.objects.filter(pk__in=[case.pk for case in group]).update(**values)
        what = f"Confirmed as {Abuse(kind).label}" if kind else "Dismissed"
        record(group, actor, what + (f", one of {len(cases)} decided together." if len(cases) > 1 else "."), note)
    domains = {case.domain_id for case in cases}
    Report.objects.filter(domain__in=domains, verified_at=None).update(verified_at=now)
    Domain.objects.filter(pk__in=domains).update(reported_at=None)
    reschedule(domains)
    _audit(actor, f"cases {verdict}", cases)
    return cases


def decide_domains(names: Collection[str], verdict: str, actor: str, note: str = "") -> list[Case]:
    """Every undecided case of these domains."""
    return decide(list(Case.objects.filter(domain__name__in=names).values_list("pk", flat=True)), verdict, actor, note)


def _watch_again(case: Case) -> None:
    """The reports that this verdict verified are open again, unless a later verdict on the domain covers them."""
    later = Case.objects.filter(domain=case.domain_id, decided_at__gte=case.decided_at).order_by("decided_at")
    verified = Report.objects.filter(domain=case.domain_id, verified_at=case.decided_at)
    verified.update(verified_at=later.values_list("decided_at", flat=True).first())


@transaction.atomic
def reverse(case_ids: Collection[int], actor: str, note: str = "") -> list[Case]:
    """The cases are open again, and whatever still waits to be sent about them is cancelled."""
    cases = _locked(Case.objects.filter(state__in=DECIDED), case_ids)
    reversed_cases = Case.objects.filter(pk__in=[case.pk for case in cases])
    reversed_cases.update(state=State.OPEN, decided_at=None, decided_by="", abuse="")
    reversed_cases.exclude(ended_at=None).update(state=State.LAPSED)
    current = [case for case in cases if not case.ended_at]
    for case in current:
        _watch_again(case)
    unverified = Report.objects.filter(domain=OuterRef("pk"), verified_at=None).order_by("-reported_at")
    Domain.objects.filter(pk__in={case.domain_id for case in current}).update(
        reported_at=Subquery(unverified.values("reported_at")[:1])
    )
    reschedule({case.domain_id for case in current})
    for model in (Notice, Disclosure):
        waiting = model.objects.filter(case__in=cases, state=Delivery.QUEUED)
        waiting.update(state=Delivery.CANCELLED, trouble="The verdict was reversed.")
    record(cases, actor, "Reversed the verdict.", note)
    _audit(actor, "verdicts reversed", cases)
    return cases


@transaction.atomic
def assign(case_ids: Collection[int], owner: User | None, actor: str) -> list[Case]:
    cases = [case for case in _locked(Case.objects.all(), case_ids) if case.owner_id != (owner and owner.pk)]
    Case.objects.filter(pk__in=[case.pk for case in cases]).update(owner=owner)
    record(cases, actor, f"Assigned to {owner}." if owner else "Left without an owner.")
    return cases


@transaction.atomic
def plan(case: Case, deadline: datetime, on_hold: bool, actor: str) -> None:
    same = Case.objects.undecided().filter(pk=case.pk)
    if same.exclude(deadline=deadline).update(deadline=deadline):
        record([case], actor, f"Moved the deadline to {deadline:%Y-%m-%d %H:%M} UTC.")
    state = State.ON_HOLD if on_hold else State.OPEN
    if same.exclude(state=state).update(state=state):
        record([case], actor, "Put on hold." if on_hold else "Taken off hold.")


@dataclass(frozen=True, slots=True)
class Precision:
    signal: str
    title: str
    threshold: float
    confirmed: int
    dismissed: int
    undecided: int

    @property
    def percent(self) -> float | None:
        """None until there is a verdict."""
        decided = self.confirmed + self.dismissed
        return 100 * self.confirmed / decided if decided else None


def precision() -> list[Precision]:
    cases = Case.objects.unexpired()
    rows = cases.values_list("problem", "state").annotate(count=Count("pk")).order_by()
    counts = Counter({(problem, state): count for problem, state, count in rows})
    return [
        Precision(
            signal,
            abuse_signals()[signal].title,
            threshold,
            counts[signal, State.CONFIRMED],
            counts[signal, State.DISMISSED],
            counts[signal, State.OPEN] + counts[signal, State.ON_HOLD],
        )
        for signal, threshold in current_thresholds().items()
    ]


def exported() -> Iterator[dict[str, Any]]:
    """Each standing verdict as a label, with the keys of EXPORTED."""
    cases = Case.objects.unexpired().filter(state__in=DECIDED).order_by("pk")
    columns = ("pk", "domain__name", "problem", "state", "abuse", "origin", "score", "url")
    for *plain, opened_at, decided_at, by in cases.values_list(
        *columns, "opened_at", "decided_at", "decided_by"
    ).iterator(2000):
        times = (at and at.isoformat(timespec="seconds") for at in (opened_at, decided_at))
        yield dict(zip(EXPORTED, (*plain, *times, by), strict=True))
