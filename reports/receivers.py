from typing import Any

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from core import clock
from frontier.models import OptOut
from reports.export.targets import forget_future_exports
from reports.map import recording
from scans import revision
from scans.events import registered_again
from scans.models import Domain, Limit


@receiver(registered_again)
def end_last_holders_relations(domain_ids: list[int], **_: Any) -> None:
    names = Domain.objects.filter(pk__in=domain_ids).values_list("name", flat=True)
    recording.end_relations(list(names), timezone.now())


@receiver(clock.repair_requested)
def repair_exports(**_: Any) -> None:
    forget_future_exports()


@receiver([post_save, post_delete], sender=OptOut)
@receiver(post_save, sender=Limit)
@receiver(post_save, sender=Domain)
def note_edit(**_: Any) -> None:
    """Scans, imports, reports and retention write in bulk, and advance the revision themselves."""
    revision.advance()
