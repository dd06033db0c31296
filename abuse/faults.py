"""Keeps the list of configuration faults in step with the findings."""

from datetime import UTC, datetime, timedelta

from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from abuse.models import Fault, NoticeSettings
from classification import profiles
from classification.models import Profile
from classification.models.profiles import has_finding
from core import bulk
from core.clock import horizon
from scans.limits import cutoffs

# A fault that returns sooner is the same one, so a flapping server causes only one notice.
_FLAPPING_WINDOW = timedelta(days=7)


def _create_faults(code: str, domain_ids: list[int]) -> None:
    faults = []
    for domain_id, current in profiles.load(domain_ids).items():
        if findings := [finding for finding in current.findings if finding.code == code]:
            stamp = current.sources.results[findings[0].classifier]
            seen_at = datetime.fromtimestamp(stamp.at, UTC)
            message = " ".join(finding.message for finding in findings[:5])
            faults.append(Fault(domain_id=domain_id, code=code, message=message, seen_at=seen_at))
    Fault.objects.bulk_create(faults, ignore_conflicts=True)


def find_faults() -> None:
    """Adds new faults, marks those that are fixed or have returned, and ends the old ones."""
    now = timezone.now()
    codes = NoticeSettings.objects.get().fault_codes
    current = Fault.objects.filter(ended_at=None)
    current.filter(seen_at__lt=cutoffs()["web"]).update(ended_at=now)
    current.filter(mended_at__lt=now - _FLAPPING_WINDOW).update(ended_at=now)
    current.filter(mended_at=None).exclude(code__in=codes).update(mended_at=now)
    for code in codes:
        found = Profile.objects.filter(has_finding(code), domain__active=True, domain__zone__isnull=False)
        listed = current.filter(code=code)
        still_found = Exists(found.filter(pk=OuterRef("domain")))
        listed.filter(~still_found, mended_at=None).update(mended_at=now)
        listed.filter(still_found).exclude(mended_at=None).update(mended_at=None)
        is_listed = Exists(listed.filter(domain=OuterRef("pk")))
        new = found.filter(~is_listed, unconfirmed=False, scanned_at__lte=horizon())
        new = new.exclude(domain__redelegated_at__gt=F("scanned_at"), domain__redelegated_at__lte=now)
        for chunk in bulk.chunks(list(new.values_list("pk", flat=True)), 1000):
            _create_faults(code, chunk)
