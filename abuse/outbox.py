"""Sends queued mail, never twice: a notice is claimed in the database first, and a doubt is left to a person."""

import time
from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from abuse import digests, mail, notices
from abuse.models import CaseEvent, Disclosure, Notice
from abuse.models.notices import Delivery
from abuse.wording import Kind
from core.alarms import clear_alarm, raise_alarm
from core.clock import horizon
from scans.limits import cutoffs

# The waits between attempts, for mail and hand-overs alike.
RETRIES = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360, 1440))
ABANDONED = timedelta(minutes=15)
SECONDS_PER_ROUND = 20
_ALARM = "desk mail"


@transaction.atomic
def _finish(notice: Notice, state: Delivery, trouble: str = "") -> None:
    values = {"state": state, "trouble": trouble, "sent_at": timezone.now() if state == Delivery.SENT else None}
    Notice.objects.filter(pk=notice.pk).update(**values)
    notice.lines.exclude(state=Delivery.CANCELLED).update(**values)
    if notice.case_id and Notice.objects.filter(pk=notice.pk).exists():
        CaseEvent.objects.create(case_id=notice.case_id, what=f"The notice to the contact: {state.label}.")


def _put_back(notice: Notice, wait: timedelta, trouble: str, *, counts: bool) -> None:
    Notice.objects.filter(pk=notice.pk).update(
        state=Delivery.QUEUED, attempt_at=timezone.now() + wait, trouble=trouble, attempts=F("attempts") + int(counts)
    )


def _digest_lines(notice: Notice) -> list[Disclosure]:
    """Those that are still true of a domain that is still this registrar's."""
    lines: QuerySet[Disclosure] = notice.lines.filter(state=Delivery.QUEUED, collected_at__gte=cutoffs()["web"])
    lines = lines.filter(domain__registrar=notice.registrar.name if notice.registrar else None)
    lines = lines.filter(case__ended_at=None, fault__ended_at=None, fault__mended_at=None).order_by("pk")
    kept = list(lines.exclude(domain__profile__unconfirmed=True).exclude(domain__profile__scanned_at__gt=horizon()))
    dropped = notice.lines.filter(state=Delivery.QUEUED).exclude(pk__in=[line.pk for line in kept])
    dropped.update(state=Delivery.CANCELLED, trouble="It was no longer certain when the digest went out.")
    return kept


def _final_text(notice: Notice) -> tuple[str, str]:
    """Raises Refused when things have changed since it was queued."""
    if notice.kind == Kind.DIGEST:
        if not notice.registrar or notice.registrar.address != notice.to:
            raise notices.Refused("The registrar's address has changed.")
        if not (lines := _digest_lines(notice)):
            raise notices.Refused("Nothing in it is still true.")
        text = digests.draft(notice.registrar, lines)
        return text.subject, text.body
    subject = notice.case or notice.fault
    assert subject
    if reason := notices.no_longer_true(subject):
        raise notices.Refused(reason)
    if subject.domain.contact != notice.to or not subject.domain.active:
        raise notices.Refused("The domain's contact has changed.")
    return notice.subject, notice.body


def _send(notice: Notice) -> bool:
    """False when the mail server is down, so that the others need not try."""
    try:
        text = _final_text(notice)
        if notice.domain_id and notices.is_unconfirmed(notice.domain_id):
            _put_back(notice, RETRIES[2], notices.UNCONFIRMED, counts=False)
            return True
        mail.send(notice.to, *text)
    except notices.Refused as refusal:
        _finish(notice, Delivery.CANCELLED, str(refusal))
    except mail.MaybeSent as doubt:
        _finish(notice, Delivery.UNCERTAIN, str(doubt))
    except mail.NotSent as error:
        if error.server_down:
            _put_back(notice, RETRIES[0], str(error), counts=False)
            raise_alarm(_ALARM, f"Notices are waiting. {error}. Check the server and ZONEWATCH_SMTP_URL.")
            return False
        if error.for_good or notice.attempts >= len(RETRIES):
            _finish(notice, Delivery.FAILED, str(error))
        else:
            _put_back(notice, RETRIES[notice.attempts], str(error), counts=True)
    else:
        _finish(notice, Delivery.SENT)
        clear_alarm(_ALARM)
    return True


def send_notices(may_send: Callable[[], bool] = lambda: True) -> None:
    """Call it outside a transaction, so that each claim is committed before its mail leaves."""
    now, stop = timezone.now(), time.monotonic() + SECONDS_PER_ROUND
    for notice in Notice.objects.filter(state=Delivery.SENDING, attempt_at__lt=now - ABANDONED):
        _finish(notice, Delivery.UNCERTAIN, "The process ended while sending. The mail server's log will tell.")
    due = Notice.objects.filter(state=Delivery.QUEUED, attempt_at__lte=now, collected_at__gte=cutoffs()["web"])
    for pk in list(due.order_by("attempt_at").values_list("pk", flat=True)[:1000]) if mail.is_set_up() else ():
        if time.monotonic() > stop or not may_send():
            return
        claimed = due.filter(pk=pk).update(state=Delivery.SENDING, attempt_at=timezone.now())
        if claimed and (mine := Notice.objects.filter(pk=pk).first()) and not _send(mine):
            return
