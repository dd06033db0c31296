"""The registrars side by side, for the registry."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Count, Sum

from abuse.models import Case
from abuse.models.cases import Verdict
from reports.counts.reading import Scope, registrar_sizes, trend_days
from reports.models import Tally
from reports.models.counts import TallyState
from reports.registrars.indicators import INDICATORS, SCORE, averages
from reports.registrars.shown import fault_kinds

CHANGE_DAYS = 30


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    title: str
    unit: str = ""


@dataclass(frozen=True, slots=True)
class Row:
    registrar: str | None  # None for all of them, and empty for the domains whose registrar is not known
    values: dict[str, float | None]  # by column


def columns(with_cases: bool) -> list[Column]:
    score, *others = (Column(each.label, each.title, "%" if each.good else "") for each in INDICATORS)
    found = [Column("domains", "Domains"), score, Column("change", f"Change in {CHANGE_DAYS} days")]
    found.append(Column("errors", "Errors per 100 domains"))
    if with_cases:
        found += [Column("cases", "Confirmed cases"), Column("case_rate", "Cases per 10,000 domains")]
    return [*found, *others]


def _cases(zone: int | None) -> dict[str | None, int]:
    """Counts the cases that are kept, each for the registrar that had the domain when it was opened."""
    cases = Case.objects.unexpired().filter(verdict=Verdict.CONFIRMED)
    if zone is not None:
        cases = cases.filter(domain__zone=zone)
    counts: dict[str | None, int] = dict(cases.values_list("registrar").annotate(Count("pk")))
    return counts | {None: sum(counts.values())}


def _rate(count: int, domains: int, per: int) -> float | None:
    return round(per * count / domains, 1) if domains else None


def compare(day: date, zone: int | None) -> tuple[Row, list[Row]]:
    """Gives the row of all domains together, and one for each registrar."""
    sizes: dict[str | None, int] = {**registrar_sizes(day, zone)}  # type: ignore[dict-item]
    of_registrars = Tally.objects.filter(registrar__in=list(sizes))  # naming them lets the index serve
    if zone is not None:
        of_registrars = of_registrars.filter(zone_id=zone)
    sizes[None] = sum(sizes.values())
    first = trend_days(day, CHANGE_DAYS)[0]
    error_codes = [kind.code for kind in fault_kinds()["error"]]
    cases = _cases(zone)

    def rows(registrars: list[str | None]) -> list[Row]:
        tallies = Scope(zone).tallies() if registrars == [None] else of_registrars
        now = averages(tallies.filter(day=day), "registrar")
        before = averages(tallies.filter(day=first), "registrar", [SCORE])
        with_value = tallies.filter(day=day, state=TallyState.VALUE).values_list("registrar")
        scanned = dict(with_value.filter(measure=Tally.DOMAINS).annotate(Sum("count")))
        errors = dict(with_value.filter(measure=Tally.FINDINGS, value__in=error_codes).annotate(Sum("count")))
        found = []
        for name in registrars:
            score, earlier = now[name, SCORE].value, before[name, SCORE].value
            values: dict[str, float | None] = {each.label: now[name, each].value for each in INDICATORS}
            values["domains"] = sizes[name]
            values["change"] = None if first == day or score is None or earlier is None else round(score - earlier, 1)
            values["errors"] = _rate(errors.get(name, 0), scanned.get(name, 0), 100)
            values["cases"] = cases.get(name, 0)
            values["case_rate"] = _rate(cases.get(name, 0), sizes[name], 10_000)
            found.append(Row(name, values))
        return found

    return rows([None])[0], rows([name for name in sizes if name is not None])


def in_order(rows: list[Row], column: str, descending: bool) -> list[Row]:
    """Sorts by a column, or else by name. Rows with no value come last either way."""
    by_name = sorted(rows, key=lambda row: (row.registrar or "").casefold())
    if column == "registrar":
        return by_name[::-1] if descending else by_name
    sign = -1 if descending else 1
    return sorted(by_name, key=lambda row: (row.values[column] is None, sign * (row.values[column] or 0)))
