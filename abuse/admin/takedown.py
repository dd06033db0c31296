"""A case's playbook, notices and suspension on its page, and the page from which due steps are carried out."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string

from abuse import notice_drafts, notices
from abuse.admin import desk
from abuse.models import Case, Notice, PlaybookRun, PlaybookStep, RegistryRequest
from abuse.models.cases import CaseState
from abuse.models.notices import Party
from abuse.notice_drafts import MailDraft
from abuse.playbooks import planning, steps
from abuse.suspensions import approvals, warnings
from scans.limits import cutoffs

PROPOSE = "abuse.add_registryrequest"


@dataclass(frozen=True, slots=True)
class StepRow:
    step: PlaybookStep
    is_done: bool
    due_at: datetime | None  # known for the next step, and for the later ones once the first is done


def _step_rows(run: PlaybookRun) -> list[StepRow]:
    rows = []
    for step in run.playbook.steps.all() if run.playbook else ():
        has_time = not run.paused_at and (run.started_at or step == run.next_step)
        rows.append(StepRow(step, step.pk in run.done, planning.due_time(run, step) if has_time else None))
    return rows


def _permission_for(step: PlaybookStep) -> str:
    return PROPOSE if step.action == PlaybookStep.Action.SUSPEND else desk.NOTIFY


@desk.case_panels.add(10)
def playbook_panel(request: HttpRequest, case: Case) -> str:
    run = PlaybookRun.objects.filter(case=case).select_related("playbook", "next_step").first()
    if not run or not run.playbook:
        return ""
    run.case = case
    since = run.playbook.automatic_since
    context = {
        "case": case,
        "run": run,
        "rows": _step_rows(run),
        "is_automatic": run.playbook.automatic and since and case.confirmed_at and case.confirmed_at >= since,
        "may_act": run.next_step and request.user.has_perm(_permission_for(run.next_step)),
    }
    return render_to_string("admin/abuse/takedown/playbook_panel.html", context, request)


@desk.case_panels.add(11)
def notices_panel(request: HttpRequest, case: Case) -> str:
    sent = list(Notice.objects.filter(case=case, collected_at__gte=cutoffs()["web"]).order_by("pk"))
    is_current = case.state == CaseState.CONFIRMED and not notices.why_outdated(case)
    if not sent and not is_current:
        return ""
    context = {
        "case": case,
        "notices": sent,
        "parties": Party.choices if is_current else (),
        "waiting": desk.why_no_mail(),
    }
    return render_to_string("admin/abuse/takedown/notices_panel.html", context, request)


@desk.case_panels.add(12)
def suspension_panel(request: HttpRequest, case: Case) -> str:
    if not case.decided_at and not case.registry_requests.exists():
        return ""
    requests = list(case.registry_requests.order_by("pk"))
    actions = [action for action in RegistryRequest.Action if not approvals.why_not_proposable(case, action)]
    if not request.user.has_perm("abuse.view_registryrequest") or not (requests or actions):
        return ""
    context = {"case": case, "requests": requests, "actions": actions}
    return render_to_string("admin/abuse/takedown/suspension_panel.html", context, request)


def _posted_steps(request: HttpRequest) -> list[tuple[int, PlaybookStep]]:
    """Reads the cases with the step that each showed, so that sending the form twice does not do the next step."""
    case_ids = desk.parse_ids(request.POST.getlist("cases"))
    step_ids = desk.parse_ids(request.POST.getlist("steps"))
    if len(case_ids) != len(step_ids):
        raise BadRequest("expected a step for each case")
    known = PlaybookStep.objects.in_bulk(step_ids)
    return [(case_id, known[step_id]) for case_id, step_id in zip(case_ids, step_ids, strict=True) if step_id in known]


def _act(request: HttpRequest) -> HttpResponse:
    posted = _posted_steps(request)
    desk.require(request, *{_permission_for(step) for _, step in posted})
    act, verb = (steps.skip, "Skipped") if "skip" in request.POST else (steps.carry_out, "Carried out")
    refusals = Counter[str]()
    for case_id, step in posted:
        try:
            act(case_id, step.pk, str(request.user))
        except notices.NotSendable as refusal:
            refusals[str(refusal)] += 1
    if done := len(posted) - refusals.total():
        has_mail = act is steps.carry_out and any(step.parties for _, step in posted)
        messages.success(request, f"{verb} {done} step{pluralize(done)}. {desk.why_no_mail() if has_mail else ''}")
    for reason, count in refusals.most_common(10):
        messages.warning(request, f"Not finished ({count}): {reason}")
    return redirect(desk.case_url(posted[0][0]) if len(posted) == 1 else f"{desk.list_url(Case)}?show=due")


def _previews(run: PlaybookRun, step: PlaybookStep) -> list[tuple[steps.PlannedNotice, MailDraft | None]]:
    return [
        (each, None if each.refusal else notice_drafts.about_case(run.case, each.addressee, each.reminder))
        for each in steps.planned_notices(run, step)
    ]


def due_steps(request: HttpRequest) -> HttpResponse:
    desk.require(request, desk.VIEW)
    if request.method == "POST":
        return _act(request)
    ids = desk.parse_ids(request.GET.getlist("ids"))
    due = PlaybookRun.objects.due().filter(case__in=ids).select_related("case__domain", "next_step")
    runs = [run for run in due.order_by("due_at") if run.next_step]
    if request.user.has_perm(desk.NOTIFY):
        steps.look_up_hosters(runs)
    first = runs[0] if runs else None
    is_suspension = PlaybookStep.Action.SUSPEND
    return desk.render(
        request,
        "due_steps",
        Case,
        title=f"{first.next_step}: {first.case.domain}" if first and len(runs) == 1 else "Carry out the due steps",
        rows=[
            (
                run,
                warnings.against_suspending(run.case)
                if run.next_step and run.next_step.action == is_suspension
                else [],
            )
            for run in runs
        ],
        left_out=len(ids) - len(runs),
        previews=_previews(first, first.next_step) if first and first.next_step else [],
        case_ids=",".join(str(run.pk) for run in runs),
        step_ids=",".join(str(run.next_step_id) for run in runs),
        no_mail=desk.why_no_mail(),
        back=desk.case_url(ids[0]) if len(ids) == 1 else f"{desk.list_url(Case)}?show=due",
    )
