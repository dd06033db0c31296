"""The views that change cases."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from abuse import assignments, cases, verdicts
from abuse.admin import desk
from abuse.admin.case_forms import NoteForm, PlanForm, VerdictForm
from abuse.admin.case_pages import get_case
from abuse.history import add_event
from abuse.models import Case, Disclosure, Notice
from abuse.models.cases import DECIDED
from abuse.models.notices import NOT_DELIVERED
from schedules.models import Job
from schedules.scan_now import scan_now


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def count_cases(number: int) -> str:
    return f"{number} case{pluralize(number)}"


def _redirect_back(request: HttpRequest) -> HttpResponse:
    """Redirects to the case that the form was on, or else to the queue."""
    source = desk.parse_ids(request.POST.getlist("case"))
    return redirect(desk.case_url(source[0]) if source else desk.list_url(Case))


def _is_valid(request: HttpRequest, form: forms.Form) -> bool:
    for name, errors in form.errors.items():
        messages.error(request, f"Nothing was changed. {name.capitalize()}: {' '.join(map(str, errors))}")
    return form.is_valid()


@require_POST
def add_note(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    case = get_case(pk)
    form = NoteForm(request.POST)
    if _is_valid(request, form) and form.cleaned_data["note"]:
        add_event([case], "", actor=str(request.user), note=form.cleaned_data["note"])
    return redirect(desk.case_url(pk) + ("#history" if form.is_valid() else ""))


@require_POST
def plan(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    case = get_case(pk)
    form = PlanForm(request.POST)
    if _is_valid(request, form):
        values = form.cleaned_data
        deadline = values["deadline"]
        if deadline == case.deadline.replace(second=0, microsecond=0):  # the form has no seconds
            deadline = case.deadline
        assignments.assign([pk], values["owner"], str(request.user))
        assignments.set_deadline(case, deadline, values["on_hold"], str(request.user))
        messages.success(request, "Saved.")
    return redirect(desk.case_url(pk))


@require_POST
def take(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    assignments.assign([get_case(pk).pk], user_of(request), str(request.user))
    return redirect(desk.case_url(pk))


@require_POST
def scan_again(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    case = get_case(pk)
    with transaction.atomic():
        try:
            started = scan_now([case.domain], str(request.user))
        except ValueError as error:
            messages.error(request, f"Nothing was started: {error}.")
            return redirect(desk.case_url(pk))
        job = Job.objects.get(run=started.run)
        # Its report may be verified by now, or a crawl may have found it.
        if not case.is_about_main_page and (url := case.page_url):
            job.urls = "\n".join(dict.fromkeys([url, *job.urls.splitlines()]))
            job.save(update_fields=["urls"])
    add_event([case], "Asked for a scan.", actor=str(request.user))
    if waiting := desk.why_sending_waits():
        messages.warning(request, waiting)
    else:
        messages.success(request, "It is on the urgent queue. A polite scan takes a few minutes.")
    for sentence in started.left_out:
        messages.warning(request, sentence)
    return redirect(desk.case_url(pk))


def decide(request: HttpRequest) -> HttpResponse:
    """Decides the cases in `ids`, and those of the `domains` that are related to `case`."""
    desk.require(request, desk.VIEW, desk.DECIDE)
    if request.method != "POST":
        chosen = desk.selected_cases(request)
        ready = [case for case in chosen if case.is_undecided]
        context = {"cases": ready, "skipped": len(chosen) - len(ready), "verdict_form": VerdictForm(label_suffix="")}
        return desk.render(request, "decide", Case, title=f"Decide {count_cases(len(ready))}", **context)
    form = VerdictForm(request.POST)
    actor = str(request.user)
    ids = desk.parse_ids(request.POST.getlist("ids"))
    domains = desk.parse_ids(request.POST.getlist("domains"))
    source = desk.parse_ids(request.POST.getlist("case"))
    if not _is_valid(request, form):
        return _redirect_back(request)
    with transaction.atomic():
        if domains and source:
            ids += [case.pk for case in cases.cases_to_decide(domains, get_case(source[0]), actor)]
        decided = verdicts.decide(ids, actor=actor, **form.cleaned_data)
    if decided:
        messages.success(request, f"{form.cleaned_data['verdict'].capitalize()} {count_cases(len(decided))}.")
    if late := len(set(ids)) - len(decided):
        messages.warning(request, f"{count_cases(late)} had been decided or ended meanwhile, and did not change.")
    elif not decided:
        messages.warning(request, "Nothing was ticked that could be decided.")
    return _redirect_back(request)


def _was_anything_sent(about: list[Case]) -> bool:
    notices = Notice.objects.filter(case__in=about).exclude(state__in=NOT_DELIVERED)
    disclosures = Disclosure.objects.filter(case__in=about).exclude(state__in=NOT_DELIVERED)
    return notices.exists() or disclosures.exists()


def reverse(request: HttpRequest) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    if request.method != "POST":
        chosen = desk.selected_cases(request)
        ready = [case for case in chosen if case.state in DECIDED]
        context = {"cases": ready, "skipped": len(chosen) - len(ready), "note_form": NoteForm(label_suffix="")}
        return desk.render(
            request, "decide", Case, title=f"Reverse the verdict on {count_cases(len(ready))}", **context
        )
    form = NoteForm(request.POST)
    if _is_valid(request, form):
        ids = desk.parse_ids(request.POST.getlist("ids"))
        undone = verdicts.reverse(ids, str(request.user), **form.cleaned_data)
        messages.success(request, f"Reversed the verdict on {count_cases(len(undone))}.")
        if _was_anything_sent(undone):
            messages.warning(request, "A notice or hand-over had already gone out. Tell its recipient yourself.")
    return _redirect_back(request)
