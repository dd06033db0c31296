"""Carries out a playbook's steps, for an analyst or by itself."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from abuse import lifecycle, notice_drafts, notices
from abuse.history import add_event
from abuse.models import Case, PlaybookRun, PlaybookStep, RegistryRequest
from abuse.models.cases import CaseState
from abuse.models.notices import Party
from abuse.notices import NotSendable
from abuse.parties import addressees, hosters
from abuse.parties.addressees import Addressee
from abuse.playbooks import planning
from abuse.suspensions import approvals
from core.audit import audit

Action = PlaybookStep.Action

PATIENCE = timedelta(hours=2)  # with RDAP, before a step goes on without the hoster
SECONDS_PER_ROUND = 20
NOT_DUE = "That step is not due any more."


@dataclass(frozen=True, slots=True)
class PlannedNotice:
    addressee: Addressee
    reminder: int  # 0 for a first notice
    refusal: str  # why it cannot be queued, or ""


def planned_notices(run: PlaybookRun, step: PlaybookStep) -> list[PlannedNotice]:
    """Lists what a step would send. Whoever has not been told yet gets a first notice instead of a reminder."""
    case = run.case
    planned = []
    for party in step.parties:
        for addressee in addressees.find(case, party):
            first = notice_drafts.first_notice(case, addressee)
            is_reminder = step.action == Action.REMIND and first and first.queued_at < planning.due_time(run, step)
            reminder = step.pk if is_reminder else 0
            planned.append(PlannedNotice(addressee, reminder, notices.why_not_sendable(case, addressee, reminder)))
    return planned


def _locked_run(case_id: int, step_id: int) -> PlaybookRun | None:
    """Locks the case, and returns its run if this is still its next step. So a step is done once."""
    for case in lifecycle.lock_cases(Case.objects.filter(state=CaseState.CONFIRMED), [case_id]):
        run = planning.plan(case)
        if run.next_step_id == step_id:
            return run
    return None


def _send_notices(run: PlaybookRun, step: PlaybookStep, actor: str) -> str:
    """Queues the step's notices. Returns why the step has to be tried again, or ""."""
    case = run.case
    if notices.is_unconfirmed(case.domain_id):
        return notices.UNCONFIRMED
    planned = planned_notices(run, step)
    for each in planned:
        if not each.refusal:
            notices.queue(case, actor or notices.AUTOMATIC, each.addressee, each.reminder)
    if any(each.refusal == notices.STILL_QUEUED for each in planned):
        return notices.STILL_QUEUED
    unreached = [each.addressee for each in planned if each.addressee.problem]
    has_waited = bool(run.trouble and run.due_at and timezone.now() > run.due_at + PATIENCE)
    if not has_waited and (waiting := next((each for each in unreached if each.is_transient), None)):
        return f"The {waiting.title} has yet to be told. {waiting.problem}"
    for addressee in unreached:
        add_event([case], f"The {addressee.title} was not told. {addressee.problem}", actor=actor)
    return ""


def _propose_suspension(run: PlaybookRun, step: PlaybookStep, actor: str) -> None:
    reason = f"The abuse has not ended after {float(step.hours):g} hours (playbook “{step.playbook}”)."
    try:
        approvals.propose(run.case, RegistryRequest.Action.SUSPEND, reason, actor)
    except NotSendable as refusal:
        add_event([run.case], f"No suspension was proposed. {refusal}", actor=actor)


def look_up_hosters(runs: list[PlaybookRun]) -> None:
    hosters.look_up(run.case for run in runs if run.next_step and Party.HOSTER in run.next_step.parties)


def carry_out(case_id: int, step_id: int, actor: str = "") -> None:
    """Carries out a due step, by itself if there is no actor. Raises NotSendable, and keeps what it could do."""
    with transaction.atomic():
        run = _locked_run(case_id, step_id)
        trouble = _carry_out(run, actor) if run and run.is_due else NOT_DUE
    if trouble:
        raise NotSendable(trouble)


def _carry_out(run: PlaybookRun, actor: str) -> str:
    step = run.next_step
    assert step
    if step.action == Action.SUSPEND:
        _propose_suspension(run, step, actor)
    elif trouble := _send_notices(run, step, actor):
        PlaybookRun.objects.filter(pk=run.pk).update(trouble=trouble, retry_at=timezone.now() + hosters.RETRY_AFTER)
        return trouble
    planning.finish_step(run, step)
    if actor:
        audit(actor, "playbook step carried out", f"case {run.pk}: {step}")
    return ""


@transaction.atomic
def skip(case_id: int, step_id: int, actor: str) -> None:
    """Passes over a case's next step. Raises NotSendable."""
    run = _locked_run(case_id, step_id)
    if not run or not (step := run.next_step):
        raise NotSendable(NOT_DUE)
    planning.finish_step(run, step)
    add_event([run.case], f"Skipped the step “{step}”.", actor=actor)
    audit(actor, "playbook step skipped", f"case {run.pk}: {step}")


def _next_automatic_runs() -> list[PlaybookRun]:
    due = PlaybookRun.objects.due().filter(
        Q(retry_at=None) | Q(retry_at__lte=timezone.now()),
        playbook__automatic=True,
        case__confirmed_at__gte=F("playbook__automatic_since"),
    )
    return list(due.select_related("case__domain", "next_step").order_by("due_at")[:20])


def carry_out_automatically() -> int:
    """Carries out the due steps of the playbooks that an admin has made automatic. Counts those that it tried."""
    stop_at = time.monotonic() + SECONDS_PER_ROUND
    tried = 0
    while time.monotonic() < stop_at and (runs := _next_automatic_runs()):
        look_up_hosters(runs)
        for run in runs:
            with suppress(NotSendable):  # the run holds the reason, and the time to try again
                carry_out(run.pk, run.next_step_id or 0)
        tried += len(runs)
    return tried
