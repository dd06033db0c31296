"""Sends queued mail at most once. A notice is claimed in the database first, and never resent when in doubt."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from abuse import digests, formats, mail, message_ids, notices
from abuse.campaigns import mails as campaign_mails
from abuse.models import Campaign, CaseEvent, Disclosure, Notice
from abuse.models.notices import Delivery
from abuse.notice_templates import Kind, MailText
from abuse.sent_log import SENT_BEFORE_RESTORE, Message, SentLog
from core.alarms import clear_alarm, raise_alarm
from core.clock import horizon
from core.journal import JournalError
from scans.limits import cutoffs

# The waits between attempts, for mail and hand-overs alike.
RETRY_DELAYS = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360, 1440))
CLAIM_TIMEOUT = timedelta(minutes=15)
SECONDS_PER_ROUND = 20
_ALARM = "desk mail"
_REFUSED_ALARM = "desk mail refused"
_HELD = "It waits until the mail server accepts it."


@transaction.atomic
def _finish(notice: Notice, state: Delivery, trouble: str = "") -> None:
    values = {"state": state, "trouble": trouble, "sent_at": timezone.now() if state == Delivery.SENT else None}
    Notice.objects.filter(pk=notice.pk).update(**values)
    notice.lines.exclude(state=Delivery.CANCELLED).update(**values)
    if notice.case_id and Notice.objects.filter(pk=notice.pk).exists():
        CaseEvent.objects.create(case_id=notice.case_id, what=f"The {notice.title}: {state.label}.")


def record_bounce(notice: Notice, trouble: str) -> None:
    """Marks a sent notice as failed, so that a person can send it again."""
    _finish(notice, Delivery.FAILED, trouble)


def _requeue(notice: Notice, wait: timedelta, trouble: str, *, is_attempt: bool) -> None:
    Notice.objects.filter(pk=notice.pk).update(
        state=Delivery.QUEUED,
        attempt_at=timezone.now() + wait,
        trouble=trouble,
        attempts=F("attempts") + int(is_attempt),
    )


def _digest_lines(notice: Notice) -> list[Disclosure]:
    """Returns the lines that still hold, for domains that are still this registrar's, and cancels the others."""
    lines: QuerySet[Disclosure] = notice.lines.filter(state=Delivery.QUEUED, collected_at__gte=cutoffs()["web"])
    lines = lines.filter(domain__registrar=notice.registrar.name if notice.registrar else None)
    lines = lines.filter(case__ended_at=None, fault__ended_at=None, fault__mended_at=None).order_by("pk")
    lines = lines.exclude(domain__profile__unconfirmed=True)
    lines = lines.exclude(domain__profile__scanned_at__gt=horizon()).select_related("case__domain")
    kept = [line for line in lines if digests.bring_up_to_date(line)]
    dropped = notice.lines.filter(state=Delivery.QUEUED).exclude(pk__in=[line.pk for line in kept])
    dropped.update(state=Delivery.CANCELLED, trouble="It was no longer certain when the digest went out.")
    return kept


def _final_text(notice: Notice) -> MailText:
    """Returns the text to send. Raises NotSendable if the notice has become outdated in the queue."""
    if notice.campaign_id:
        return campaign_mails.bring_up_to_date(notice)
    if notice.kind == Kind.DIGEST:
        if not notice.registrar or notice.registrar.address != notice.to:
            raise notices.NotSendable("The registrar's address has changed.")
        if not (lines := _digest_lines(notice)):
            raise notices.NotSendable("Nothing in it is still true.")
        draft = digests.draft(notice.registrar, lines)
        return MailText(draft.subject, draft.body)
    addressee = notices.bring_up_to_date(notice)
    xarf = ""
    if notice.case and notice.party in notices.GET_XARF:
        xarf = formats.xarf_attachment(notice.case, addressee.urls, next(iter(addressee.ip_addresses), ""))
    return MailText(notice.subject, notice.body, xarf)


def _went_out_before_restore(notice: Notice, sent_log: SentLog) -> bool:
    """Asks the journal. The lines of a digest that went out are marked as sent, and taken off it."""
    if notice.kind != Kind.DIGEST:
        return sent_log.sent_before_restore(notice) is not None
    lines = list(notice.lines.filter(state=Delivery.QUEUED).select_related("domain", "case", "fault"))
    sent = 0
    for line in lines:
        if sent_at := sent_log.sent_before_restore(line):
            values = {"state": Delivery.SENT, "sent_at": sent_at, "trouble": SENT_BEFORE_RESTORE, "digest": None}
            sent += Disclosure.objects.filter(pk=line.pk).update(**values)
    return 0 < sent == len(lines)


