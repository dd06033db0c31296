"""Measures standing rules and hunts against the analysts' verdicts."""

from collections import Counter
from typing import Any

from django.db.models import Count, Q, QuerySet

from abuse.hunting import rules
from abuse.models import Case, CaseSignal, StandingRule
from abuse.models.cases import Verdict
from abuse.precision import Precision
from scans.limits import cutoffs


def _precision(rows: QuerySet[Any], title: str = "") -> Precision:
    counts = Counter(dict(rows.values_list("verdict").annotate(count=Count("pk")).order_by()))
    confirmed, dismissed = counts[Verdict.CONFIRMED], counts[Verdict.DISMISSED]
    return Precision(rules.SIGNAL, title, 0, confirmed, dismissed, undecided=counts[""], suggestion=None)


def verdicts_among(matches: QuerySet[Any], title: str = "") -> Precision:
    """Counts the verdicts on the current cases of the matched domains."""
    cases = Case.objects.unexpired().current().filter(~Q(verdict="") | Q(needs_verdict=True))
    return _precision(cases.filter(domain__in=matches.values("domain_id")), title)


def precision_of(rule: StandingRule) -> Precision:
    if not rule.opens_case:
        return verdicts_among(rules.matches_of(rule), rule.name)
    signals = CaseSignal.objects.filter(name=rules.SIGNAL, detail=rule.name, case__opened_at__gte=cutoffs()["web"])
    return _precision(signals.filter(~Q(verdict="") | Q(case__needs_verdict=True)), rule.name)
