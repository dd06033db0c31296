"""Keeps the domains that a watching rule matches in a category of their own, which is scanned daily at first."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from abuse.models import RuleMatch
from core import bulk
from scans.scan_types import scan_types
from schedules import due_times
from schedules.models import Category, Interval, Membership

CATEGORY = "Watched by a standing rule"
_POSITION = 40  # after the reported and the new domains
_SLICE = 1000


def ensure_category() -> Category:
    last = Category.objects.filter(rule=Category.Rule.OTHERS).values_list("position", flat=True).first()
    position = _POSITION if last is None else max(0, min(_POSITION, last - 1))
    category, is_new = Category.objects.get_or_create(name=CATEGORY, defaults={"position": position})
    if is_new:
        cells = ((name, each.watched_days) for name, each in scan_types().items())
        Interval.objects.bulk_create(Interval(category=category, scan_type=name, days=days) for name, days in cells)
    return category


def add(domain_ids: Collection[int]) -> None:
    category = ensure_category()
    rows = [(category.pk, domain_id) for domain_id in sorted(domain_ids)]
    added = bulk.insert(Membership, ["category", "domain"], rows, "DO NOTHING", returning="domain_id")
    due_times.reschedule([domain_id for (domain_id,) in added])


def _unmatched() -> QuerySet[Membership]:
    matches = RuleMatch.objects.filter(domain=OuterRef("domain"), is_complete=True)
    watching = matches.filter(rule__watches=True, rule__enabled=True)
    return Membership.objects.filter(~Exists(watching), category__name=CATEGORY)


def release(domain_ids: Collection[int] | None = None) -> int:
    """Takes out a slice of the domains that no rule watches any longer, and counts them."""
    members = _unmatched() if domain_ids is None else _unmatched().filter(domain__in=domain_ids)
    leaving = dict(members.values_list("pk", "domain_id")[:_SLICE])
    if leaving:
        Membership.objects.filter(pk__in=leaving).delete()
        due_times.reschedule(leaving.values())
    return len(leaving)
