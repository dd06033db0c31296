"""What people do to a campaign, and the passes over its domains that follow. Every step is safe to repeat."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from abuse.campaigns import audience, members
from abuse.campaigns.selection import Selection
from abuse.models import Campaign, CampaignDomain, Disclosure
from abuse.models.notices import Delivery
from core.audit import audit
from scans.limits import cutoffs
from scans.models import Domain

State = Campaign.State

COUNT_EVERY = timedelta(hours=1)
_STALLED_AFTER = timedelta(minutes=2)
_READ_AT_ONCE = 5000  # domains


def unexpired() -> QuerySet[Campaign]:
    return Campaign.objects.filter(created_at__gte=cutoffs()["web"])


def _locked(campaign_id: int) -> Campaign | None:
    return unexpired().select_for_update(no_key=True).filter(pk=campaign_id).first()


@transaction.atomic
def create(campaign: Campaign, selection: Selection, search: str, actor: str) -> None:
    """Saves a new campaign, whose domains are then to be collected. Nothing is sent yet."""
    campaign.selection = selection.encode()
    campaign.search = search
    campaign.started_by = actor[:200]
    campaign.position = 0
    campaign.last_id = Domain.objects.aggregate(last=Max("pk"))["last"] or 0
    campaign.save()
    audit(actor, "campaign started", f"Campaign {campaign.pk}.")


@transaction.atomic
def send(campaign_id: int, actor: str) -> bool:
    """Has a draft's mail queued. Returns False if it is no draft."""
    campaign = _locked(campaign_id)
    if not campaign or campaign.state != State.DRAFT:
        return False
    campaign.state = State.QUEUEING
    campaign.topic = audience.topic_of(campaign)
    campaign.sent_by = actor[:200]
    campaign.position = 0
    campaign.save()
    audit(actor, "campaign sent", f"Campaign {campaign_id}.")
    return True


@transaction.atomic
def stop(campaign_id: int, actor: str) -> bool:
    """Stops the counting, and cancels the mail that has not gone out. Returns False if it was over already."""
    campaign = _locked(campaign_id)
    if not campaign or campaign.is_over:
        return False
    cancelled = {"state": Delivery.CANCELLED, "trouble": "The campaign was stopped."}
    unsent = campaign.notices.filter(state=Delivery.QUEUED).update(**cancelled)
    lines = Disclosure.objects.filter(digest__campaign=campaign, digest__state=Delivery.CANCELLED)
    lines.filter(state=Delivery.QUEUED).update(**cancelled)
    campaign.state = State.ENDED if campaign.state == State.RUNNING and not unsent else State.CANCELLED
    campaign.position = None
    campaign.search = ""
    campaign.save()
    audit(actor, f"campaign {campaign.state}", f"Campaign {campaign_id}, with {unsent} mails unsent.")
    return True


@transaction.atomic
def retry_failed(campaign_id: int, actor: str) -> int:
    """Queues the mails again that certainly did not arrive, and counts them."""
    campaign = _locked(campaign_id)
    if not campaign or campaign.state != State.RUNNING:
        return 0
    failed = campaign.notices.filter(state=Delivery.FAILED)
    if count := failed.update(state=Delivery.QUEUED, attempts=0, attempt_at=timezone.now(), trouble=""):
        audit(actor, "campaign mail retried", f"Campaign {campaign_id}, {count} mails.")
    return count


def start_count(campaign_id: int) -> bool:
    return bool(unexpired().filter(pk=campaign_id, state=State.RUNNING, position=None).update(position=0))


def needing_work() -> list[int]:
    """Starts the counts that are due. Lists those, and the campaigns whose message or worker may have been lost."""
    now = timezone.now()
    due = unexpired().filter(state=State.RUNNING, position=None).exclude(worked_at__range=(now - COUNT_EVERY, now))
    due.update(position=0)
    is_recent = Q(worked_at__range=(now - _STALLED_AFTER, now), position__gt=0)
    return list(unexpired().exclude(position=None).exclude(is_recent).values_list("pk", flat=True))


def _end_of_piece(campaign: Campaign, after: int) -> int:
    """Finds the id at which the next piece ends. It goes by rows, because ids can have wide gaps."""
    following = Domain.objects.filter(pk__gt=after, pk__lte=campaign.last_id).order_by("pk")
    return following.values_list("pk", flat=True)[_READ_AT_ONCE - 1 :].first() or campaign.last_id


def _collect(campaign: Campaign, after: int) -> int:
    end = _end_of_piece(campaign, after)
    selection = Selection.decode(campaign.selection)
    listed = selection.domains(campaign.search).filter(pk__gt=after, pk__lte=end)
    if selection.has_conditions:  # PostgreSQL would read all earlier profiles without these bounds
        listed = listed.filter(profile__pk__gt=after, profile__pk__lte=end)
    domains = list(listed.order_by("pk")[: members.AT_ONCE])
    members.add(campaign, domains)
    return domains[-1].pk if len(domains) == members.AT_ONCE else end


def _next_members(campaign: Campaign, after: int) -> list[CampaignDomain]:
    following = members.unexpired(campaign).filter(domain__gt=after).order_by("domain_id")
    return list(following.prefetch_related("domain")[: members.AT_ONCE])


def _count(campaign: Campaign, after: int) -> int:
    """Brings the next domains' statuses up to date and, in the first pass after sending, adds them to their mails."""
    chosen = _next_members(campaign, after)
    members.update_statuses(campaign, chosen)
    if campaign.state == State.QUEUEING:
        audience.queue(campaign, [member.pk for member in chosen])
    return chosen[-1].domain_id if len(chosen) == members.AT_ONCE else campaign.last_id


@transaction.atomic
def work(campaign_id: int) -> bool:
    """Does the next piece of the pass that is under way. Returns whether there is more to do."""
    campaign = _locked(campaign_id)
    if not campaign or campaign.position is None:
        return False
    is_collecting = campaign.state == State.COLLECTING
    piece = _collect if is_collecting else _count
    campaign.position = piece(campaign, campaign.position)
    campaign.worked_at = timezone.now()
    if campaign.position >= campaign.last_id:
        campaign.state = State.DRAFT if is_collecting else State.RUNNING
        campaign.position = None
        campaign.search = ""
        members.record_count(campaign)
    campaign.save()
    return campaign.is_working
