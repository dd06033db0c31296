from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from abuse.models import Report
from classification.models import Profile
from scans.events import registered_again


@receiver(registered_again)
def forget_last_holder(domain_ids: list[int], **_: Any) -> None:
    """Drops the labels and closes the reports of names with a new holder, since they were about another site."""
    now = timezone.now()
    Profile.objects.filter(domain_id__in=domain_ids).delete()
    reports = Report.objects.filter(domain_id__in=domain_ids)
    reports.filter(dispatched_at=None).update(dispatched_at=now)
    reports.filter(verified_at=None).update(verified_at=now)
