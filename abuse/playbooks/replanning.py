"""Plans the cases that no turn of their own has brought up to date."""

from django.db import transaction
from django.db.models import Q

from abuse import lifecycle
from abuse.models import Case, PlaybookRun
from abuse.models.cases import CaseState
from abuse.playbooks.planning import plan


def plan_waiting(limit: int) -> None:
    """Plans the confirmed cases that have no run yet, or whose playbook may have changed."""
    # A case that has a new page to decide is not closed when its confirmed ones go, so no event tells of that.
    kept_open = Q(needs_verdict=True, playbook_run__due_at__isnull=False)
    waiting = Case.objects.unexpired().filter(Q(playbook_run=None) | Q(playbook_run__stale=True) | kept_open)
    confirmed = Case.objects.filter(state=CaseState.CONFIRMED)
    for pk in list((waiting & confirmed).order_by("needs_verdict").values_list("pk", flat=True)[:limit]):
        with transaction.atomic():
            for case in lifecycle.lock_cases(confirmed, [pk]):
                plan(case)


def playbooks_changed() -> None:
    """Plans the first cases again at once, and leaves the others to the periodic task."""
    PlaybookRun.objects.filter(paused_at=None).update(stale=True)
    transaction.on_commit(lambda: plan_waiting(100))
