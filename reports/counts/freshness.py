"""When to count again: at once on a small installation, and within a budget on a large one."""

from datetime import timedelta

from django.utils import timezone

from classification.models import Profile
from core.clock import clock_problem
from reports.counts.size import is_small
from reports.counts.snapshots import take_snapshot
from reports.models import Snapshot
from scans import revision
from scans.limits import cutoffs

_REST = 20  # times as long as the last count took, so that counting costs a twentieth of one core


def latest_snapshot() -> Snapshot | None:
    return Snapshot.objects.filter(day__lte=timezone.now().date()).order_by("-day").first()


def is_stale(snapshot: Snapshot | None) -> bool:
    now = timezone.now()
    if (
        snapshot is None
        or snapshot.day != now.date()
        or snapshot.taken_at > now
        or snapshot.revision != revision.current()
    ):
        return True
    expired_since = (cutoffs(snapshot.taken_at)["web"], cutoffs(now)["web"])
    return Profile.objects.filter(oldest_at__range=expired_since).exists()


def current_snapshot(patience: timedelta = timedelta(0)) -> Snapshot | None:
    """For a page. On a small installation it is counted again if it is stale, and older than `patience`."""
    snapshot = latest_snapshot()
    if snapshot and patience and abs(timezone.now() - snapshot.taken_at) < patience:
        return snapshot
    return take_snapshot() if is_small() and is_stale(snapshot) and not clock_problem() else snapshot


def count_is_due() -> bool:
    snapshot, now = latest_snapshot(), timezone.now()
    if snapshot is None or snapshot.day != now.date():
        return True
    rested = abs(now - snapshot.taken_at).total_seconds() >= _REST * snapshot.seconds
    return (rested or is_small()) and is_stale(snapshot)
