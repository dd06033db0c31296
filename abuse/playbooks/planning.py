"""Works out each confirmed case's next step, and when it is due.

The hours count from the first step, so that a holder who is told late still gets the full time. The clock stands
still while the abuse is gone.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone

from abuse import case_urls, notices
from abuse.models import Case, Playbook, PlaybookRun, PlaybookStep


def playbook_for(case: Case) -> Playbook | None:
    """Finds the most specific playbook. The kind of abuse counts for more than the origin."""
    return Playbook.objects.filter(abuse__in=("", case.abuse), origin__in=("", case.origin)).first()


def due_time(run: PlaybookRun, step: PlaybookStep) -> datetime:
    confirmed_at = run.case.confirmed_at or timezone.now()
    return max(confirmed_at, (run.started_at or confirmed_at) + step.delay)


def _move_clock(run: PlaybookRun, is_up: bool) -> None:
    now = timezone.now()
    if not is_up:
        run.paused_at = run.paused_at or min(run.case.mitigated_at or case_urls.gone_at(run.case) or now, now)
    elif run.paused_at:
        if run.started_at:
            run.started_at += now - max(run.paused_at, run.started_at)
        run.paused_at = None


def plan(case: Case) -> PlaybookRun:
    """Brings a confirmed or mitigated case's run up to date. Call it with the case locked."""
    run = PlaybookRun.objects.filter(case=case).first() or PlaybookRun()
    run.case = case
    if not run.playbook or not run.started_at:  # a case that is under way keeps its playbook
        run.playbook = playbook_for(case)
    _choose_step(run, _steps_of(run.playbook))
    run.save()
    return run


def plan_all(cases: Sequence[Case]) -> None:
    """Does what `plan` does for each case, in a few queries if they are new to their playbooks."""
    planned = set(PlaybookRun.objects.filter(case__in=cases).values_list("pk", flat=True))
    alike = defaultdict(list)
    for case in cases:
        if case.pk in planned:
            plan(case)
        else:
            alike[case.abuse, case.origin].append(case)
    for group in alike.values():
        playbook = playbook_for(group[0])
        steps = _steps_of(playbook)
        runs = [PlaybookRun(case=case, playbook=playbook) for case in group]
        for run in runs:
            _choose_step(run, steps)
        PlaybookRun.objects.bulk_create(runs)


def _steps_of(playbook: Playbook | None) -> list[PlaybookStep]:
    return list(playbook.steps.all()) if playbook else []


def _choose_step(run: PlaybookRun, steps: Sequence[PlaybookStep]) -> None:
    case = run.case
    if run.confirmation != case.confirmation:
        # A page that is new or back is news to everyone, and may change minds about a suspension.
        run.done = [step.pk for step in steps if step.pk in run.done and step.action == PlaybookStep.Action.REMIND]
        run.confirmation = case.confirmation
    _move_clock(run, is_up=not notices.why_outdated(case))
    step = None if run.paused_at else next((step for step in steps if step.pk not in run.done), None)
    if step != run.next_step:
        run.trouble = ""
        run.retry_at = None
    run.next_step = step
    run.due_at = due_time(run, step) if step else None
    run.stale = False


def finish_step(run: PlaybookRun, step: PlaybookStep) -> None:
    run.started_at = run.started_at or timezone.now() - step.delay
    run.done.append(step.pk)
    run.save()
    plan(run.case)


def pause(cases: Sequence[Case]) -> None:
    planned = set(PlaybookRun.objects.filter(case__in=cases).values_list("pk", flat=True))
    for case in cases:
        if case.pk in planned:
            plan(case)


def forget(case: Case) -> None:
    PlaybookRun.objects.filter(case=case).delete()
