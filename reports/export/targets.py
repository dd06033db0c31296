"""Exports as the database knows them: running one, by hand or when it is due, and letting go of it."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from functools import partial

from django.db.models import Q
from django.utils import timezone

from core.alarms import clear_alarm, raise_alarm
from core.audit import audit
from core.clock import horizon
from reports.export.locations import ExportError, require_pyarrow
from reports.export.tables import Part
from reports.models import ExportTarget

log = logging.getLogger(__name__)

Locks = Callable[[str], AbstractContextManager[None]]  # by name, across all hosts
FILES_LOCK = "exported files"
_RETRY = timedelta(minutes=30)
_CRON_JITTER = timedelta(minutes=5)


def reason(error: Exception) -> str:
    """Describes an error for the user. Only an OSError gives its text, since other errors may quote a row."""
    return " ".join(str(error).split())[:500] if isinstance(error, OSError) else type(error).__name__


def export(
    location: str,
    locks: Locks,
    actor: str = "",
    *,
    rewrite: bool = False,
    with_cases: bool | None = None,
    progress: Callable[[Part], None] | None = None,
) -> Counter[str]:
    """Brings an export up to date, and gives the change in each table's number of rows. Raises OSError.

    Only an `actor`, who asks for it by hand, can start afresh where an export has vanished.
    `with_cases` changes whether the target holds the abuse cases, from now on.
    """
    require_pyarrow()
    from reports.export.store import ExportStore
    from reports.export.writing import claim, update

    targets = ExportTarget.objects.filter(location=location)
    store = ExportStore(location)
    with locks("export"):
        if actor or targets.filter(used=False).exists():
            with locks(FILES_LOCK):
                claim(store)
        if actor:
            _, created = ExportTarget.objects.get_or_create(location=location)
            if created:
                audit(actor, "export target added", location)
        if with_cases is not None and targets.exclude(with_cases=with_cases).update(with_cases=with_cases):
            audit(actor, "export target changed", f"{location}, {'with' if with_cases else 'without'} abuse cases")
        if not targets.update(used=True):  # it was removed while this waited for the lock
            return Counter()
        recheck = targets.filter(finished_at=None).exists()
        holds_cases = targets.filter(with_cases=True).exists()
        change = update(store, partial(locks, FILES_LOCK), rewrite, progress, recheck, holds_cases)
        targets.update(finished_at=timezone.now(), error="")
    for target in targets:
        clear_alarm(target.alarm)
    return change


def is_complete(target: ExportTarget) -> bool:
    """Did its last attempt reach the end?"""
    return bool(target.finished_at and target.finished_at >= (target.attempted_at or target.finished_at))


def is_due(target: ExportTarget) -> bool:
    if not target.every_hours:
        return False
    if not target.attempted_at:
        return True
    wait = timedelta(hours=target.every_hours) if is_complete(target) else _RETRY
    return timezone.now() >= target.attempted_at + wait - _CRON_JITTER


def export_due(locks: Locks, use_network: bool) -> None:
    allowed = ExportTarget.objects.filter(location__startswith="" if use_network else "/")
    for target in filter(is_due, list(allowed.order_by("pk"))):
        row = ExportTarget.objects.filter(pk=target.pk)
        row.update(attempted_at=timezone.now())
        try:
            export(target.location, locks)
        except Exception as error:
            if not isinstance(error, OSError):
                log.exception("the export to %s failed", target)
            if row.update(error=reason(error)):
                raise_alarm(target.alarm, f"The export to {target} failed: {reason(error)}. It will be tried again.")


def forget_future_exports() -> None:
    """Resets the exports that ran while the clock was ahead: they took days for final that were still to come."""
    misdated = ExportTarget.objects.filter(Q(attempted_at__gt=horizon()) | Q(finished_at__gt=horizon()))
    if misdated.exists():  # a read takes no lock
        misdated.update(attempted_at=None, finished_at=None)


def forget(location: str, actor: str) -> None:
    """Removes an export target. Its files stay, and neither purge nor erasure reaches them any more."""
    if not (target := ExportTarget.objects.filter(location=location).first()):
        raise ExportError("it is not an export target")
    clear_alarm(target.alarm)
    audit(actor, "export target removed", f"{location}; purge and erasure no longer cover its files")
    target.delete()
