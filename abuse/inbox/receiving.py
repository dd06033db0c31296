"""Decides what a mail is, and files it: as a report, or with the case whose notice it answers."""

import hashlib
import logging
import re
from datetime import timedelta
from email.message import Message

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q
from django.utils import timezone

from abuse import message_ids, outbox
from abuse.history import add_event
from abuse.inbox import machine_mail, saving
from abuse.inbox.machine_mail import DeliveryReport
from abuse.models import InboxLink, InboxMessage, Notice
from abuse.models.notices import Delivery
from abuse.suspicious import mime
from abuse.suspicious.lists import read_mail
from abuse.suspicious.reporting import ReportingResult
from core.alarms import raise_alarm
from core.text import clean
from scans.importers.rows import Unreadable

log = logging.getLogger(__name__)
Kind = InboxMessage.Kind

BOUNCE_ALARM = "desk mail bounced"
_HEADER_BYTES = 2**16
_SEARCHED_BYTES = 2**18
_ANSWERS_COME_WITHIN = timedelta(days=60)
_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")


def receive(source: bytes) -> None:
    """Files one mail. The same mail is filed once, and no mail can keep the next from being read."""
    if not (stored := _unseen(source)):
        return
    try:
        _file(stored, source)
    except Unreadable as error:
        _file_unreadable(stored, str(error))
    except (OperationalError, InterfaceError):
        raise  # the database is away, so the mail is read again later
    except Exception as error:
        log.exception("A mail could not be read")
        _file_unreadable(stored, f"Reading it was stopped by {type(error).__name__}; see the log.")


def receive_too_large(headers: bytes) -> None:
    if stored := _unseen(headers):
        _file_unreadable(stored, f"The mail is larger than the limit of {mime.MAX_BYTES // 2**20} MiB.")


def _unseen(source: bytes) -> InboxMessage | None:
    """Starts the record of a mail, unless it has one. Copies that came by different routes count as one."""
    head, *body = _END_OF_HEADERS.split(source, maxsplit=1)
    headers = mime.parse_headers(head[:_HEADER_BYTES])
    identity = "\n".join(mime.header(headers, name) for name in ("Message-ID", "From", "Date", "Subject"))
    key = hashlib.sha256(identity.encode() + b"".join(body)).hexdigest()
    if InboxMessage.objects.filter(key=key).exists():
        return None
    return InboxMessage(
        key=key, sender=mime.header(headers, "From")[:300], subject=mime.header(headers, "Subject")[:300]
    )


def _file_unreadable(stored: InboxMessage, reason: str) -> None:
    InboxMessage.objects.create(
        key=stored.key,
        kind=Kind.UNREADABLE,
        sender=stored.sender,
        subject=stored.subject,
        text=stored.text,
        result=f"{clean(reason, 500)} The mail is still in the mailbox.",
        needs_attention=True,
    )


def _file(stored: InboxMessage, source: bytes) -> None:
    message = mime.parse(source)
    stored.text = mime.readable_text(message, saving.MAX_TEXT)
    stored.notice = _answered_notice(message, source)
    if report := machine_mail.delivery_report(message, stored.text):
        _file_bounce(stored, report)
    elif machine_mail.is_our_own(message):
        stored.notice = None
        _file_answer(stored, Kind.AUTOMATIC, "It is from our own address, so it was not read for reports.")
    elif machine_mail.is_automatic_answer(message):
        _file_answer(stored, Kind.AUTOMATIC, "An automatic answer came.")
    elif stored.notice:
        stored.needs_attention = True
        _file_answer(stored, Kind.REPLY, "A reply to a notice came.")
    else:
        stored.kind = Kind.REPORT
        outcome = ReportingResult()
        found = saving.match(read_mail(message, outcome.bad_row, outcome.left_out), outcome)
        saving.save_with_reports(stored, found, outcome)


def _answered_notice(message: Message, source: bytes) -> Notice | None:
    """Finds the notice by its Message-ID or, since ticket systems drop that, by its recipient and subject."""
    for text in (mime.header(message, "In-Reply-To"), source[:_SEARCHED_BYTES].decode("latin-1")):
        if notice := message_ids.find_notice(text):
            return notice
    host = machine_mail.sender_of(message).partition("@")[2]
    subject = mime.header(message, "Subject")
    if not host or not subject:
        return None
    recent = Notice.objects.filter(to__iendswith=f"@{host}", sent_at__gte=timezone.now() - _ANSWERS_COME_WITHIN)
    # All of a campaign's mails have the same subject, so there only the very address tells them apart.
    recent = recent.filter(Q(campaign=None) | Q(to__iexact=machine_mail.sender_of(message)))
    for pk, sent_subject in recent.order_by("-pk").values_list("pk", "subject")[:2000]:
        if sent_subject and re.search(rf"(?<![\w.\]-]){re.escape(sent_subject)}(?![\w\[-])", subject):
            return Notice.objects.filter(pk=pk).first()
    return None


@transaction.atomic
def _file_answer(stored: InboxMessage, kind: str, result: str) -> None:
    stored.kind = kind
    stored.result = result
    stored.save()
    notice = stored.notice
    if notice and notice.domain_id:
        InboxLink.objects.create(message=stored, domain_id=notice.domain_id, case_id=notice.case_id)
    if notice and notice.campaign_id:  # it may quote any of the mail's domains
        members = notice.holder_members.all() | notice.registrar_members.all()
        domain_ids = members.values_list("domain", flat=True)
        InboxLink.objects.bulk_create((InboxLink(message=stored, domain_id=pk) for pk in domain_ids), batch_size=500)
    if notice and notice.case:
        add_event([notice.case], f"{result} It is message {stored.pk} in the inbox.")


@transaction.atomic
def _file_bounce(stored: InboxMessage, report: DeliveryReport) -> None:
    status = f" ({report.status})" if report.status else ""
    if not stored.notice:
        _file_answer(stored, Kind.BOUNCE, "It is about a mail that is no notice of ours.")
    elif not report.has_failed:
        _file_answer(stored, Kind.AUTOMATIC, f"A mail server wrote that a notice is on its way{status}.")
    else:
        stored.needs_attention = True
        _file_answer(stored, Kind.BOUNCE, f"A notice bounced{status}.")
        if stored.notice.state in (Delivery.SENT, Delivery.UNCERTAIN):
            outbox.record_bounce(stored.notice, f"It bounced{status}.")
        if report.status.startswith("5.7."):
            advice = "Check the SPF, DKIM and DMARC records of ZONEWATCH_MAIL_FROM, and see the bounces in the inbox."
            raise_alarm(BOUNCE_ALARM, f"A receiving server refused a notice on grounds of policy{status}. {advice}")
