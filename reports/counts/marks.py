"""Tells cheaply whether anything has happened that could change a count. No scan has to write for it."""

import hashlib

from django.db.models import Count, Max, Sum

from classification.models import Profile
from core.models import AuditEntry
from frontier.models import OptOut
from reports.models import Ranking, Snapshot
from scans.models import Domain, Import
from schedules.models import Run

SMALL = 10_000  # up to this many domains, a page that finds its figures stale counts again at once


def is_small() -> bool:
    return (Domain.objects.aggregate(last=Max("pk"))["last"] or 0) <= SMALL or not Domain.objects.all()[SMALL:].exists()


def current_marks() -> str:
    marks = [
        Run.objects.aggregate(Max("pk"), Sum("finished")),
        Import.objects.aggregate(Max("updated_at")),
        AuditEntry.objects.aggregate(Max("pk")),  # purges, limits and the like
        OptOut.objects.aggregate(Max("pk"), Count("pk")),
        Domain.objects.aggregate(Max("pk")),
    ]
    if is_small():
        marks += [
            Domain.objects.filter(active=True).aggregate(Count("pk"), Sum("pk"), Sum("zone_id")),
            Profile.objects.aggregate(Count("pk"), Max("scanned_at")),
        ]
    return hashlib.blake2b(repr(marks).encode(), digest_size=16).hexdigest()


def mark_stale() -> None:
    """For a change that leaves none of those marks."""
    Snapshot.objects.exclude(marks="").update(marks="")
    Ranking.objects.update(marks="")
