"""Alarms and the audit trail."""

import getpass
import logging

from django.utils import timezone

from scans.models import Alarm, AuditEntry

log = logging.getLogger(__name__)


def raise_alarm(key: str, message: str) -> None:
    """At most one alarm per key is open. Its message says what is wrong and what to do, and names no domain."""
    _, created = Alarm.objects.update_or_create(key=key, cleared_at=None, defaults={"message": message})
    if created:
        log.error("%s", message)


def clear_alarm(key: str) -> None:
    alarms = Alarm.objects.filter(key=key, cleared_at=None)
    if alarms.exists():  # a read takes no lock
        alarms.update(cleared_at=timezone.now())


def audit(actor: str, action: str, detail: str = "") -> None:
    AuditEntry.objects.create(actor=actor[:200], action=action, detail=detail)


def shell_user() -> str:
    """The actor behind a command."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "unknown (command line)"
