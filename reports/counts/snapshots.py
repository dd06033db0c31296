"""Takes a day's snapshot: one pass over the current profiles, in which each domain counts once."""

import time
from datetime import date

from django.db import transaction
from django.utils import timezone

from core import bulk
from core.clock import is_later
from reports.counts.zone_reader import ZoneReader
from reports.models import Snapshot, Tally
from reports.public.editions import publish
from scans import revision

_COLUMNS = ["day", "zone_id", "registrar", "measure", "product", "state", "value", "collected_at", "count"]


def take_snapshot(day: date | None = None) -> Snapshot:
    """Count the domains as they are now, and file that under `day` (today), in place of any earlier count."""
    from reports.counts.tallies import Tallies  # loads NumPy

    now = timezone.now()
    started = time.monotonic()
    counted_revision = revision.current()
    day = day or now.date()
    reader = ZoneReader(now)
    tallies = Tallies(reader)
    for stored in reader.stored_slices():
        tallies.add(stored)
    domains = tallies.domains
    day_as_text = day.isoformat()
    rows = [(day_as_text, *row) for row in tallies.rows()]
    with transaction.atomic():
        first = {"taken_at": now, "domains": domains}
        snapshot, _ = Snapshot.objects.select_for_update().get_or_create(day=day, defaults=first)
        if is_later(snapshot.taken_at, now):  # a count that began later has finished sooner
            return snapshot
        Tally.objects.filter(day=day).delete()
        bulk.copy(Tally, _COLUMNS, rows)
        snapshot.taken_at = now
        snapshot.domains = domains
        snapshot.revision = counted_revision
        snapshot.seconds = time.monotonic() - started
        snapshot.save()
        publish(snapshot)
    return snapshot
