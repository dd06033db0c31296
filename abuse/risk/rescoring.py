"""Marks the scores that a verdict or new weights have outdated. A periodic task then scores them again."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from abuse.models import Case
from abuse.risk import candidates, holders
from classification.models import RiskScore
from scans.importers.merging import NEW_FOR


def mark_new_names(among: Collection[int] | None = None) -> None:
    """Marks the names that were first scored in the last 30 days as pending. Older scores stay as they are.

    So does that of a name with a verdict, which a late signal would only put before the analysts again.
    """
    decided = Case.objects.filter(domain=OuterRef("pk"), former_holder=False).exclude(verdict="")
    rows = RiskScore.objects.filter(~Exists(decided), added_at__gte=timezone.now() - NEW_FOR, pending=False)
    (rows if among is None else rows.filter(pk__in=among)).update(pending=True)


def after_verdict(case: Case) -> None:
    """Has the holder's other new names scored again. It waits for the commit, since scoring locks their cases."""

    def mark_peers() -> None:
        for candidate in candidates.stored([case.domain_id], timezone.now()):
            for field, key in holders.keys_of(candidate):
                mark_new_names(set(holders.latest_ids(field, [key])) - {case.domain_id})

    transaction.on_commit(mark_peers, robust=True)
