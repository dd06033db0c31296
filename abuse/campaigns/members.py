"""A campaign's domains: adding them, and working out how each stands now."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet
from django.utils import timezone

from abuse.campaigns.conditions import Conditions
from abuse.campaigns.selection import Selection
from abuse.models import Campaign, CampaignDomain
from abuse.models.campaigns import Status
from classification import profiles
from classification.opt_outs import opted_out_types
from classification.outdated import scan_type_by_classifier
from classification.profiles import Current
from core import bulk
from core.clock import is_ahead
from scans.limits import cutoffs
from scans.models import Domain

AT_ONCE = 500
_STATUSES = {True: Status.AFFECTED, False: Status.FIXED, None: Status.UNKNOWN}


class Check(NamedTuple):
    member: CampaignDomain
    status: Status
    found: str
    awaits_retry: bool  # its latest scan had a failure that may be temporary


def unexpired(campaign: Campaign) -> QuerySet[CampaignDomain]:
    return campaign.members.filter(collected_at__gte=cutoffs()["web"])


def _collected_at(current: Current | None) -> datetime:
    times = [stamp.at for stamp in current.sources.results.values()] if current else []
    return datetime.fromtimestamp(min(times), UTC) if times else timezone.now()


def add(campaign: Campaign, domains: Sequence[Domain]) -> None:
    conditions = Conditions(Selection.decode(campaign.selection))
    current = profiles.load([domain.pk for domain in domains])
    members = []
    for domain in domains:
        profile = current.get(domain.pk)
        member = CampaignDomain(campaign=campaign, domain=domain, collected_at=_collected_at(profile))
        member.product_labels = " ".join(sorted(conditions.found_under(profile)))
        members.append(member)
    for each in _check(conditions, members, current):
        each.member.status = each.status
        each.member.found = each.found
    CampaignDomain.objects.bulk_create(members, ignore_conflicts=True)


def _check(conditions: Conditions, members: Sequence[CampaignDomain], current: dict[int, Current]) -> Iterator[Check]:
    opted_out = opted_out_types([member.domain for member in members], current)
    rests_on = scan_type_by_classifier()
    for member in members:
        profile = current.get(member.domain_id)
        found_under = member.product_labels.split()
        if member.registered_again or not member.domain.active:
            status = Status.GONE
        elif profile and is_ahead(profile.scanned_at):
            status = Status.UNKNOWN
        elif any(rests_on.get(name) in opted_out[member.domain_id] for name in conditions.classifiers(found_under)):
            status = Status.UNKNOWN  # what we know of it is no longer kept up
        else:
            status = _STATUSES[conditions.hold(profile, found_under)]
        yield Check(member, status, conditions.describe(profile), bool(profile and profile.unconfirmed))


def check(campaign: Campaign, members: Sequence[CampaignDomain]) -> Iterator[Check]:
    """Judges members by their current results. Load them with their domains."""
    conditions = Conditions(Selection.decode(campaign.selection))
    for chunk in bulk.chunks(members, AT_ONCE):
        yield from _check(conditions, chunk, profiles.load([member.domain_id for member in chunk]))


def update_statuses(campaign: Campaign, members: Sequence[CampaignDomain]) -> None:
    changed = [(each.member.pk, each.status) for each in check(campaign, members) if each.status != each.member.status]
    bulk.update(CampaignDomain, ["status"], changed)


def record_count(campaign: Campaign) -> None:
    """Adds a point to the chart, in place of an earlier one of today. The first is kept, as the start."""
    found = Counter(dict(unexpired(campaign).values_list("status").annotate(Count("pk"))))
    if first := campaign.counts.order_by("pk").first():
        campaign.counts.filter(at__date__gte=timezone.now().date()).exclude(pk=first.pk).delete()
    campaign.counts.create(domains={status: found[status] for status in Status.values})


def on_registered_again(domain_ids: list[int], **_: Any) -> None:
    CampaignDomain.objects.filter(domain__in=domain_ids).update(registered_again=True, status=Status.GONE)