def _mark_and_send(notice: Notice, text: MailText, sent_log: SentLog) -> None:
    messages: list[Message] = [notice]
    if notice.kind == Kind.DIGEST:
        messages = list(notice.lines.filter(state=Delivery.QUEUED).select_related("domain", "case", "fault"))
    marks = sent_log.mark(messages)
    try:
        mail.send(notice.to, text.subject, text.body, message_ids.local_part(notice), text.xarf)
    except mail.NotSent:
        with suppress(JournalError):
            sent_log.unmark(marks)
        raise


def _send(notice: Notice, sent_log: SentLog) -> bool:
    """Tries to send a claimed notice, and records the outcome. Returns False if nothing can be sent now."""
    try:
        if _went_out_before_restore(notice, sent_log):
            _finish(notice, Delivery.SENT, SENT_BEFORE_RESTORE)
            return True
        text = _final_text(notice)
        if notice.domain_id and notices.is_unconfirmed(notice.domain_id):
            _requeue(notice, RETRY_DELAYS[2], notices.UNCONFIRMED, is_attempt=False)
            return True
        _mark_and_send(notice, text, sent_log)
    except JournalError as error:
        _requeue(notice, timedelta(0), f"It has to wait: {error.strerror}.", is_attempt=False)
        raise_alarm(_ALARM, f"Notices are waiting, because {error.strerror}.")
        return False
    except campaign_mails.NotYet:
        _requeue(notice, RETRY_DELAYS[2], notices.UNCONFIRMED, is_attempt=False)
    except notices.NotSendable as refusal:
        _finish(notice, Delivery.CANCELLED, str(refusal))
    except mail.MaybeSent as error:
        _finish(notice, Delivery.UNCERTAIN, str(error))
    except mail.Refused as error:
        # The policy may be against this mail alone, so the others are still tried.
        _requeue(notice, RETRY_DELAYS[1], f"{_HELD} {error}", is_attempt=False)
        advice = "Check the login in ZONEWATCH_SMTP_URL, and that the server relays for ZONEWATCH_MAIL_FROM"
        raise_alarm(
            _REFUSED_ALARM, f"Notices are waiting, because the mail server refuses them. {advice}. See Notices."
        )
    except mail.NotSent as error:
        if error.server_down:
            _requeue(notice, RETRY_DELAYS[0], str(error), is_attempt=False)
            raise_alarm(_ALARM, f"Notices are waiting. {error}. Check the server and ZONEWATCH_SMTP_URL.")
            return False
        if error.is_permanent or notice.attempts >= len(RETRY_DELAYS):
            _finish(notice, Delivery.FAILED, str(error))
        else:
            _requeue(notice, RETRY_DELAYS[notice.attempts], str(error), is_attempt=True)
    else:
        _finish(notice, Delivery.SENT)
        clear_alarm(_ALARM)
    return True


def send_notices(may_send: Callable[[], bool] = lambda: True) -> None:
    """Sends the notices that are due. Call it outside a transaction, so that each claim is committed first."""
    now = timezone.now()
    stop_at = time.monotonic() + SECONDS_PER_ROUND
    for interrupted in Notice.objects.filter(state=Delivery.SENDING, attempt_at__lt=now - CLAIM_TIMEOUT):
        _finish(interrupted, Delivery.UNCERTAIN, "The process ended while sending. Check the mail server's log.")
    if not mail.is_set_up():
        return
    sent_log = SentLog()
    due = Notice.objects.filter(state=Delivery.QUEUED, attempt_at__lte=now, collected_at__gte=cutoffs()["web"])
    due = due.exclude(campaign__in=Campaign.objects.filter(state=Campaign.State.QUEUEING))  # more domains may be added
    # A campaign's thousands of mails must not hold up a notice of abuse.
    in_turn = due.order_by(F("campaign_id").asc(nulls_first=True), "attempt_at")
    for pk in list(in_turn.values_list("pk", flat=True)[:1000]):
        if time.monotonic() > stop_at or not may_send():
            break
        claimed = due.filter(pk=pk).update(state=Delivery.SENDING, attempt_at=timezone.now())
        notice = Notice.objects.filter(pk=pk).first() if claimed else None
        if not notice:
            continue
        server_is_up = _send(notice, sent_log)
        if not server_is_up:
            return
    if not Notice.objects.filter(state__in=(Delivery.QUEUED, Delivery.SENDING), trouble__startswith=_HELD).exists():
        clear_alarm(_REFUSED_ALARM)
