"""Reports the domains that are ticked in their list."""

from collections.abc import Iterator, Sequence

from django.contrib import messages
from django.http import HttpRequest

from abuse.suspicious.background import store_list
from abuse.suspicious.indicators import Indicator
from abuse.suspicious.reporting import PIECE, ReportingResult, match_indicators, report
from abuse.tasks.report_lists import start
from scans.admin.panels import DomainAction, domain_actions
from scans.models import Domain

NOTE = "Ticked in the list of domains."


def report_domains(request: HttpRequest, domains: Sequence[Domain]) -> None:
    dropped: list[str] = []
    result = ReportingResult(on_drop=dropped.append)
    found = list(match_indicators((Indicator(domain.name) for domain in domains), result, by_hand=True))
    if len(found) > PIECE:
        start(store_list(found, dropped, result, str(request.user), NOTE))
        messages.info(request, f"{len(found):,} domains are being reported. Reports shows the progress.")
    else:
        report(found, str(request.user), NOTE, result)
        messages.add_message(request, messages.SUCCESS if result.reports else messages.WARNING, result.summary)


def report_actions(request: HttpRequest) -> Iterator[DomainAction]:
    if request.user.has_perm("abuse.add_report"):
        yield DomainAction("report", "Report as suspicious", report_domains)


domain_actions.append(report_actions)
