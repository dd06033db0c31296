"""What an analyst does to cases."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from abuse import cases, verdicts
from abuse.admin import desk
from abuse.admin.case_forms import NoteForm, PlanForm, VerdictForm
from abuse.admin.case_pages import get_case
from abuse.models import Case, Disclosure, Notice
from abuse.models.cases import DECIDED
from abuse.models.notices import NOT_DELIVERED
from schedules.models import Job
from schedules.runs import request_scan


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def counted(number: int) -> str:
    return f"{number} case{pluralize(number)}"


def back(request: HttpRequest) -> HttpResponse:
    """To the case that the form was on, else to the queue."""
    source = desk.numbers(request.POST.getlist("case"))
    return redirect(desk.case_url(source[0]) if source else desk.list_url(Case))


def _is_valid(request: HttpRequest, form: forms.Form) -> bool:
    for name, errors in form.errors.items():
        messages.error(request, f"Nothing was changed. {name.capitalize()}: {' '.join(map(str, errors))}")
    return form.is_valid()


@require_POST
def add_note(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    case, form = get_case(pk), NoteForm(request.POST)
    if _is_valid(request, form) and form.cleaned_data["note"]:
        verdicts.record([case], str(request.user), "", form.cleaned_data["note"])
    return redirect(desk.case_url(pk) + ("#history" if form.is_valid() else ""))


@require_POST
def plan(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    case, form = get_case(pk), PlanForm(request.POST)
    if _is_valid(request, form):
        values = form.cleaned_data
        untouched = values["deadline"] == case.deadline.replace(second=0, microsecond=0)
        verdicts.assign([pk], values["owner"], str(request.user))
        verdicts.plan(case, case.deadline if untouched else values["deadline"], values["on_hold"], str(request.user))
        messages.success(request, "Saved.")
    return redirect(desk.case_url(pk))


@require_POST
def take(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    verdicts.assign([get_case(pk).pk], user_of(request), str(request.user))
    return redirect(desk.case_url(pk))


@require_POST
def scan_again(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    case = get_case(pk)
    with transaction.atomic():
        job = Job.objects.get(run=request_scan([case.domain], str(request.user), urgent=True))
        # Its report may be verified by now, or a crawl may have found it.
        if not case.is_about_main_page and (url := case.page_url):
            job.urls = "\n".join(dict.fromkeys([url, *job.urls.splitlines()]))
            job.save(update_fields=["urls"])
    verdicts.record([case], str(request.user), "Asked for a scan.")
    if waiting := desk.why_nothing_leaves():
        messages.warning(request, waiting)
    else:
        messages.success(request, "It is on the urgent queue. A polite scan takes a few minutes.")
    return redirect(desk.case_url(pk))


def _chosen(request: HttpRequest) -> list[Case]:
    ids = desk.numbers(request.GET.getlist("ids"))
    return list(Case.objects.unexpired().filter(pk__in=ids).select_related("domain").order_by("-rank", "pk"))


def decide(request: HttpRequest) -> HttpResponse:
    """Takes cases as `ids`, and domains that are related to `case` as `domains`."""
    desk.require(request, desk.VIEW, desk.DECIDE)
    if request.method != "POST":
        chosen = _chosen(request)
        ready = [case for case in chosen if case.is_undecided]
        context = {"cases": ready, "skipped": len(chosen) - len(ready), "verdict_form": VerdictForm(label_suffix="")}
        return desk.page(request, "decide", Case, title=f"Decide {counted(len(ready))}", **context)
    form, actor = VerdictForm(request.POST), str(request.user)
    ids, domains, source = (desk.numbers(request.POST.getlist(name)) for name in ("ids", "domains", "case"))
    if not _is_valid(request, form):
        return back(request)
    with transaction.atomic():
        if domains and source:
            ids += [case.pk for case in cases.cases_to_decide(domains, get_case(source[0]), actor)]
        decided = verdicts.decide(ids, actor=actor, **form.cleaned_data)
    if decided:
        messages.success(request, f"{form.cleaned_data['verdict'].capitalize()} {counted(len(decided))}.")
    if late := len(set(ids)) - len(decided):
        messages.warning(request, f"{counted(late)} had been decided or ended meanwhile, and did not change.")
    elif not decided:
        messages.warning(request, "Nothing was ticked that could be decided.")
    return back(request)


def reverse(request: HttpRequest) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    if request.method != "POST":
        chosen = _chosen(request)
        ready = [case for case in chosen if case.state in DECIDED]
        context = {"cases": ready, "skipped": len(chosen) - len(ready), "note_form": NoteForm(label_suffix="")}
        return desk.page(request, "decide", Case, title=f"Reverse the verdict on {counted(len(ready))}", **context)
    form = NoteForm(request.POST)
    if _is_valid(request, form):
        undone = verdicts.reverse(desk.numbers(request.POST.getlist("ids")), str(request.user), **form.cleaned_data)
        messages.success(request, f"Reversed the verdict on {counted(len(undone))}.")
        if any(
            m.objects.filter(case__in=undone).exclude(state__in=NOT_DELIVERED).exists() for m in (Notice, Disclosure)
        ):
            messages.warning(request, "A notice or hand-over had already gone out. Tell its recipient yourself.")
    return back(request)
