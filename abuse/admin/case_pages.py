"""The pages that an analyst reads."""

import json
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_safe

from abuse import case_details, case_urls, evidence, ranking, related, screenshots, verdict_export
from abuse import preview as previews
from abuse.admin import desk, seen
from abuse.admin.case_forms import AttachForm, NoteForm, PlanForm, VerdictForm
from abuse.lifecycle import find_case
from abuse.models import Case, CaseSignal, EvidencePage
from abuse.models.cases import CaseState
from abuse.precision import precision_by_signal
from classification.admin import holders
from core.audit import audit
from core.csv_export import PARAMETER, csv_download
from core.spreadsheets import csv_lines
from scans.limits import cutoffs
from scans.models import Domain
from schedules.models import Job

_MAX_LISTED = 50
_RELATED_HEADINGS = ["Domain", "Title", "Case", "State", "Registered", "Registrar"]


def get_case(pk: int) -> Case:
    return get_object_or_404(Case.objects.unexpired().select_related("domain", "owner"), pk=pk)


def _next_case(request: HttpRequest, case: Case) -> Case | None:
    """Finds the next open case in the queue that is not a colleague's. After the last one, it starts at the top."""
    free = Case.objects.unexpired().undecided().filter(Q(owner=None) | Q(owner=request.user.pk))
    free = free.exclude(pk=case.pk).exclude(state=CaseState.ON_HOLD).order_by("-rank", "id")
    below = free.filter(Q(rank__lt=case.rank) | Q(rank=case.rank, pk__gt=case.pk))
    return below.first() or free.first()


def _verdict_form(case: Case, signals: list[CaseSignal]) -> VerdictForm:
    abuse = case.abuse or ranking.usual_abuse(signals)
    form = VerdictForm(initial={"abuse": abuse, "origin": case.origin}, label_suffix="")
    for name in ("abuse", "origin"):
        field: Any = form.fields[name]
        field.choices = field.choices[1:]  # the empty choice is for deciding many cases
    return form


@require_safe
def case_page(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW)
    if not (case := find_case(pk)):
        raise Http404("There is no such case.")
    if case.pk != pk:
        return redirect(desk.case_url(case.pk))
    domain = case.domain
    details = case_details.load(case, with_holder=holders.may_see(request))
    shown = next((page for page in details.pages if str(page.pk) == request.GET.get("page")), None)
    shown = shown or next(iter(details.pages), None)
    others = list(Case.objects.unexpired().filter(domain=domain).exclude(pk=pk).order_by("-pk")[:_MAX_LISTED])
    return desk.render(
        request,
        "case",
        Case,
        title=domain.unicode_name,
        case=case,
        domain=domain,
        domain_url=desk.domain_url(request, domain.pk),
        details=details,
        in_zone=desk.related_panels.render(request, case, details.snapshot),
        shown=shown,
        screenshots=screenshots.of_page(case, shown) if desk.domain_url(request, domain.pk) else [],
        others=others,
        seen=seen.encode(case, details.seen),
        is_about_main_page=case_urls.is_about_main_page(case),
        events=list(case.events.order_by("-at", "-pk")[:200]),
        disclosures=list(case.disclosures.filter(party="").order_by("pk")),
        waiting=desk.why_sending_waits(),
        scanning=Job.objects.filter(domain=domain, judged=False).exists(),
        next_case=_next_case(request, case),
        buttons=desk.case_buttons.render(request, case),
        panels=desk.case_panels.render(request, case),
        evidence_panels=desk.evidence_panels.render(request, case),
        verdict_form=_verdict_form(case, details.signals),
        attach_form=AttachForm(
            case, initial={"url": next(iter(details.kept_out or [each.row for each in details.urls]), None)}
        ),
        note_form=NoteForm(auto_id="new_%s"),
        plan_form=PlanForm(
            initial={"owner": case.owner, "deadline": case.deadline, "on_hold": case.state == CaseState.ON_HOLD}
        ),
    )


def _related_row(each: related.RelatedDomain) -> list[Any]:
    domain = each.domain
    number, state = (each.cases[0].pk, each.cases[0].get_state_display()) if each.cases else (None, None)
    return [domain.name, each.title, number, state, domain.registered_at, domain.registrar]


@require_safe
def related_page(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW)
    case = get_case(pk)
    pivots = related.pivots_of(case, evidence.snapshot_of(case))
    pivots += related.registry_pivots(case, with_holder=holders.may_see(request))
    pivot = related.Pivot(request.GET.get("kind", ""), request.GET.get("value", ""))
    if pivot not in pivots:
        raise Http404("The case has no such value to search by.")
    show_all = "all" in request.GET
    if PARAMETER in request.GET:
        rows = map(_related_row, related.describe_all(case, pivot, undecided=not show_all))
        return csv_download(request, Domain._meta, _RELATED_HEADINGS, rows)
    after = next(iter(desk.parse_ids(request.GET.getlist("after"))), 0)
    found = related.find(case, pivot, after=after, undecided=not show_all)
    abuse = case.abuse or ranking.usual_abuse(list(case.signals.all()))
    described = related.describe(found.domain_ids, pivot)
    undecided = [each for one in described for each in one.cases if each.needs_verdict]
    listed = seen.list_cases([case, *undecided])
    return desk.render(
        request,
        "related",
        Case,
        title=f"Related to {case.domain.unicode_name}: {pivot.title.lower()}",
        case=case,
        pivot=pivot,
        own=listed[case.pk],
        query=urlencode({"kind": pivot.kind, "value": pivot.value}),
        show_all=show_all,
        after=after,
        next_after=found.next_after,
        domain_pages=bool(desk.domain_url(request, case.domain_id)),
        related_domains=[(each, listed.get(each.cases[0].pk) if each.cases else None) for each in described],
        verdict_form=VerdictForm(initial={"abuse": abuse}, label_suffix=""),
    )


def _stored_page(request: HttpRequest, pk: int) -> EvidencePage:
    desk.require(request, desk.VIEW)
    limits = cutoffs()
    return get_object_or_404(
        EvidencePage, pk=pk, collected_at__gte=limits["content"], case__opened_at__gte=limits["web"]
    )


@require_safe
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    return HttpResponse(previews.render(_stored_page(request, pk)), headers=previews.HEADERS)


@require_safe
def source(request: HttpRequest, pk: int) -> HttpResponse:
    text = previews.source_of(_stored_page(request, pk)).encode(errors="replace")
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=previews.HEADERS)


@require_safe
def precision(request: HttpRequest) -> HttpResponse:
    desk.require(request, desk.VIEW)
    rows = {"rows": precision_by_signal(), "more_rows": desk.precision_rows.render(request)}
    return desk.render(request, "precision", Case, title="Precision of the signals", **rows)


@require_safe
def export(request: HttpRequest, format: str) -> StreamingHttpResponse:
    desk.require(request, desk.VIEW)
    rows = verdict_export.rows()
    if format == "csv":
        content_type = "text/csv"
        lines = csv_lines(list(verdict_export.COLUMNS), (row.values() for row in rows))
    elif format == "jsonl":
        content_type = "application/x-ndjson"
        lines = (json.dumps(row) + "\n" for row in rows)
    else:
        raise Http404("Verdicts come as csv or jsonl.")
    audit(str(request.user), "verdicts exported", format)
    attachment = f'attachment; filename="verdicts-{timezone.now():%Y-%m-%d}.{format}"'
    return StreamingHttpResponse(
        lines, content_type=f"{content_type}; charset=utf-8", headers={"Content-Disposition": attachment}
    )
