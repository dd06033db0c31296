"""Keeps a long reported list in the database, and turns it into reports piece by piece."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from abuse.models import DroppedEntry, ReportList, WaitingReport
from abuse.suspicious.indicators import Indicator
from abuse.suspicious.reporting import PIECE, MatchedIndicator, ReportingResult, save_reports
from core import bulk
from core.audit import audit
from core.pieces import pieces
from core.text import clean

_ROWS_AT_ONCE = 10_000
_STALLED_AFTER = timedelta(seconds=30)
_ABANDONED_AFTER = timedelta(hours=1)


def store_list(
    found: list[MatchedIndicator], dropped: list[str], outcome: ReportingResult, by: str, note: str
) -> ReportList:
    """Saves a list that has been read and matched, for the caller to queue."""
    stored = ReportList.objects.create(
        source=by[:200], note=clean(note, 2000), total=len(found), dropped=dict(outcome.dropped)
    )
    now = stored.created_at
    waiting = (
        (stored.pk, each.name, each.zone_id, each.url, each.indicator.note, each.indicator.threat, now)
        for each in found
    )
    for rows in pieces(waiting, _ROWS_AT_ONCE):
        bulk.insert(WaitingReport, ["report_list", "name", "zone_id", "url", "note", "threat", "created_at"], rows)
    for texts in pieces(dropped, _ROWS_AT_ONCE):
        bulk.insert(DroppedEntry, ["report_list", "text", "created_at"], [(stored.pk, text, now) for text in texts])
    with transaction.atomic():
        stored.is_stored = True
        stored.finished_at = None if found else timezone.now()
        stored.save()
        audit(by, "report", f"List {stored.pk}: {len(found):,} to report, {outcome.dropped.total():,} dropped.")
    return stored


@transaction.atomic
def report_piece(list_id: int) -> bool:
    """Makes the next few reports of a list. Returns whether to go on. Any number of workers may call it."""
    unfinished = ReportList.objects.filter(pk=list_id, is_stored=True, finished_at=None)
    stored = unfinished.select_for_update(skip_locked=True, no_key=True).first()
    if stored is None:
        return False
    entries = list(stored.waiting.select_for_update().order_by("pk")[:PIECE])
    if entries:
        found = [
            MatchedIndicator(each.name, each.zone_id, Indicator(each.name, each.url, each.note, threat=each.threat))
            for each in entries
        ]
        save_reports(found, stored.source, stored.note)
        WaitingReport.objects.filter(pk__in=[each.pk for each in entries]).delete()
    has_more = stored.waiting.exists()
    now = timezone.now()
    unfinished.update(saved=F("saved") + len(entries), worked_at=now, finished_at=None if has_more else now)
    return has_more


def stalled_lists() -> list[int]:
    """Returns the lists that no worker is busy with, and deletes those whose request died while storing them."""
    abandoned = ReportList.objects.filter(is_stored=False, created_at__lt=timezone.now() - _ABANDONED_AFTER)
    if abandoned.exists():
        abandoned.delete()
    unfinished = ReportList.objects.filter(is_stored=True, finished_at=None)
    stalled = unfinished.exclude(worked_at__gt=timezone.now() - _STALLED_AFTER)
    return list(stalled.order_by("pk").values_list("pk", flat=True))
