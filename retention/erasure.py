"""Removes all that was collected about one domain, and leaves a receipt."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from abuse.models import EvidencePage
from core.alarms import clear_alarm, raise_alarm
from core.audit import audit
from core.locks import exclusively
from frontier.models import OptOut
from retention.failures import Failures
from retention.holding import Holding, Subject
from retention.models import Erasure
from retention.registry import holdings
from retention.scrub import is_too_large_to_rebuild, scrub
from scans import revision
from scans.models import Capture, Domain, Zone
from scans.probes.names import is_public_suffix

ALARM = "erasure unfinished"
_CONTACT = "contact"


def find_domain(name: str) -> Domain | None:
    """Not yet saved if we know it only by a page that another domain led to, or by a name under it."""
    if domain := Domain.objects.filter(name=name).first():
        return domain
    if is_public_suffix(name) or Zone.objects.filter(name=name).exists():  # what lies under it is not one holder's
        return None
    subject = Subject(Domain(name=name))
    pages = (each.filter(url__contains=name) for each in (Capture.objects, EvidencePage.objects))
    urls = (url for rows in pages for url in rows.values_list("url", flat=True).iterator())
    return subject.domain if subject.scanned_under or any(map(subject.owns_url, urls)) else None


def _step(holding: Holding) -> str:
    return f"{holding.name} ({holding.data_class})"


def erase(domain: Domain, actor: str, *, opt_out: bool = False, reason: str = "") -> Erasure:
    """A failure is in the receipt's `error`; each purge then tries the stores that failed again."""
    steps = [_CONTACT, *map(_step, holdings())]
    with exclusively("erasure"):
        with transaction.atomic():
            receipt = Erasure.objects.create(
                domain=domain, actor=actor[:200], reason=reason, opted_out=opt_out, pending=steps
            )
            if opt_out and not OptOut.objects.filter(domain=domain.name, protocol="").exists():
                OptOut.objects.create(domain=domain.name, asked_by=receipt.actor, reason=f"Added with {receipt}.")
            audit(actor, "erasure", f"{receipt}: {domain.name}{', with an opt-out' if opt_out else ''}")
        _carry_out(receipt)
    return receipt


def _tick_off(receipt: Erasure, step: str) -> None:
    receipt.pending.remove(step)
    receipt.save(update_fields=["pending"])


def _carry_out(receipt: Erasure) -> None:
    """Only the pending steps: the other stores may by now hold what later scans and imports have brought."""
    subject, failures, before = Subject(receipt.domain, receipt.tried_at), Failures(), receipt.total
    for holding in holdings():
        if (step := _step(holding)) in receipt.pending:
            with failures.noting(step):
                for count in holding.erase(subject):
                    receipt.add(holding.data_class, holding.name, count)
                if not (holding.copies and failures):
                    _tick_off(receipt, step)
    if _CONTACT in receipt.pending:
        Domain.objects.filter(pk__in=subject.ids).update(contact="", reported_at=None, history="")
        _tick_off(receipt, _CONTACT)
    revision.advance()
    if receipt.error or not receipt.tried_at or receipt.total > before:
        with failures.noting("clearing SQLite's files"):
            scrub(rebuild=not is_too_large_to_rebuild())
    receipt.error, receipt.warning = str(failures), failures.warning
    receipt.tried_at = receipt.tried_at or timezone.now()
    trouble = receipt.error or receipt.warning
    receipt.finished_at = None if trouble else timezone.now()
    receipt.save()
    if trouble:
        raise_alarm(ALARM, f"An erasure could not be finished ({trouble}). Each purge tries again.")
    elif not Erasure.objects.filter(finished_at=None).exists():
        clear_alarm(ALARM)


def finish_open_erasures() -> None:
    """Those that were killed or failed, and the last look for what running tasks wrote during the others."""
    receipts = Erasure.objects.filter(Q(finished_at=None) | Q(swept=False))
    if not receipts.exists():
        return
    with exclusively("erasure"):
        for receipt in receipts.select_related("domain"):
            if receipt.finished_at is None:
                _carry_out(receipt)
            if not (receipt.swept or receipt.error):
                _sweep(receipt)


def _sweep(receipt: Erasure) -> None:
    assert receipt.tried_at
    lease = timedelta(seconds=settings.ZONEWATCH_LEASE)
    end = receipt.tried_at + lease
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
