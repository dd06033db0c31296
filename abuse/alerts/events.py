"""Notes what each channel is to be told. `sending` gathers it into messages."""

from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from abuse.models import Alert, AlertChannel, Case, PlaybookRun
from abuse.models.alerts import AlertKind
from core.models import Alarm
from scans.limits import cutoffs

LOOK_BACK = timedelta(days=7)  # an alert's row is kept for longer than this
STEP_GRACE = timedelta(hours=1)


def add(kind: AlertKind, case: Case) -> None:
    """Notes an event for the channels that want it. Nothing is sent here, so it may be called in a transaction."""
    channels = [channel for channel in AlertChannel.objects.filter(enabled=True) if kind in channel.kinds]
    alerts = [Alert(channel=channel, kind=kind, case=case, occurred_at=timezone.now()) for channel in channels]
    Alert.objects.bulk_create(alerts, ignore_conflicts=True)


def alarm_key(channel: AlertChannel) -> str:
    return f"alert channel {channel.pk}"


def collect(channel: AlertChannel) -> None:
    """Notes what no event announces: deadlines that have passed, and alarms."""
    now = timezone.now()
    since = max(now - LOOK_BACK, cutoffs()["web"])
    sources: list[tuple[AlertKind, QuerySet[Any], str, str]] = [
        (AlertKind.OVERDUE, Case.objects.unexpired().undecided().filter(deadline__lt=now), "case_id", "deadline"),
        (AlertKind.STEP, PlaybookRun.objects.due().filter(due_at__lt=now - STEP_GRACE), "case_id", "due_at"),
        (
            AlertKind.ALARM,
            Alarm.objects.filter(cleared_at=None).exclude(key=alarm_key(channel)),
            "alarm_id",
            "raised_at",
        ),
    ]
    for kind, rows, key, time in sources:
        if kind in channel.kinds:
            noted = channel.alerts.filter(kind=kind, occurred_at=OuterRef(time), **{key: OuterRef("pk")})
            found = rows.filter(~Exists(noted), **{f"{time}__gt": since}).values_list("pk", time)
            alerts = [Alert(channel=channel, kind=kind, occurred_at=at, **{key: pk}) for pk, at in found]
            Alert.objects.bulk_create(alerts, batch_size=500, ignore_conflicts=True)
