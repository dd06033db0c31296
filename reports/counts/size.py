"""Tells a small installation, which counts at once, from a large one."""

from django.db.models import Max

from scans.models import Domain

SMALL = 10_000  # up to this many domains, a page that finds its figures stale counts again at once


def is_small() -> bool:
    highest_id = Domain.objects.aggregate(last=Max("pk"))["last"] or 0
    return highest_id <= SMALL or not Domain.objects.all()[SMALL:].exists()
