"""The pages that an analyst reads."""

import json
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.views.decorators.http import require_safe

from abuse import dossier, notices, related, verdicts
from abuse import preview as previews
from abuse.admin import desk
from abuse.admin.case_forms import NoteForm, PlanForm, VerdictForm
from abuse.models import Case, EvidencePage, Notice
from abuse.models.cases import State
from core.audit import audit
from core.spreadsheets import csv_lines
from scans.limits import cutoffs
from schedules.models import Job

_LISTED = 50


def get_case(pk: int) -> Case:
    return get_object_or_404(Case.objects.unexpired().select_related("domain", "owner"), pk=pk)


def _next_case(request: HttpRequest, case: Case) -> Case | None:
    """The open case below this one in the queue that is not a colleague's, else the first."""
    free = Case.objects.unexpired().filter(Q(owner=None) | Q(owner=request.user.pk), state=State.OPEN)
    free = free.exclude(pk=case.pk).order_by("-rank", "id")
    return free.filter(Q(rank__lt=case.rank) | Q(rank=case.rank, pk__gt=case.pk)).first() or free.first()


def _verdict_form(case: Case) -> VerdictForm:
    form = VerdictForm(initial={"abuse": verdicts.usual_abuse(case.problem), "origin": case.origin}, label_suffix="")
    for name in ("abuse", "origin"):
        field: Any = form.fields[name]
        field.choices = field.choices[1:]
    return form


@require_safe
def case_page(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW)
    case = get_case(pk)
    found, domain = dossier.gather(case), case.domain
    shown = next((page for page in found.pages if str(page.pk) == request.GET.get("page")), None)
    others = list(Case.objects.unexpired().filter(domain=domain).exclude(pk=pk).order_by("-pk")[:_LISTED])
    siblings = [other for other in others if other.is_undecided]
    form = _verdict_form(case)
    if not case.score and (flagged := next((each for each in siblings if each.score), None)):
        form = _verdict_form(flagged)  # a report does not say what the abuse is
    reports = domain.reports.filter(reported_at__gte=cutoffs()["web"]).order_by("-reported_at")[:_LISTED]
    return desk.page(
        request,
        "case",
        Case,
        title=domain.unicode_name,
        case=case,
        domain=domain,
        domain_url=desk.domain_url(request, domain.pk),
        dossier=found,
        in_zone=desk.related_panels.render(request, case, found.snapshot),
        shown=shown or next(iter(found.pages), None),
        others=others,
        siblings=siblings,
        decided_with=[other for other in others if case.decided_at and other.decided_at == case.decided_at],
        reports=reports,
        events=list(case.events.order_by("-at", "-pk")[:200]),
        notice=Notice.objects.filter(case=case).first(),
        no_notice=notices.obstacle(case),
        disclosures=list(case.disclosures.order_by("pk")),
        waiting=desk.why_nothing_leaves(),
        scanning=Job.objects.filter(domain=domain, judged=False).exists(),
        next_case=_next_case(request, case),
        buttons=desk.case_buttons.render(request, case),
        verdict_form=form,
        note_form=NoteForm(auto_id="new_%s"),
        plan_form=PlanForm(
            initial={"owner": case.owner, "deadline": case.deadline, "on_hold": case.state == State.ON_HOLD}
        ),
    )


@require_safe
def related_page(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, desk.VIEW)
    case = get_case(pk)
    traits = related.traits_of(case, dossier.snapshot_of(case))
    trait = related.Trait(request.GET.get("kind", ""), request.GET.get("value", ""))
    if trait not in traits:
        raise Http404("The case has no such trait.")
    everything, after = "all" in request.GET, next(iter(desk.numbers(request.GET.getlist("after"))), 0)
    found = related.find(case, trait, after=after, undecided=not everything)
    abuse = case.abuse or verdicts.usual_abuse(case.problem)
    return desk.page(
        request,
        "related",
        Case,
        title=f"Related to {case.domain.unicode_name}: {trait.title.lower()}",
        case=case,
        trait=trait,
        own_cases=Case.objects.unexpired().undecided().filter(domain=case.domain).order_by("-rank"),
        query=urlencode(trait._asdict()),
        everything=everything,
        after=after,
        more_after=found.more_after,
        domain_pages=bool(desk.domain_url(request, case.domain_id)),
        relatives=related.describe(found.domain_ids),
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
    return desk.page(request, "precision", Case, title="Precision of the signals", rows=verdicts.precision())


@require_safe
def export(request: HttpRequest, format: str) -> StreamingHttpResponse:
    desk.require(request, desk.VIEW)
    if format == "csv":
        kind, lines = "text/csv", csv_lines(verdicts.EXPORTED, (row.values() for row in verdicts.exported()))
    elif format == "jsonl":
        kind, lines = "application/x-ndjson", (json.dumps(row) + "\n" for row in verdicts.exported())
    else:
        raise Http404("Verdicts come as csv or jsonl.")
    audit(str(request.user), "verdicts exported", format)
    attachment = f'attachment; filename="verdicts-{timezone.now():%Y-%m-%d}.{format}"'
    return StreamingHttpResponse(
        lines, content_type=f"{kind}; charset=utf-8", headers={"Content-Disposition": attachment}
    )
