"""Watches the zone until it shows an approved suspension or release."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from abuse import mitigation
from abuse.history import add_event
from abuse.models import RegistryRequest
from abuse.models.notices import Delivery
from abuse.notices import NotSendable
from abuse.suspensions import approvals, zone
from core.alarms import clear_alarm, raise_alarm
from schedules.runs import request_scan

State = RegistryRequest.State

SCAN_EVERY = timedelta(minutes=15)
LATE_AFTER = timedelta(hours=24)
LATE_SCAN_EVERY = timedelta(hours=6)
_ALARM = "suspension not in the zone"


def _may_have_arrived(request: RegistryRequest) -> bool:
    """Until then the zone proves nothing: the holder may take a name out, and a suspension may be yet to show."""
    return request.delivery != Delivery.QUEUED or (request.is_suspension and request.attempts > 0)


def _shown_by(request: RegistryRequest) -> str:
    """Says what shows that the request has been carried out, or "" if nothing does yet."""
    assert request.approved_at
    is_out = zone.is_out_by_import(request.domain)
    # A name that imports never had as out would look released at once.
    if is_out == request.is_suspension and is_out != request.was_out:
        return "an import"
    if zone.is_out_by_scan(request.domain, request.approved_at) == request.is_suspension:
        return "the DNS scan"
    return ""


@transaction.atomic
def _finish(request: RegistryRequest, shown_by: str) -> None:
    request = approvals.locked(request, State.APPROVED)
    request.state = State.DONE
    request.done_at = timezone.now()
    if request.delivery == Delivery.QUEUED:
        request.delivery = Delivery.UNCERTAIN
    request.save()
    add_event([request.case], f"The {request.get_action_display()} is done, as {shown_by} shows.")
    if request.is_suspension:
        mitigation.mark_suspended(request.case, since=request.approved_at)


def watch() -> None:
    """Finishes the requests that the zone shows, and asks for DNS scans of the others."""
    now = timezone.now()
    approved = RegistryRequest.objects.filter(state=State.APPROVED)
    to_scan = []
    for request in list(approved.select_related("domain")):
        assert request.approved_at
        if _may_have_arrived(request) and (shown_by := _shown_by(request)):
            with suppress(NotSendable):
                _finish(request, shown_by)
            continue
        wait = LATE_SCAN_EVERY if request.approved_at < now - LATE_AFTER else SCAN_EVERY
        row = approved.filter(pk=request.pk)
        if not request.is_suspension and not request.was_out and zone.is_out_by_import(request.domain):
            row.update(was_out=True)
        if request.scan_at and request.scan_at <= now and row.filter(scan_at__lte=now).update(scan_at=now + wait):
            to_scan.append(request.domain)
    if to_scan:
        request_scan(to_scan, "the check of suspensions and releases", types=["dns"])
    if late := approved.filter(approved_at__lt=now - LATE_AFTER).count():
        advice = "See Suspensions and releases, and check the registry's system."
        raise_alarm(_ALARM, f"After a day, the zone does not show {late:,} of the approved requests. {advice}")
    else:
        clear_alarm(_ALARM)
