"""Posts approved requests to the registry's system, signed and retried as hand-overs are."""

import time
from collections.abc import Callable
from contextlib import suppress

from django.db.models import F
from django.utils import timezone

from abuse import handover
from abuse.handover import PostFailure
from abuse.history import add_event
from abuse.models import Recipient, RegistryRequest, RegistryWebhook
from abuse.models.notices import Delivery
from abuse.notices import NotSendable
from abuse.outbox import CLAIM_TIMEOUT, RETRY_DELAYS, SECONDS_PER_ROUND
from abuse.sent_log import SENT_BEFORE_RESTORE, SentLog
from abuse.suspensions import approvals
from core.alarms import clear_alarm, raise_alarm
from core.encryption import WrongKey
from core.journal import JournalError

_ALARM = "suspension webhook"


def _post(request: RegistryRequest) -> PostFailure | None:
    webhook = RegistryWebhook.objects.get()
    try:
        receiver = Recipient(format=Recipient.Format.WEBHOOK, url=webhook.url, secret=webhook.secret)
    except WrongKey as error:
        return PostFailure(str(error), is_transient=True)
    if not receiver.url or not receiver.secret:
        return PostFailure("The webhook has no URL or no signing key.", is_transient=False)
    return handover.post(request.uuid, request.what, receiver)


def _deliver(request: RegistryRequest, sent_log: SentLog) -> None:
    """Tries to post a claimed request, and records the outcome."""
    row = RegistryRequest.objects.filter(pk=request.pk)
    try:
        if sent_at := sent_log.sent_before_restore(request):
            row.update(delivery=Delivery.SENT, sent_at=sent_at, trouble=SENT_BEFORE_RESTORE)
            return
        marks = sent_log.mark([request])
        if failure := _post(request):
            sent_log.unmark(marks)
    except JournalError as error:
        failure = PostFailure(f"It has to wait: {error.strerror}.", is_transient=True)
    action = request.get_action_display()
    if not failure:
        if row.update(delivery=Delivery.SENT, sent_at=timezone.now(), scan_at=timezone.now(), trouble=""):
            add_event([request.case], f"The registry's system has received the {action}.")
    elif failure.is_transient and request.attempts <= len(RETRY_DELAYS):
        row.update(attempt_at=timezone.now() + RETRY_DELAYS[request.attempts - 1], trouble=failure.message)
    elif row.update(delivery=Delivery.FAILED, trouble=failure.message):
        add_event([request.case], f"The {action} could not be posted. {failure.message}")


def _update_alarm() -> None:
    """Raises the alarm at the first failure, since a takedown should not wait a day for the last retry."""
    approved = RegistryRequest.objects.filter(state=RegistryRequest.State.APPROVED, sent_at=None)
    if trouble := approved.exclude(trouble="").values_list("trouble", flat=True).first():
        advice = "Check the suspension webhook, and see Suspensions and releases."
        raise_alarm(_ALARM, f"The registry's system has not taken a suspension or release. {trouble} {advice}")
    else:
        clear_alarm(_ALARM)


def send_requests(may_send: Callable[[], bool] = lambda: True) -> None:
    """Posts the requests that are due. One that a crash interrupted is posted again, under the same id."""
    stop_at = time.monotonic() + SECONDS_PER_ROUND
    sent_log = SentLog()
    approved = RegistryRequest.objects.filter(state=RegistryRequest.State.APPROVED)
    due = approved.filter(delivery=Delivery.QUEUED, attempt_at__lte=timezone.now())
    for pk in list(due.order_by("attempt_at").values_list("pk", flat=True)[:1000]):
        if time.monotonic() > stop_at or not may_send():
            break
        if not (request := due.filter(pk=pk).select_related("domain", "case__domain").first()):
            continue
        if reason := approvals.why_outdated(request.case, request.action):
            with suppress(NotSendable):
                approvals.withdraw(request, note=reason)
        elif due.filter(pk=pk).update(attempt_at=timezone.now() + CLAIM_TIMEOUT, attempts=F("attempts") + 1):
            request.attempts += 1
            _deliver(request, sent_log)
    _update_alarm()
