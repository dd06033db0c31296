"""Closes a confirmed case when its abuse has stopped, and brings it back when that returns."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from abuse import case_urls, follow_ups
from abuse.history import add_event
from abuse.lifecycle import close, lock_cases
from abuse.models import Case, CaseUrl
from abuse.models.case_items import UrlState
from abuse.models.cases import CaseState, Outcome, Verdict
from core.audit import audit

SAME_INCIDENT = timedelta(days=30)  # a page that is back within this time brings its case back


def _confirmed_urls(case: Case) -> QuerySet[CaseUrl]:
    return case.urls.filter(verdict=Verdict.CONFIRMED)


def close_if_gone(case: Case) -> None:
    """Closes a confirmed case whose confirmed pages are all gone, unless a new one waits for its verdict."""
    if case.state != CaseState.CONFIRMED or case.needs_verdict:
        return
    if gone_at := case_urls.gone_at(case):
        add_event([case], "Closed as mitigated: all its confirmed pages are gone.")
        close([case], CaseState.MITIGATED, Outcome.REMOVED, gone_at)


def _mitigate(case: Case, outcome: Outcome, at: datetime, actor: str = "", note: str = "") -> None:
    """Closes a case whose pages are out of reach. They are still checked, in case they come back."""
    _confirmed_urls(case).exclude(state=UrlState.GONE).update(state=UrlState.GONE, gone_at=at, obstacle="")
    if not case.domain.active:
        _confirmed_urls(case).update(check_at=timezone.now())  # the check waits for the name's return, and no longer
    add_event([case], f"Closed as mitigated: {outcome.label}.", actor=actor, note=note)
    close([case], CaseState.MITIGATED, outcome, at)


@transaction.atomic
def mark_suspended(case: Case, at: datetime | None = None, actor: str = "", since: datetime | None = None) -> None:
    """Closes a confirmed case because its name was suspended. It is safe to call twice.

    Pages that went after `since`, when the suspension was asked for, count as taken down by it.
    """
    for locked in lock_cases(Case.objects.all(), [case.pk]):  # a later case may have taken its place
        went_with_it = since and locked.outcome == Outcome.REMOVED and (locked.mitigated_at or since) > since
        if locked.state == CaseState.CONFIRMED or locked.outcome == Outcome.LEFT_ZONE or went_with_it:
            _mitigate(locked, Outcome.SUSPENDED, at or locked.mitigated_at or timezone.now(), actor)
    case.refresh_from_db()


@transaction.atomic
def close_by_hand(case_ids: Collection[int], actor: str, note: str = "") -> list[Case]:
    """Closes confirmed cases whose end our checks cannot see. Returns those that it closed."""
    cases = lock_cases(Case.objects.filter(state=CaseState.CONFIRMED, needs_verdict=False), case_ids)
    for case in cases:
        _mitigate(case, Outcome.BY_HAND, timezone.now(), actor, note)
        audit(actor, "case closed as mitigated", f"case {case.pk}")
    return cases


def close_departed(**_: Any) -> None:
    """Closes the confirmed cases of names that have left the zone."""
    departed = Case.objects.filter(state=CaseState.CONFIRMED, domain__active=False)
    for pk in list(departed.values_list("pk", flat=True)):
        with transaction.atomic():
            for case in lock_cases(Case.objects.filter(state=CaseState.CONFIRMED), [pk]):
                if not case.domain.active:
                    _mitigate(case, Outcome.LEFT_ZONE, case.domain.cancelled_at or timezone.now())


def reopen(case: Case, seen_at: datetime) -> bool:
    """Brings back a mitigated case whose page was seen up. Returns False if that is too late to be one incident."""
    if case.state != CaseState.MITIGATED or not case.mitigated_at or seen_at - case.mitigated_at > SAME_INCIDENT:
        return False
    case.state = CaseState.CONFIRMED
    case.needs_verdict = case.urls.filter(verdict="").exists()
    case.outcome = ""
    case.mitigated_at = None
    case.closed_at = None
    case.save(update_fields=["state", "needs_verdict", "outcome", "mitigated_at", "closed_at"])
    return True


def note_return(case: Case) -> None:
    """Records that a confirmed page is up again, which is worth another notice."""
    case.confirmation += 1
    case.confirmed_at = timezone.now()
    case.save(update_fields=["confirmation", "confirmed_at"])
    add_event([case], "A confirmed page is up again.")
    follow_ups.case_returned(case)
