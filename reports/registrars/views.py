"""The registrars' pages about their domains."""

from django import forms
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from abuse.models.cases import LIVE
from classification.registry import label_specs
from classification.results import SEVERITIES
from classification.wording import group_labels, label_text
from reports.counts.freshness import current_snapshot
from reports.counts.measures import caption
from reports.registrars import cases, domains, downloads
from reports.registrars.faults import FaultList
from reports.registrars.indicators import SCORE_PARTS
from reports.registrars.pages import page, refuse
from reports.registrars.scorecard import fault_counts, scorecard
from reports.registrars.shown import Results
from reports.registrars.trend_chart import trend_chart

PAGE = 50
_WORST_KINDS = 6  # on the scorecard


class ListForm(forms.Form):
    q = forms.CharField(required=False, max_length=300)
    severity = forms.ChoiceField(required=False, choices=[(each, each) for each in SEVERITIES])
    code = forms.ChoiceField(required=False, choices=lambda: [(code, code) for code in Results().kinds])
    start = forms.IntegerField(required=False, min_value=0, max_value=2**57)


def _bad_query(request: HttpRequest, form: ListForm) -> HttpResponse:
    problems = " ".join(f"{name}: {' '.join(map(str, errors))}" for name, errors in form.errors.items())
    return refuse(request, 400, "That cannot be shown", problems)


@require_safe
def show_scorecard(request: HttpRequest, registrar: str) -> HttpResponse:
    ongoing = cases.confirmed_cases(registrar).filter(state__in=LIVE).count()
    if not (card := scorecard(registrar)):
        return page(request, "scorecard", "Scorecard", ongoing=ongoing)
    score, *others = card.figures
    return page(
        request,
        "scorecard",
        "Scorecard",
        card=card,
        score=score,
        parts=[each for each in others if not each.is_percentage],
        shares=[each for each in others if each.is_percentage],
        chart=trend_chart(card.trend),
        errors=sum(each.domains for each in card.faults if each.severity == "error"),
        worst=card.faults[:_WORST_KINDS],
        ongoing=ongoing,
    )


@require_safe
def list_faults(request: HttpRequest, registrar: str, as_csv: bool = False) -> HttpResponse:
    if not (form := ListForm(request.GET)).is_valid():
        return _bad_query(request, form)
    chosen = form.cleaned_data
    faults = FaultList(registrar, chosen["severity"], chosen["code"])
    if as_csv:
        return downloads.faults_csv(request, faults.all())
    snapshot = current_snapshot()
    return page(
        request,
        "faults",
        "Faults to fix",
        found=faults.page(chosen["start"] or 0, PAGE),
        kinds=fault_counts(registrar, snapshot.day) if snapshot else [],
        kind=Results().kinds.get(chosen["code"]),
        chosen=chosen,
    )


@require_safe
def list_domains(request: HttpRequest, registrar: str, as_csv: bool = False) -> HttpResponse:
    if not (form := ListForm(request.GET)).is_valid():
        return _bad_query(request, form)
    chosen = form.cleaned_data
    wanted = domains.portfolio(registrar, chosen["q"])
    if as_csv:
        return downloads.domains_csv(request, domains.all_results(wanted))
    found = list(wanted.filter(pk__gte=chosen["start"] or 0).order_by("pk")[: PAGE + 1])
    following = found.pop().pk if len(found) > PAGE else None
    return page(request, "domains", "Domains", rows=domains.with_results(found), next=following, chosen=chosen)


def _label_rows(results: domains.DomainResults) -> dict[str, list[tuple[str, str]]]:
    specs = label_specs()
    labels = {name: value for name, value in results.labels.items() if not name.startswith("standards.")}
    return {
        heading: [(specs[name].title, caption(name, label_text(value))) for name, value in group.items()]
        for heading, group in group_labels(labels).items()
    }


@require_safe
def show_domain(request: HttpRequest, registrar: str, name: str) -> HttpResponse:
    if not (domain := domains.find_domain(registrar, name)):
        return refuse(request, 404, "No such domain", "You have no domain of that name.")
    (results,) = domains.with_results([domain])
    return page(
        request,
        "domain",
        domain.unicode_name,
        results=results,
        parts=[(each.title, results.labels.get(each.label)) for each in SCORE_PARTS],
        groups=_label_rows(results),
        cases=cases.describe(cases.confirmed_cases(registrar).filter(domain=domain).order_by("-pk")),
    )


@require_safe
def list_cases(request: HttpRequest, registrar: str, as_csv: bool = False) -> HttpResponse:
    # The ongoing ones come first.
    wanted = cases.confirmed_cases(registrar).order_by(F("closed_at").desc(nulls_first=True), "-pk")
    if as_csv:
        return downloads.cases_csv(request, wanted)
    shown = Paginator(wanted, PAGE).get_page(request.GET.get("page"))
    return page(request, "cases", "Confirmed abuse", cases=cases.describe(shown), paging=shown)
