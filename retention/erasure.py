"""Removes all that was collected about one domain, and leaves a receipt."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from abuse.models import EvidencePage
from core.alarms import clear_alarm, raise_alarm
from core.audit import audit
from core.locks import exclusively
from frontier.models import OptOut
from retention import decisions
from retention.failures import Failures
from retention.holder_mentions import remove_from_searches
from retention.holding import Holding, Subject
from retention.holdings.pages import copies_elsewhere
from retention.mentions import remove_from_audit_trail
from retention.models import Erasure
from retention.registry import holdings
from retention.scrub import scrub
from scans import revision
from scans.models import Domain, Registration, Zone
from scans.probes.names import is_public_suffix

ALARM = "erasure unfinished"
_CONTACT = "contact"
_SEARCHES = "holder data in hunts and standing rules"
_AUDIT_TRAIL = "names in the audit trail"


def find_domain(name: str) -> Domain | None:
    """Finds a domain to erase. It is unsaved if it is known only by a stored page's URL, or by a name under it."""
    if domain := Domain.objects.filter(name=name).first():
        return domain
    if is_public_suffix(name) or Zone.objects.filter(name=name).exists():  # what lies under it is not one holder's
        return None
    subject = Subject(Domain(name=name))
    evidence = EvidencePage.objects.filter(url__contains=name).values_list("url", flat=True)
    if subject.scanned_under or copies_elsewhere(subject) or any(map(subject.owns_url, evidence)):
        return subject.domain
    return None


def ensure_saved(domain: Domain) -> Domain:
    """Gives the domain a row, which its receipt needs. A new row is in no zone, and so is never scheduled."""
    if not domain.pk:
        domain, _ = Domain.objects.get_or_create(name=domain.name)
    return domain


def _step(holding: Holding) -> str:
    return f"{holding.name} ({holding.data_class})"


def all_steps() -> list[str]:
    return [*map(_step, holdings()), _AUDIT_TRAIL, _CONTACT]


@transaction.atomic
def request_erasure(
    domain: Domain, actor: str, *, opt_out: bool = False, reason: str = "", form_id: UUID | None = None
) -> Erasure:
    """Writes the receipt and the opt-out, and leaves the work to `run_waiting_erasures`.

    A `form_id` that was used before gives the receipt of that time.
    """
    Domain.objects.select_for_update(no_key=True).get(pk=domain.pk)
    if form_id and (earlier := Erasure.objects.filter(form_id=form_id).first()):
        return earlier
    receipt = Erasure.objects.create(
        domain=domain, actor=actor[:200], reason=reason, opted_out=opt_out, pending=all_steps(), form_id=form_id
    )
    if opt_out and not OptOut.objects.filter(domain=domain.name, protocol="").exists():
        OptOut.objects.create(domain=domain.name, asked_by=receipt.actor, reason=f"Added with {receipt}.")
    decisions.record(decisions.erasure_topic(receipt))
    audit(actor, "erasure", f"{receipt}{', with an opt-out' if opt_out else ''}")
    return receipt


def erase(domain: Domain, actor: str, *, opt_out: bool = False, reason: str = "") -> Erasure:
    """Erases a domain's data, and gives the receipt. A failure is in its `error`; each purge then tries again."""
    with exclusively("erasure"):
        receipt = request_erasure(domain, actor, opt_out=opt_out, reason=reason)
        _run_pending_steps(receipt)
    return receipt


def run_waiting_erasures() -> None:
    """Carries out the erasures that have not been through all their steps. Raises Busy if one is running."""
    waiting = Erasure.objects.filter(tried_at=None, finished_at=None).order_by("pk")
    if waiting.exists():
        with exclusively("erasure", wait=False):
            while receipt := waiting.first():
                _run_pending_steps(receipt)


def _mark_done(receipt: Erasure, step: str) -> None:
    receipt.pending.remove(step)
    receipt.save(update_fields=["pending"])


def _run_pending_steps(receipt: Erasure) -> None:
    """Erases in the stores that are still pending. The others may by now hold what later scans have brought."""
    subject = Subject(receipt.domain, until=receipt.tried_at)
    failures = Failures()
    before = receipt.total
    for holding in holdings():
        if (step := _step(holding)) in receipt.pending:
            with failures.catching(step):
                for count in holding.erase(subject):
                    receipt.add(holding.data_class, holding.name, count)
                if not (holding.copies and failures):
                    _mark_done(receipt, step)
    if _AUDIT_TRAIL in receipt.pending:
        receipt.add("web", _AUDIT_TRAIL, remove_from_audit_trail(subject))
        _mark_done(receipt, _AUDIT_TRAIL)
    if _CONTACT in receipt.pending:
        receipt.add("content", _SEARCHES, remove_from_searches(subject))
        Domain.objects.filter(pk__in=subject.ids).update(contact="", reported_at=None, history="")
        Registration.objects.filter(pk__in=subject.ids).delete()
        _mark_done(receipt, _CONTACT)
    revision.advance()
    if receipt.error or not receipt.tried_at or receipt.total > before:
        with failures.catching("clearing SQLite's files"):
            scrub()
    receipt.error = str(failures)
    receipt.warning = failures.warning
    receipt.tried_at = receipt.tried_at or timezone.now()
    problem = receipt.error or receipt.warning
    receipt.finished_at = None if problem else timezone.now()
    receipt.save()
    if problem:
        raise_alarm(ALARM, f"An erasure could not be finished ({problem}). Each purge tries again.")
    elif not Erasure.objects.filter(finished_at=None).exists():
        clear_alarm(ALARM)


def finish_open_erasures() -> None:
    """Finishes the erasures that were killed or failed, and sweeps up after those that have finished."""
    receipts = Erasure.objects.filter(Q(finished_at=None) | Q(swept=False))
    if not receipts.exists():
        return
    with exclusively("erasure"):
        for receipt in receipts.select_related("domain"):
            if receipt.finished_at is None:
                _run_pending_steps(receipt)
            if not (receipt.swept or receipt.error):
                _sweep(receipt)


def _sweep(receipt: Erasure) -> None:
    """Removes what tasks that were running during the erasure have written since."""
    assert receipt.tried_at
    lease = timedelta(seconds=settings.ZONEWATCH_LEASE)
    end = receipt.tried_at + lease
    # By then whatever was fetched before `end`, in a later scan too, has been indexed or never will be.
    if timezone.now() < end + 2 * lease:
        return
    subject = Subject(receipt.domain)
    before = receipt.total
    for holding in holdings():
        receipt.add(holding.data_class, holding.name, holding.erase_late_arrivals(subject, receipt.started_at, end))
    if receipt.total > before:
        scrub()
    receipt.swept = True
    receipt.save()
