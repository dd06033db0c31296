"""Marks the scores that a verdict or new weights have outdated. A periodic task then scores them again."""

from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from abuse.models import Case
from abuse.risk import candidates, holders
from classification.models import RiskScore
from core import bulk
from scans.models.domains import NEW_FOR


def mark_new_names(among: Collection[int] | None = None) -> None:
    """Marks the names that were first scored in the last 30 days as pending. Older scores stay as they are."""
    rows = RiskScore.objects.filter(added_at__gte=timezone.now() - NEW_FOR, pending=False)
    (rows if among is None else rows.filter(pk__in=among)).update(pending=True)


def after_verdicts(cases: Collection[Case]) -> None:
    """Has the holders' other new names scored again. It waits for the commit, since scoring locks their cases."""
    domain_ids = {case.domain_id for case in cases}

    def mark_peers() -> None:
        details = {each for one in candidates.stored(domain_ids, timezone.now()) for each in holders.keys_of(one)}
        for field in holders.DETAILS:
            if keys := sorted(key for name, key in details if name == field):
                for peers in bulk.chunks(set(holders.latest_ids(field, keys)) - domain_ids, 5000):
                    mark_new_names(peers)

    transaction.on_commit(mark_peers, robust=True)
