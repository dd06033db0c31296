"""Sets who works on a case, and by when."""

from collections.abc import Collection
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction

from abuse.history import add_event
from abuse.lifecycle import lock_cases
from abuse.models import Case
from abuse.models.cases import UNDECIDED, CaseState


@transaction.atomic
def assign(case_ids: Collection[int], owner: User | None, actor: str) -> list[Case]:
    """Gives the cases to an owner, or to nobody. Returns those that changed."""
    owner_id = owner.pk if owner else None
    cases = [case for case in lock_cases(Case.objects.all(), case_ids) if case.owner_id != owner_id]
    Case.objects.filter(pk__in=[case.pk for case in cases]).update(owner=owner)
    add_event(cases, f"Assigned to {owner}." if owner else "Left without an owner.", actor=actor)
    return cases


@transaction.atomic
def set_deadline(case: Case, deadline: datetime, on_hold: bool, actor: str) -> None:
    """Sets the deadline of an undecided case, and puts it on hold or takes it off."""
    lock_cases(Case.objects.all(), [case.pk])
    row = Case.objects.undecided().filter(pk=case.pk)
    if row.exclude(deadline=deadline).update(deadline=deadline):
        add_event([case], f"Moved the deadline to {deadline:%Y-%m-%d %H:%M} UTC.", actor=actor)
    state = CaseState.ON_HOLD if on_hold else CaseState.OPEN
    if row.filter(state__in=UNDECIDED).exclude(state=state).update(state=state):
        add_event([case], "Put on hold." if on_hold else "Taken off hold.", actor=actor)
