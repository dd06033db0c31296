"""Raises and clears alarms."""

import logging

from django.utils import timezone

from core.models import Alarm

log = logging.getLogger(__name__)


def raise_alarm(key: str, message: str) -> None:
    """Opens an alarm, or updates the open one with this key. Say what is wrong and what to do, and name no domain."""
    _, created = Alarm.objects.update_or_create(key=key, cleared_at=None, defaults={"message": message})
    if created:
        log.error("%s", message)


def clear_alarm(key: str) -> None:
    alarms = Alarm.objects.filter(key=key, cleared_at=None)
    if alarms.exists():  # a read takes no lock
        alarms.update(cleared_at=timezone.now())
