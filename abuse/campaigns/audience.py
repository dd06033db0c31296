"""Whom a campaign tells, and queueing one mail for each. The outbox holds them until all domains have been added."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.db.models.functions import Lower

from abuse import mail
from abuse.campaigns import members as campaign_members
from abuse.campaigns.selection import Selection
from abuse.models import Campaign, CampaignDomain, Notice, Registrar
from abuse.models.campaigns import Status
from abuse.models.notices import Delivery, Party
from abuse.notice_templates import Kind
from abuse.sent_log import digest
from core import bulk

NOTICE_FIELDS: dict[str, str] = {Party.HOLDER: "holder_notice", Party.REGISTRAR: "registrar_notice"}
KINDS: dict[str, str] = {Party.HOLDER: Kind.CAMPAIGN, Party.REGISTRAR: Kind.CAMPAIGN_DIGEST}
_TOLD = (Delivery.QUEUED, Delivery.SENDING, Delivery.SENT, Delivery.UNCERTAIN)


@dataclass(frozen=True, slots=True)
class Reach:
    """What sending would do for one party. All but `mails` count domains."""

    mails: int
    domains: int
    without_address: int
    told_before: int


def topic_of(campaign: Campaign) -> str:
    """Gives a hash that is the same for a campaign that is started again with the same title and conditions."""
    selection = Selection.decode(campaign.selection)
    conditions = sorted((*selection.labels, *selection.findings, *selection.ranges))
    return digest("".join([campaign.title, *conditions]).casefold().replace(" ", ""))


def holder_address(contact: str) -> str:
    """Gives the address by which a holder's domains are grouped. It is empty if no mail can go there."""
    return (mail.mailbox(contact) or "").lower()


def _candidates(campaign: Campaign) -> QuerySet[CampaignDomain]:
    # One that we cannot tell of now may be known again when its mail goes out.
    return campaign_members.unexpired(campaign).filter(status__in=(Status.AFFECTED, Status.UNKNOWN))


def _was_told(campaign: Campaign, party: str) -> Exists:
    same = CampaignDomain.objects.filter(domain=OuterRef("domain"), campaign__topic=topic_of(campaign))
    return Exists(same.filter(registered_again=False, **{f"{NOTICE_FIELDS[party]}__state__in": _TOLD}))


def to_tell(campaign: Campaign, party: str) -> QuerySet[CampaignDomain]:
    """Selects the domains for which this party has an address, and has not been told of this topic."""
    untold = _candidates(campaign).filter(~_was_told(campaign, party))
    if party == Party.HOLDER:
        return untold.exclude(domain__contact="")
    return untold.filter(domain__registrar__in=Registrar.objects.values("name"))


def reach(campaign: Campaign, party: str) -> Reach:
    addressee = Lower("domain__contact") if party == Party.HOLDER else "domain__registrar"
    found = to_tell(campaign, party).aggregate(mails=Count(addressee, distinct=True), domains=Count("pk"))
    told_before = _candidates(campaign).filter(_was_told(campaign, party)).count()
    without_address = _candidates(campaign).count() - found["domains"] - told_before
    return Reach(found["mails"], found["domains"], without_address, told_before)


def parties(campaign: Campaign) -> list[str]:
    wanted = {Party.HOLDER: campaign.tell_holders, Party.REGISTRAR: campaign.tell_registrars}
    return [party for party, is_wanted in wanted.items() if is_wanted]


def new_notice(campaign: Campaign, party: str, to: str, registrar: Registrar | None = None) -> Notice:
    """Builds a mail without its text, which is written when it goes out."""
    return Notice(
        campaign=campaign,
        kind=KINDS[party],
        party=party,
        to=to,
        registrar=registrar,
        subject=campaign.title,
        collected_at=campaign.created_at,
        queued_by=campaign.sent_by,
    )


def _holder_notices(campaign: Campaign, members: Sequence[CampaignDomain]) -> list[tuple[int, int]]:
    by_address = defaultdict(list)
    for member in members:
        if address := holder_address(member.domain.contact):
            by_address[address].append(member.pk)
    new = [new_notice(campaign, Party.HOLDER, address) for address in by_address]
    Notice.objects.bulk_create(new, ignore_conflicts=True)
    stored = campaign.notices.filter(party=Party.HOLDER, to__in=list(by_address)).values_list("to", "pk")
    return [(member_id, notice_id) for address, notice_id in stored for member_id in by_address[address]]


def _registrar_notices(campaign: Campaign, members: Sequence[CampaignDomain]) -> list[tuple[int, int]]:
    registrars = Registrar.objects.filter(name__in={member.domain.registrar for member in members})
    new = [new_notice(campaign, Party.REGISTRAR, registrar.address, registrar) for registrar in registrars]
    Notice.objects.bulk_create(new, ignore_conflicts=True)
    stored = dict(campaign.notices.filter(registrar__in=registrars).values_list("registrar__name", "pk"))
    return [(member.pk, stored[member.domain.registrar]) for member in members if member.domain.registrar in stored]


def queue(campaign: Campaign, member_ids: Sequence[int]) -> None:
    """Adds these domains to the mails of their holders and registrars."""
    for party in parties(campaign):
        members = list(to_tell(campaign, party).filter(pk__in=member_ids).select_related("domain"))
        notices_of = _holder_notices if party == Party.HOLDER else _registrar_notices
        bulk.update(CampaignDomain, [NOTICE_FIELDS[party]], notices_of(campaign, members))
