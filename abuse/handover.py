"""Hands confirmed incidents to a CSIRT. The register's entry is made first, and holds exactly what is sent."""

import hashlib
import hmac
import json
import time
import uuid
from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from abuse import formats
from abuse.models import Case, Disclosure, Recipient
from abuse.models.notices import NOT_DELIVERED, Delivery
from abuse.notices import ONE_INCIDENT, Refused, no_longer_true
from abuse.outbox import ABANDONED, RETRIES, SECONDS_PER_ROUND
from abuse.verdicts import record
from core.alarms import clear_alarm, raise_alarm
from core.audit import audit
from scans.limits import cutoffs
from scans.models import Domain

TIMEOUT = 20
_MAY_PASS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def _addressee(recipient: Recipient) -> str:
    return f"{recipient.name} ({recipient.get_format_display()} to {recipient.url.partition('?')[0]})"


def event_id(case: Case, recipient: Recipient) -> uuid.UUID:
    """The same for a preview and for every attempt, and different in another installation."""
    name = f"{case.domain.name} {case.pk} {case.opened_at.timestamp()} {recipient.pk}"
    return uuid.uuid5(uuid.NAMESPACE_DNS, name)


def payload(case: Case, recipient: Recipient, sender: str) -> str:
    return json.dumps(formats.event(case, recipient.format, event_id(case, recipient), sender), indent=2)


def obstacle(case: Case, recipient: Recipient) -> str:
    if case.disclosures.filter(recipient=recipient).exclude(state__in=NOT_DELIVERED).exists():
        return f"This case is already handed to {recipient.name}."
    if reason := no_longer_true(case):
        return reason
    same = case.domain.disclosures.filter(recipient=recipient, case__abuse=case.abuse, case__ended_at=None)
    if other := same.filter(queued_at__gt=timezone.now() - ONE_INCIDENT).exclude(state__in=NOT_DELIVERED).first():
        return f"This incident is already handed to {recipient.name}, under case {other.case_id}."
    return "" if recipient.active else f"{recipient.name} is not active."


@transaction.atomic
def queue(case: Case, recipient: Recipient, ground: str, actor: str, sender: str = "") -> Disclosure:
    """Raises Refused. Of two calls at once, one wins."""
    Domain.objects.select_for_update(no_key=True).get(pk=case.domain_id)
    case.refresh_from_db()
    if reason := obstacle(case, recipient) or ("" if ground.strip() else "A disclosure needs a ground."):
        raise Refused(reason)
    record([case], actor, f"Queued a hand-over to {recipient.name}.")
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
        queued_by=actor,
    )


def _headers(disclosure: Disclosure, recipient: Recipient) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    headers |= {"User-Agent": f"zonewatch/{settings.ZONEWATCH_VERSION}", "Zonewatch-Id": str(disclosure.uuid)}
    if recipient.format == Recipient.Format.WEBHOOK:
        moment = str(int(timezone.now().timestamp()))
        digest = hmac.new(recipient.secret.encode(), f"{moment}.{disclosure.what}".encode(), hashlib.sha256)
        return headers | {"Zonewatch-Timestamp": moment, "Zonewatch-Signature": f"sha256={digest.hexdigest()}"}
    return headers | ({"Authorization": recipient.secret} if recipient.secret else {})


def _post(disclosure: Disclosure, recipient: Recipient) -> tuple[str, bool]:
    """What went wrong, if anything, and whether that may pass."""
    import requests

    with requests.Session() as session:
        session.trust_env = False
        try:
            # A redirect would take the incident to a place that the register does not name.
            response = session.post(
                recipient.url,
                disclosure.what.encode(),
                headers=_headers(disclosure, recipient),
                timeout=TIMEOUT,
                allow_redirects=False,
                stream=True,
                verify=settings.ZONEWATCH_CA_BUNDLE,
            )
        except requests.RequestException as error:
            return f"No answer ({type(error).__name__}).", True
        response.close()
    status = response.status_code
    return "" if 200 <= status < 300 else f"The receiver answered {status}.", status >= 500 or status in _MAY_PASS


def _deliver(disclosure: Disclosure) -> None:
    case, recipient, row = disclosure.case, disclosure.recipient, Disclosure.objects.filter(pk=disclosure.pk)
    assert case and recipient
    changed = not recipient.active or _addressee(recipient) != disclosure.to
    if reason := no_longer_true(case) or ("The recipient has been changed or turned off." if changed else ""):
        row.update(state=Delivery.CANCELLED, trouble=reason)
        return
    trouble, may_pass = _post(disclosure, recipient)
    alarm = f"hand-over {recipient.pk}"
    if not trouble:
        if row.update(state=Delivery.SENT, sent_at=timezone.now(), trouble=""):
            record([case], "", f"{recipient.name} has received the incident.")
        clear_alarm(alarm)
    elif may_pass and disclosure.attempts <= len(RETRIES):
        row.update(state=Delivery.QUEUED, attempt_at=timezone.now() + RETRIES[disclosure.attempts - 1], trouble=trouble)
    elif row.update(state=Delivery.FAILED, trouble=trouble):
        record([case], "", f"The hand-over to {recipient.name} failed. {trouble}")
        advice = "Check its URL and secret, then hand the case over again."
        raise_alarm(alarm, f"A hand-over to {recipient.name} failed. {trouble} {advice}")


def send_handovers(may_send: Callable[[], bool] = lambda: True) -> None:
    """One that a crash interrupted is posted again, under the same id."""
    now, stop = timezone.now(), time.monotonic() + SECONDS_PER_ROUND
    handovers = Disclosure.objects.filter(recipient__isnull=False, collected_at__gte=cutoffs()["web"])
    interrupted = handovers.filter(state=Delivery.SENDING, attempt_at__lt=now - ABANDONED)
    if interrupted.exists():  # a read takes no lock
        interrupted.update(state=Delivery.QUEUED)
    due = handovers.filter(state=Delivery.QUEUED, attempt_at__lte=now)
    for disclosure in list(due.order_by("attempt_at")[:1000]):
        if time.monotonic() > stop or not may_send():
            return
        mine = due.filter(pk=disclosure.pk, attempts=disclosure.attempts)
        if mine.update(state=Delivery.SENDING, attempt_at=timezone.now(), attempts=F("attempts") + 1):
            disclosure.attempts += 1
            _deliver(disclosure)
