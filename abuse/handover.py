"""Hands confirmed incidents to a CSIRT. The register's entry is made first, and holds exactly what is sent."""

import hashlib
import hmac
import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from itertools import islice

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from abuse import case_urls, formats, misp
from abuse.history import add_event
from abuse.models import Case, Disclosure, Recipient
from abuse.models.notices import NOT_DELIVERED, Delivery
from abuse.notices import NotSendable, why_outdated
from abuse.outbox import CLAIM_TIMEOUT, RETRY_DELAYS, SECONDS_PER_ROUND
from abuse.sent_log import SENT_BEFORE_RESTORE, SentLog
from core.alarms import clear_alarm, raise_alarm
from core.audit import audit
from core.encryption import WrongKey
from core.journal import JournalError
from scans.limits import cutoffs
from scans.models import Domain

TIMEOUT = 20
_MAX_ANSWER = 2**20
_TRANSIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


@dataclass(frozen=True, slots=True)
class PostFailure:
    message: str
    is_transient: bool

    @property
    def summary(self) -> str:
        """The message without the receiver's own words, which may name the domain."""
        return self.message.partition(misp.QUOTE)[0]


def _addressee(recipient: Recipient) -> str:
    audience = ""
    if recipient.format == Recipient.Format.MISP and recipient.distribution:
        group = f" with the ID {recipient.sharing_group}" if recipient.sharing_group else ""
        audience = f", for {recipient.get_distribution_display()}{group}"
    return f"{recipient.name} ({recipient.get_format_display()} to {recipient.url.partition('?')[0]}{audience})"


def event_id(case: Case, recipient: Recipient) -> uuid.UUID:
    """Returns an id that is the same for the preview and every attempt, and differs between installations."""
    name = f"{case.domain.name} {case.pk} {case.opened_at.timestamp()} {recipient.pk}"
    if case.confirmation > 1:  # further URLs, or a return, make another event
        name += f" {case.confirmation}"
    # MISP keeps a part of an event that it complains of, and would answer "already exists" to the whole.
    if rejections := case.disclosures.filter(recipient=recipient, trouble__startswith=misp.REJECTED).count():
        name += f" after {rejections}"
    return uuid.uuid5(uuid.NAMESPACE_DNS, name)


def payload(case: Case, recipient: Recipient, sender: str) -> str:
    event = formats.event(case, recipient, event_id(case, recipient), sender)
    return json.dumps(event, indent=2)


def why_not_sendable(case: Case, recipient: Recipient) -> str:
    """Says why the case cannot be handed to this recipient now. Returns "" if it can."""
    if (
        case.disclosures.filter(recipient=recipient, confirmation=case.confirmation)
        .exclude(state__in=NOT_DELIVERED)
        .exists()
    ):
        return f"This case is already handed to {recipient.name}."
    if reason := why_outdated(case):
        return reason
    return "" if recipient.active else f"{recipient.name} is not active."


@transaction.atomic
def queue(case: Case, recipient: Recipient, ground: str, actor: str, sender: str = "") -> Disclosure:
    """Registers and queues a hand-over, or raises NotSendable. Of two calls at once, only one succeeds."""
    Domain.objects.select_for_update(no_key=True).get(pk=case.domain_id)
    case.refresh_from_db()
    if reason := why_not_sendable(case, recipient):
        raise NotSendable(reason)
    if not ground.strip():
        raise NotSendable("A disclosure needs a ground.")
    add_event([case], f"Queued a hand-over to {recipient.name}.", actor=actor)
    audit(actor, "incident handed over", f"case {case.pk} to {recipient.name}")
    return Disclosure.objects.create(
        domain=case.domain,
        case=case,
        recipient=recipient,
        uuid=event_id(case, recipient),
        to=_addressee(recipient),
        ground=ground.strip(),
        what=payload(case, recipient, sender),
        collected_at=case.opened_at,
        confirmation=case.confirmation,
        quoted_at=case_urls.quoted_at(case_urls.urls_up(case)),
        queued_by=actor,
    )


def _headers(message_id: uuid.UUID, event: str, recipient: Recipient) -> dict[str, str]:
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json",
        "User-Agent": f"zonewatch/{settings.ZONEWATCH_VERSION}",
        "Zonewatch-Id": str(message_id),
    }
    if recipient.format == Recipient.Format.WEBHOOK:
        timestamp = str(int(timezone.now().timestamp()))
        signature = hmac.new(recipient.secret.encode(), f"{timestamp}.{event}".encode(), hashlib.sha256)
        headers["Zonewatch-Timestamp"] = timestamp
        headers["Zonewatch-Signature"] = f"sha256={signature.hexdigest()}"
    elif recipient.secret:
        headers["Authorization"] = recipient.secret
    return headers


