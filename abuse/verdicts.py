"""Confirms and dismisses cases, and reverses those verdicts."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from django.db import transaction
from django.db.models import prefetch_related_objects
from django.utils import timezone

from abuse import case_reports, follow_ups, mitigation
from abuse.decision import Decision, Seen
from abuse.domain_cases import SUMMARY, key_of, summarise
from abuse.history import add_event
from abuse.lifecycle import close, lock_cases
from abuse.models import Case, CaseEvent, CaseSignal, CaseUrl, Disclosure, Notice, Report
from abuse.models.cases import Abuse, CaseState, Origin, Outcome, Verdict
from abuse.models.notices import Delivery
from core import bulk
from core.audit import audit
from scans.traffic.patterns import much_visited

_DECIDED = (
    "state",
    "needs_verdict",
    "verdict",
    "abuse",
    "origin",
    "decided_at",
    "decided_by",
    "confirmation",
    "confirmed_at",
)


def _audit(actor: str, action: str, cases: Collection[Case]) -> None:
    if cases:
        audit(actor, action, "case " + ", ".join(str(case.pk) for case in cases))


def _save(decisions: Sequence[Decision], actor: str, note: str) -> None:
    cases = [each.case for each in decisions]
    visited = much_visited([case.domain_id for case in cases])
    for each in decisions:
        summarise(each.case, each.signals, each.urls, each.case.domain_id in visited)
    urls = (url for each in decisions for url in (*each.confirmed, *each.dismissed))
    bulk.save(CaseUrl, urls, ["verdict", "decided_at", "check_at"])
    bulk.save(CaseSignal, (signal for each in decisions for signal in each.signals), ["verdict"])
    bulk.save(Case, cases, [*_DECIDED, *SUMMARY])
    together = f", one of {len(cases)} decided together" if len(cases) > 1 else ""
    events = (CaseEvent(case=each.case, actor=actor, what=each.describe(together), note=note) for each in decisions)
    CaseEvent.objects.bulk_create(events)


def _follow_up(decisions: Sequence[Decision]) -> None:
    follow_ups.cases_confirmed([each.case for each in decisions if each.is_news])
    dismissed = [each.case for each in decisions if each.case.verdict == Verdict.DISMISSED]
    close(dismissed, CaseState.DISMISSED, Outcome.DISMISSED)
    for each in decisions:
        if each.was_confirmed and not each.is_news:
            mitigation.close_if_gone(each.case)


@transaction.atomic
def decide(
    case_ids: Collection[int],
    verdict: str,
    actor: str,
    note: str = "",
    abuse: str = "",
    origin: str = "",
    seen: Mapping[int, Seen] | None = None,
) -> list[Case]:
    """Confirms or dismisses what waits for a verdict in these cases, and returns the cases that changed.

    `seen` limits that, by case id, to what the analyst was shown. Each case keeps its origin unless one is given.
    """
    if verdict not in Verdict.values or abuse not in ("", *Abuse.values) or origin not in ("", *Origin.values):
        raise ValueError("a verdict is confirmed or dismissed, with a known kind of abuse and origin")
    locked = lock_cases(Case.objects.undecided(), case_ids)
    now = timezone.now()  # one for all, so that none of them counts as known before another
    prefetch_related_objects(locked, "urls", "signals")
    reports = defaultdict(list)
    for report in Report.objects.filter(domain__in=[case.domain_id for case in locked], verified_at=None):
        reports[report.domain_id].append(report)
    shown = seen or {}
    decisions = [Decision(case, verdict, shown.get(case.pk, Seen()), reports[case.domain_id], now) for case in locked]
    decisions = [each for each in decisions if not each.is_outdated]
    for each in decisions:
        each.apply(actor, abuse, origin)
    _save(decisions, actor, note)
    _follow_up(decisions)
    case_reports.verify(report for each in decisions for report in each.covered_reports())
    cases = [each.case for each in decisions]
    _audit(actor, f"cases {verdict}", cases)
    return cases


def decide_domains(names: Collection[str], verdict: str, actor: str, note: str = "") -> list[Case]:
    """Decides the undecided cases of these domains."""
    case_ids = list(Case.objects.filter(domain__name__in=names).values_list("pk", flat=True))
    return decide(case_ids, verdict, actor, note)


def _reopen(case: Case) -> None:
    """Puts a current case before the analysts again, with the reports that its verdicts verified."""
    keys = {key_of(url) for url in case.urls.all()}
    verified = case.domain.reports.filter(verified_at__gte=case.opened_at)
    reports = [report.pk for report in verified if case_reports.url_key(case.domain, report.url) in keys]
    Report.objects.filter(pk__in=reports).update(verified_at=None)
    case.state = CaseState.OPEN
    case.needs_verdict = True
    case.closed_at = None


@transaction.atomic
def reverse(case_ids: Collection[int], actor: str, note: str = "") -> list[Case]:
    """Takes back all verdicts of these cases, and cancels whatever still waits to be sent about them."""
    cases = lock_cases(Case.objects.exclude(verdict=""), case_ids)
    CaseUrl.objects.filter(case__in=cases).update(verdict="", decided_at=None, check_at=None)
    CaseSignal.objects.filter(case__in=cases).update(verdict="")
    visited = much_visited([case.domain_id for case in cases])
    for case in cases:
        if case.ended_at:
            case.state = CaseState.LAPSED
        else:
            _reopen(case)
        case.verdict = case.abuse = case.decided_by = case.outcome = ""
        case.decided_at = case.confirmed_at = case.mitigated_at = None
        summarise(case, list(case.signals.all()), case.urls.all(), case.domain_id in visited)
        case.save()
    case_reports.update_watching({case.domain_id for case in cases if not case.ended_at})
    for model in (Notice, Disclosure):
        waiting = model.objects.filter(case__in=cases, state=Delivery.QUEUED)
        waiting.update(state=Delivery.CANCELLED, trouble="The verdict was reversed.")
    add_event(cases, "Reversed the verdict.", actor=actor, note=note)
    for case in cases:
        follow_ups.verdict_reversed(case)
    _audit(actor, "verdicts reversed", cases)
    return cases
