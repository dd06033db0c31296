"""The views that change cases."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from abuse import assignments, attachments, case_urls, cases, mitigation, verdicts
from abuse.admin import desk, seen
from abuse.admin.case_forms import AttachForm, NoteForm, PlanForm, VerdictForm
from abuse.admin.case_pages import get_case
from abuse.decision import Seen
from abuse.history import add_event
from abuse.models import Case, Disclosure, Notice
from abuse.models.notices import NOT_DELIVERED
from abuse.suspicious.watching import MAX_URLS_A_SCAN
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
def attach(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    case = get_case(pk)
    form = AttachForm(case, request.POST, request.FILES)
    if not _is_valid(request, form):
        return redirect(desk.case_url(pk))
    file, url, note = (form.cleaned_data[name] for name in ("file", "url", "note"))
    try:
        page = attachments.attach(case, file.name, file.read(), str(request.user), url, note)
    except attachments.NotAttached as error:
        messages.error(request, f"Nothing was attached. {error}")
        return redirect(desk.case_url(pk))
    return redirect(f"{desk.case_url(pk)}?page={page.pk}#page")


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
        # Also those that no scan fetches by itself: crawled ones, and dismissed ones.
        urls = [each.url for each in case_urls.urls_of(case) if not each.is_main_page and not each.has_lost_path]
        Job.objects.filter(run=started.run).update(urls="\n".join(urls[:MAX_URLS_A_SCAN]))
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
        ready = [case for case in chosen if case.needs_verdict]
        context = {"cases": ready, "skipped": len(chosen) - len(ready), "verdict_form": VerdictForm(label_suffix="")}
        context["listed"] = seen.list_cases(ready).values()
        return desk.render(request, "decide", Case, title=f"Decide {count_cases(len(ready))}", **context)
    form = VerdictForm(request.POST)
    actor = str(request.user)
    ids = desk.parse_ids(request.POST.getlist("ids"))
    domains = desk.parse_ids(request.POST.getlist("domains"))
    source = desk.parse_ids(request.POST.getlist("case"))
    if not _is_valid(request, form):
        return _redirect_back(request)
    shown = seen.from_form(request)
    if "has_ticks" in request.POST and not request.POST.get("urls") and form.cleaned_data["verdict"] == "confirmed":
        messages.error(request, "Nothing was changed. Tick the URLs that are abusive.")
        return _redirect_back(request)
    with transaction.atomic():
        if domains and source:
            had_case = set(Case.objects.current().filter(domain__in=domains).values_list("pk", flat=True))
            for case in cases.cases_to_decide(domains, get_case(source[0]), actor):
                ids.append(case.pk)
                if shown and case.pk in had_case:  # it may have been opened since the page was shown
                    shown.setdefault(case.pk, Seen(0, 0, 0))
        decided = verdicts.decide(ids, actor=actor, seen=shown, **form.cleaned_data)
    if decided:
        messages.success(request, f"{form.cleaned_data['verdict'].capitalize()} {count_cases(len(decided))}.")
    if unfinished := sum(case.needs_verdict for case in decided):
        messages.warning(request, f"In {count_cases(unfinished)}, something that was not shown still needs a verdict.")
    if late := len(set(ids)) - len(decided):
        messages.warning(request, f"{count_cases(late)} had changed or been decided meanwhile, and got no verdict.")
    elif not decided:
        messages.warning(request, "Nothing was ticked that could be decided.")
    return _redirect_back(request)


@require_POST
def close_by_hand(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    form = NoteForm(request.POST)
    if _is_valid(request, form):
        if mitigation.close_by_hand([get_case(pk).pk], str(request.user), **form.cleaned_data):
            messages.success(request, "Closed as mitigated.")
        else:
            messages.warning(request, "Only a confirmed case in which nothing waits for a verdict can be closed.")
    return redirect(desk.case_url(pk))


def _was_anything_sent(about: list[Case]) -> bool:
    notices = Notice.objects.filter(case__in=about).exclude(state__in=NOT_DELIVERED)
    disclosures = Disclosure.objects.filter(case__in=about).exclude(state__in=NOT_DELIVERED)
    return notices.exists() or disclosures.exists()


def reverse(request: HttpRequest) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DECIDE)
    if request.method != "POST":
        chosen = desk.selected_cases(request)
        ready = [case for case in chosen if case.verdict]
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
