"""Writes a campaign's mails. Each names the domains that are still affected when it goes out."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact
from django.utils import timezone

from abuse import notice_templates
from abuse.campaigns import audience, members
from abuse.models import Campaign, CampaignDomain, Disclosure, Notice, Registrar
from abuse.models.campaigns import Status
from abuse.models.notices import Party
from abuse.notice_templates import MailText
from abuse.notices import GROUNDS, NotSendable
from abuse.parties import addressees
from core import bulk

MAX_LINES = 20_000  # which keeps a mail within what servers accept
_PREVIEWED_LINES = 20
_RETRIES_TAKE = timedelta(hours=8)


class NotYet(Exception):
    """One of the holder's domains is going to be scanned again, and the only mail should not leave it out."""


def _members_of(notice: Notice) -> QuerySet[CampaignDomain]:
    assert notice.campaign
    listed = members.unexpired(notice.campaign).filter(**{audience.NOTICE_FIELDS[notice.party]: notice})
    return listed.select_related("domain").order_by("domain__name")


def _line(member: CampaignDomain) -> str:
    return f"{member.domain.name}: {member.found}".removesuffix(": ")


def _write(notice: Notice, named: Sequence[CampaignDomain], count: int, lines: Sequence[str] = ()) -> MailText:
    campaign = notice.campaign
    assert campaign
    if notice.party == Party.REGISTRAR:
        languages = addressees.languages_of(notice.registrar or Registrar())
    else:
        languages = addressees.holder(named[0].domain).languages if named else ()
    template = notice_templates.find(notice.kind, languages)
    lines = list(lines or map(_line, named))
    if count > len(lines):
        lines.append(f"… (+{count - len(lines)})")
    values = {
        "title": campaign.title,
        "advice": campaign.translations.get(template.language) or campaign.advice,
        "lines": "\n".join(lines),
        "count": str(count),
        "registrar": notice.registrar.name if notice.registrar else "",
        "date": f"{notice.sent_at or timezone.now():%Y-%m-%d}",
        "reference": f"C{campaign.pk}",
    }
    return notice_templates.render(template, values)


def example(campaign: Campaign, party: str) -> tuple[Notice, MailText] | None:
    """Writes the mail that the first of this party's addressees would get, without saving it."""
    wanted = audience.to_tell(campaign, party).filter(status=Status.AFFECTED).select_related("domain")
    if not (first := wanted.order_by("domain_id").first()):
        return None
    if party == Party.HOLDER:
        notice = audience.new_notice(campaign, party, first.domain.contact.lower())
        own = wanted.filter(Exact(Lower("domain__contact"), Lower(Value(first.domain.contact))))
    else:
        registrar = Registrar.objects.get(name=first.domain.registrar)
        notice = audience.new_notice(campaign, party, registrar.address, registrar)
        own = wanted.filter(domain__registrar=registrar.name)
    return notice, _write(notice, list(own.order_by("domain__name")[:_PREVIEWED_LINES]), own.count())


def stored_text(notice: Notice) -> MailText:
    """Puts a mail together again, without the domains that have been erased since."""
    listed = _members_of(notice)
    lines = list(notice.lines.order_by("pk").values_list("what", flat=True))
    return _write(notice, list(listed[:MAX_LINES]), listed.count(), lines)


def _is_for(notice: Notice, member: CampaignDomain) -> bool:
    if notice.party == Party.HOLDER:
        return audience.holder_address(member.domain.contact) == notice.to
    return notice.registrar is not None and member.domain.registrar == notice.registrar.name


def _register(notice: Notice, named: Sequence[CampaignDomain]) -> None:
    """Enters each line of a digest in the register of disclosures. Their state follows the mail's."""
    assert notice.registrar
    notice.lines.all().delete()  # of an attempt that failed
    lines = (
        Disclosure(
            domain_id=member.domain_id,
            digest=notice,
            party=Party.REGISTRAR,
            to=f"{notice.registrar.name} <{notice.to}>",
            ground=f"{GROUNDS[Party.REGISTRAR]} Campaign {notice.campaign_id}: {notice.campaign}",
            what=_line(member),
            collected_at=member.collected_at,
            queued_by=notice.queued_by,
        )
        for member in named
    )
    Disclosure.objects.bulk_create(lines, batch_size=members.AT_ONCE)


def bring_up_to_date(notice: Notice) -> MailText:
    """Writes a mail that is about to go out, and records what it says. Raises NotSendable or NotYet."""
    campaign = notice.campaign
    assert campaign
    if campaign.is_over:
        raise NotSendable("The campaign was stopped.")
    checks = list(members.check(campaign, list(_members_of(notice))))
    may_wait = notice.party == Party.HOLDER and timezone.now() < notice.queued_at + _RETRIES_TAKE
    if may_wait and any(each.awaits_retry and each.status == Status.UNKNOWN for each in checks):
        raise NotYet
    named = []
    left_out = []
    for each in checks:
        if each.status == Status.AFFECTED and _is_for(notice, each.member):
            each.member.found = each.found
            named.append(each.member)
        else:
            left_out.append((each.member.pk, None))
    if not named:
        raise NotSendable("None of its domains is still known to be affected, and still the addressee's.")
    if notice.registrar:
        notice.to = notice.registrar.address
    text = _write(notice, named[:MAX_LINES], len(named))
    left_out += [(member.pk, None) for member in named[MAX_LINES:]]
    with transaction.atomic():
        Notice.objects.filter(pk=notice.pk).update(subject=text.subject, to=notice.to)
        bulk.update(CampaignDomain, [audience.NOTICE_FIELDS[notice.party]], left_out)
        if notice.registrar:
            _register(notice, named[:MAX_LINES])
        else:
            bulk.update(CampaignDomain, ["found"], [(member.pk, member.found) for member in named])
    return text