def post(message_id: uuid.UUID, event: str, recipient: Recipient) -> PostFailure | None:
    """Posts the event once. Returns None if the recipient accepted it."""
    import requests

    with requests.Session() as session:
        session.trust_env = False
        try:
            # A redirect would take the incident to a place that the register does not name.
            response = session.post(
                recipient.url,
                event.encode(),
                headers=_headers(message_id, event, recipient),
                timeout=TIMEOUT,
                allow_redirects=False,
                stream=True,
                verify=settings.ZONEWATCH_CA_BUNDLE,
            )
            with response:
                is_misp = recipient.format == Recipient.Format.MISP
                body = b"".join(islice(response.iter_content(1024), _MAX_ANSWER // 1024)) if is_misp else b""
        except WrongKey as error:
            return PostFailure(str(error), is_transient=True)
        except requests.RequestException as error:
            return PostFailure(f"No answer ({type(error).__name__}).", is_transient=True)
    status = response.status_code
    if is_misp and misp.has_it_already(status, response.headers.get("Location", ""), body):
        return None
    if 200 <= status < 300:
        complaint = misp.complaint(body) if is_misp else ""
        return PostFailure(complaint, is_transient=False) if complaint else None
    is_transient = status >= 500 or status in _TRANSIENT_STATUSES
    return PostFailure(f"The receiver answered {status}.", is_transient)


def _deliver(disclosure: Disclosure, sent_log: SentLog) -> None:
    """Tries to post a claimed hand-over, and records the outcome."""
    case = disclosure.case
    recipient = disclosure.recipient
    assert case and recipient
    row = Disclosure.objects.filter(pk=disclosure.pk)
    if reason := why_outdated(case):
        row.update(state=Delivery.CANCELLED, trouble=reason)
        return
    if not recipient.active or _addressee(recipient) != disclosure.to:
        row.update(state=Delivery.CANCELLED, trouble="The recipient has been changed or turned off.")
        return
    try:
        if sent_at := sent_log.sent_before_restore(disclosure):
            row.update(state=Delivery.SENT, sent_at=sent_at, trouble=SENT_BEFORE_RESTORE)
            return
        marks = sent_log.mark([disclosure])
        if failure := post(disclosure.uuid, disclosure.what, recipient):
            sent_log.unmark(marks)
    except JournalError as error:
        failure = PostFailure(f"It has to wait: {error.strerror}.", is_transient=True)
    alarm = f"hand-over {recipient.pk}"
    if not failure:
        if row.update(state=Delivery.SENT, sent_at=timezone.now(), trouble=""):
            add_event([case], f"{recipient.name} has received the incident.")
        clear_alarm(alarm)
    elif failure.is_transient and disclosure.attempts <= len(RETRY_DELAYS):
        retry_at = timezone.now() + RETRY_DELAYS[disclosure.attempts - 1]
        row.update(state=Delivery.QUEUED, attempt_at=retry_at, trouble=failure.message)
    elif row.update(state=Delivery.FAILED, trouble=failure.message):
        add_event([case], f"The hand-over to {recipient.name} failed. {failure.summary}")
        advice = "Check its URL and secret, then hand the case over again."
        raise_alarm(alarm, f"A hand-over to {recipient.name} failed. {failure.summary} {advice}")


def send_handovers(may_send: Callable[[], bool] = lambda: True) -> None:
    """Posts the hand-overs that are due. One that a crash interrupted is posted again, under the same id."""
    now = timezone.now()
    stop_at = time.monotonic() + SECONDS_PER_ROUND
    handovers = Disclosure.objects.filter(recipient__isnull=False, collected_at__gte=cutoffs()["web"])
    interrupted = handovers.filter(state=Delivery.SENDING, attempt_at__lt=now - CLAIM_TIMEOUT)
    if interrupted.exists():  # a read takes no lock
        interrupted.update(state=Delivery.QUEUED)
    sent_log = SentLog()
    due = handovers.filter(state=Delivery.QUEUED, attempt_at__lte=now)
    for disclosure in list(due.order_by("attempt_at")[:1000]):
        if time.monotonic() > stop_at or not may_send():
            return
        unclaimed = due.filter(pk=disclosure.pk, attempts=disclosure.attempts)
        if unclaimed.update(state=Delivery.SENDING, attempt_at=timezone.now(), attempts=F("attempts") + 1):
            disclosure.attempts += 1
            _deliver(disclosure, sent_log)
