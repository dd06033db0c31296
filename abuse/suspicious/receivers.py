from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from abuse.models import Case, Report
from abuse.models.cases import Outcome
from classification.models import Profile
from scans.events import registered_again, suspended_names_wanted


@receiver(registered_again)
def forget_last_holder(domain_ids: list[int], **_: Any) -> None:
    """Drops the labels and closes the reports of names with a new holder, since they were about another site."""
    now = timezone.now()
    Profile.objects.filter(domain_id__in=domain_ids).delete()
    reports = Report.objects.filter(domain_id__in=domain_ids)
    reports.filter(dispatched_at=None).update(dispatched_at=now)
    reports.filter(verified_at=None).update(verified_at=now)


@receiver(suspended_names_wanted)
def list_suspended_names(**_: Any) -> list[int]:
    suspended = Case.objects.current().filter(outcome=Outcome.SUSPENDED, domain__active=False)
    return list(suspended.values_list("domain", flat=True))
