"""Removes all that was collected about one domain, and leaves a receipt."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from frontier.models import OptOut
from retention.failures import Failures
from retention.holding import Subject
from retention.locks import exclusively
from retention.models import Erasure
from retention.registry import holdings
from retention.scrub import is_too_large_to_rebuild, scrub
from scans.models import Domain
from scans.trail import audit, clear_alarm, raise_alarm

ALARM = "erasure unfinished"


def erase(domain: Domain, actor: str, *, opt_out: bool = False, reason: str = "") -> Erasure:
    """A failure is in the receipt's `error`; each purge then tries again."""
    with exclusively("erasure"):
        with transaction.atomic():
            receipt = Erasure.objects.create(domain=domain, actor=actor[:200], reason=reason, opted_out=opt_out)
            if opt_out and not OptOut.objects.filter(domain=domain.name, protocol="").exists():
                OptOut.objects.create(domain=domain.name, asked_by=receipt.actor, reason=f"Added with {receipt}.")
            audit(actor, "erasure", f"{receipt}: {domain.name}{', with an opt-out' if opt_out else ''}")
        _carry_out(receipt)
    return receipt


def _carry_out(receipt: Erasure) -> None:
    subject, failures = Subject(receipt.domain), Failures()
    for holding in holdings():
        with failures.noting(f"{holding.name} ({holding.data_class})"):
            for count in holding.erase(subject):
                receipt.add(holding.data_class, holding.name, count)
    Domain.objects.filter(pk=receipt.domain_id).update(contact="", reported_at=None, history="")
    with failures.noting("clearing SQLite's files"):
        scrub(rebuild=not is_too_large_to_rebuild())
    receipt.error, receipt.finished_at = str(failures), None if failures else timezone.now()
    receipt.save()
    if failures:
        raise_alarm(ALARM, f"An erasure could not be finished ({failures}). Each purge tries again.")
    elif not Erasure.objects.filter(finished_at=None).exists():
        clear_alarm(ALARM)


def finish_open_erasures() -> None:
    """Those that were killed or failed, and the last look for what running tasks wrote during the others."""
    if not Erasure.objects.filter(swept=False).exists():
        return
    with exclusively("erasure"):
        for receipt in Erasure.objects.filter(swept=False).select_related("domain"):
            if receipt.finished_at is None:
                _carry_out(receipt)
            else:
                _sweep(receipt)


def _sweep(receipt: Erasure) -> None:
    assert receipt.finished_at
    lease = timedelta(seconds=settings.ZONEWATCH_LEASE)
    end = receipt.finished_at + lease
    # By then whatever was fetched before `end`, in a later scan too, has been indexed or never will be.
    if timezone.now() < end + 2 * lease:
        return
    subject, before = Subject(receipt.domain), receipt.total
    for holding in holdings():
        receipt.add(holding.data_class, holding.name, holding.erase_late_arrivals(subject, receipt.started_at, end))
    if receipt.total > before:
        scrub(rebuild=not is_too_large_to_rebuild())
    receipt.swept = True
    receipt.save()
