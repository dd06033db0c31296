from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from classification import events
from core import clock
from reports.counts.marks import mark_stale
from reports.export.targets import forget_future_exports
from reports.map import recording
from scans.events import registered_again
from scans.models import Domain


@receiver(events.judged)
def record_scans(judged: list[events.Judged], **_: Any) -> None:
    recording.record(judged)


@receiver(registered_again)
def end_last_holders_relations(domain_ids: list[int], **_: Any) -> None:
    names = Domain.objects.filter(pk__in=domain_ids).values_list("name", flat=True)
    recording.end_relations(list(names), timezone.now())


@receiver(events.judged, sender=Domain)
def note_reclassifying(judged: list[events.Judged], **_: Any) -> None:
    """A verdict, whose sender is its batch, leaves a mark in its run instead."""
    if judged:
        mark_stale()


@receiver(clock.repair_requested)
def repair_exports(**_: Any) -> None:
    forget_future_exports()


@receiver(post_save, sender=Domain)
def note_edit(created: bool, update_fields: frozenset[str] | None, **_: Any) -> None:
    if not created and (update_fields is None or update_fields & {"registrar", "zone", "active"}):
        mark_stale()
