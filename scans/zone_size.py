"""Compares the number of domains with a limit, without counting a large zone."""

from django.db.models import Max

from scans.models import Domain


def has_at_most(domains: int) -> bool:
    # Ids have gaps, so a high one proves nothing.
    highest_id = Domain.objects.aggregate(last=Max("pk"))["last"] or 0
    return highest_id <= domains or not Domain.objects.order_by()[domains:].exists()
