"""The purge: removes, in slices, whatever is about to reach its limit."""

from datetime import timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone

from core.audit import audit
from core.clock import check_clock, horizon
from core.locks import exclusively
from retention import erasure, misdated, proof, replay, warc_files
from retention.failures import Failures
from retention.margins import due_for
from retention.models import Purge
from retention.models.records import Counts
from retention.registry import holdings, housekeeping_tasks
from retention.rows import until_done
from retention.scrub import scrub
from scans import revision
from scans.limits import Period, cutoff, periods

HOUSEKEEPING = "housekeeping"
INTERRUPTED = "it was interrupted"


def preview(histories: dict[str, list[Period]] | None = None) -> Counts:
    """Counts what a purge would remove now: in every class, or in the given ones under the given limits."""
    now = timezone.now()
    histories = histories or periods(now)
    since = misdated.first_seen(Purge.objects.last(), now)
    counts: Counts = {}
    for holding in holdings():
        if history := histories.get(holding.data_class):
            due = misdated.extend(due_for(holding, history, now), holding.data_class, since, now)
            if count := holding.count(due):
                counts.setdefault(holding.data_class, {})[holding.name] = count
    return counts


def purge(actor: str, *, wait: bool = True, compact: bool = False) -> Purge:
    """Removes what is due in every holding, and gives the record of that. A failure is in its `error`.

    Raises WrongClock, or Busy if another purge runs and it may not wait.
    """
    check_clock()
    with exclusively("purge", wait):
        for killed in Purge.objects.filter(finished_at=None, error=""):
            _close(killed, INTERRUPTED)
        previous = Purge.objects.last()
        since = misdated.first_seen(previous, timezone.now())
        record = Purge.objects.create(actor=actor[:200], misdated_since=since)
        failures = Failures()
        with failures.catching("listing the WARC files"):
            warc_files.take_inventory()  # first, since erasures rely on it
        with failures.catching("replaying the journal"):
            replay.replay(actor)
        with failures.catching("finishing erasures"):
            erasure.finish_open_erasures()
        _remove_expired(record, failures)
        with failures.catching("clearing SQLite's files"):
            record.compacted = scrub(_should_clear_pages(record, previous), compact)
        record.finished_at = timezone.now()
        record.warning = failures.warning
        _close(record, str(failures))
    proof.check()
    return record


def _remove_expired(record: Purge, failures: Failures) -> None:
    # One moment for all holdings, so that an index and its files agree on what goes.
    now = timezone.now()
    histories = periods(now)
    for holding in holdings():
        with failures.catching(f"{holding.name} ({holding.data_class})"):
            name = holding.data_class
            history = histories[name]
            if name not in record.overdue and (oldest := holding.oldest()) and oldest < cutoff(history, now):
                record.overdue.append(name)
                record.save(update_fields=["overdue"])
            due = misdated.extend(due_for(holding, history, now), name, record.misdated_since, now)
            for count in until_done(partial(holding.purge, due)):
                record.add(name, holding.name, count)
    for name, cleanup in housekeeping_tasks().items():
        with failures.catching(name):
            record.add(HOUSEKEEPING, name, sum(until_done(cleanup)))


def _should_clear_pages(record: Purge, previous: Purge | None) -> bool:
    """Should SQLite's file be cleared? Scans delete rows too, so that is done daily even if the purge finds none."""
    lately = Purge.objects.filter(
        compacted=True, started_at__range=(record.started_at - timedelta(hours=23), horizon())
    )
    needed = record.removed.keys() - {HOUSEKEEPING} or (previous and previous.error) or not lately.exists()
    return bool(needed)


def _close(record: Purge, error: str) -> None:
    record.error = error
    counts = ", ".join(f"{name} {sum(counts.values())}" for name, counts in sorted(record.removed.items()))
    notes = [f"{record} removed {counts or 'nothing'}", error, record.warning]
    if record.overdue:
        notes.append(f"it found data over the limit in {', '.join(record.overdue)}")
    with transaction.atomic():
        record.save()
        if record.removed.keys() - {HOUSEKEEPING}:
            revision.advance()
        audit(record.actor, "purge failed" if error else "purge", "; ".join(filter(None, notes)))
