"""What can be done to many domains at once from their list: scanning them, and putting them in a category."""

from collections.abc import Iterator, Sequence
from functools import partial

from django.contrib import messages
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from core import bulk
from core.audit import audit
from scans.admin.panels import DomainAction, domain_actions
from scans.models import Domain
from schedules import due_times, progress
from schedules.models import Category, Membership
from schedules.operations import hosts
from schedules.scan_now import scan_now

_URGENT_AT_MOST = 100  # domains; more would hold up the reported ones


def scan_and_report(request: HttpRequest, domains: Sequence[Domain], types: list[str] | None = None) -> None:
    """Starts a scan, and tells the user what will and will not happen."""
    try:
        started = scan_now(domains, str(request.user), urgent=len(domains) <= _URGENT_AT_MOST, types=types)
    except ValueError as error:
        messages.error(request, f"Nothing was started: {error}.")
        return
    total = started.run.total
    what = str(domains[0]) if len(domains) == 1 else _count(total)
    if reason := progress.waiting_for(started.run):
        messages.warning(request, f"The scan of {what} is queued, but waits: {reason}.")
    elif total == 1:
        messages.info(request, f"{what} is being scanned. At the usual delay that takes a few minutes.")
    else:
        messages.info(request, f"{what} are being scanned in {started.run}.")
    for sentence in started.left_out:
        messages.warning(request, sentence)


def render_and_report(request: HttpRequest, domains: Sequence[Domain]) -> None:
    if problem := hosts.why_nobody_renders():
        messages.error(request, f"Nothing was started: {problem}.")
    else:
        scan_and_report(request, domains, ["render"])


def _count(number: int) -> str:
    return f"{number:,} domain{pluralize(number)}"


def _add_to(category: Category, request: HttpRequest, domains: Sequence[Domain]) -> None:
    rows = [(category.pk, domain.pk) for domain in domains]
    added = len(bulk.insert(Membership, ["category", "domain"], rows, "DO NOTHING", returning="domain_id"))
    _list_changed(request, domains, f"Added {_count(added)} to {category}.")


def _remove_from(category: Category, request: HttpRequest, domains: Sequence[Domain]) -> None:
    removed = sum(category.members.filter(domain__in=chunk).delete()[0] for chunk in bulk.chunks(domains, 5000))
    _list_changed(request, domains, f"Removed {_count(removed)} from {category}.")


def _list_changed(request: HttpRequest, domains: Sequence[Domain], what: str) -> None:
    due_times.reschedule([domain.pk for domain in domains])
    audit(str(request.user), "category changed", what)
    messages.success(request, what)


def schedule_actions(request: HttpRequest) -> Iterator[DomainAction]:
    if request.user.has_perm("schedules.add_run"):
        yield DomainAction("scan_now", "Scan now", scan_and_report)
        yield DomainAction("render_now", "Take screenshots", render_and_report)
    if request.user.has_perm("schedules.change_category"):
        for category in Category.objects.filter(rule=Category.Rule.LISTED):
            yield DomainAction(f"add_to_{category.pk}", f"Add to the category {category}", partial(_add_to, category))
            title = f"Remove from the category {category}"
            yield DomainAction(f"remove_from_{category.pk}", title, partial(_remove_from, category))


domain_actions.append(schedule_actions)
