"""Sends each channel at most one message in its interval, however much has happened."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from abuse.alerts import channels, events, messages
from abuse.models import Alert, AlertChannel, Case, PlaybookRun, RegistryRequest
from abuse.models.alerts import AlertKind
from core.alarms import clear_alarm, raise_alarm
from core.locks import Busy, exclusively
from core.pieces import pieces
from scans.limits import cutoffs


def _still_holds() -> Q:
    """Selects the alerts that nobody has dealt with while they waited."""
    proposed = RegistryRequest.objects.filter(state=RegistryRequest.State.PROPOSED)
    holds = Q(kind__in=(AlertKind.NEW, AlertKind.RETURNED), case__opened_at__gte=cutoffs()["web"])
    holds |= Q(kind=AlertKind.OVERDUE, case__in=Case.objects.undecided().filter(deadline__lt=timezone.now()))
    holds |= Q(kind=AlertKind.STEP, case__in=PlaybookRun.objects.due().values("case"))
    holds |= Q(kind=AlertKind.APPROVAL, case__in=proposed.values("case"))
    return holds | Q(kind=AlertKind.ALARM)  # even one that has cleared tells of an outage


def _send_waiting(channel: AlertChannel, only_for_alarms: bool) -> None:
    events.collect(channel)
    waiting = channel.alerts.filter(sent=False)
    if only_for_alarms and not waiting.filter(kind=AlertKind.ALARM).exists():
        return
    ids = list(waiting.values_list("pk", flat=True))  # what arrives from here on goes in the next message
    if not ids:
        return
    row = AlertChannel.objects.filter(pk=channel.pk)
    if text := messages.compose(waiting.filter(_still_holds(), pk__lte=max(ids), kind__in=channel.kinds)):
        row.update(tried_at=timezone.now())
        try:
            channels.send(channel, text)
        except channels.NotDelivered as error:
            row.update(trouble=str(error))
            raise_alarm(events.alarm_key(channel), f"Alerts to “{channel}” are waiting. {error} See Alert channels.")
            return
        row.update(sent_at=timezone.now(), trouble="")
    for piece in pieces(ids, 2000):
        Alert.objects.filter(pk__in=piece).update(sent=True)
    clear_alarm(events.alarm_key(channel))


def send_alerts(*, only_for_alarms: bool = False) -> None:
    """Sends the messages that are due. A pause does not stop them: they go to our own people, who may need to know."""
    enabled = AlertChannel.objects.filter(enabled=True)
    if not enabled.exists():
        return
    with suppress(Busy), exclusively("alerts", wait=False):
        now = timezone.now()
        for channel in list(enabled):
            is_resting = channel.tried_at and channel.tried_at <= now < channel.tried_at + timedelta(
                minutes=channel.minutes
            )
            if not is_resting:
                _send_waiting(channel, only_for_alarms)
