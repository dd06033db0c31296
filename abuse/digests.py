"""Drafts and queues a registrar's digest: the new confirmed cases and faults among its domains."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from abuse import case_urls, mail, notice_templates, notices
from abuse.defang import defang
from abuse.models import Case, CaseUrl, Disclosure, Fault, Notice, NoticeSettings, Registrar
from abuse.models.cases import CaseState, Origin
from abuse.models.notices import NOT_DELIVERED, Party
from abuse.notice_drafts import MailDraft, fault_title
from abuse.notice_templates import Kind
from abuse.notices import NotSendable
from abuse.parties.addressees import languages_of
from scans.limits import cutoffs

INTERVAL = timedelta(days=7)
MAX_LINES = 1000  # of cases, and of faults; the rest wait for the next digest


def new_lines(registrar: Registrar) -> list[Disclosure]:
    """Builds a line for each case and fault that the registrar has not been sent, without saving it."""
    cutoff = cutoffs()["web"]
    disclosed = Disclosure.objects.filter(recipient=None, party="").exclude(state__in=NOT_DELIVERED)
    of_registrar = Q(domain__registrar=registrar.name, domain__active=True, ended_at=None)
    of_registrar &= ~Q(domain__profile__unconfirmed=True)

    cases = Case.objects.filter(of_registrar, state=CaseState.CONFIRMED, opened_at__gte=cutoff)
    cases = cases.filter(~Exists(disclosed.filter(case=OuterRef("pk"), confirmation=OuterRef("confirmation"))))
    cases = cases.select_related("domain").order_by("domain__name", "pk")
    faults = Fault.objects.filter(of_registrar, mended_at=None, seen_at__gte=cutoff)
    faults = faults.filter(~Exists(disclosed.filter(fault=OuterRef("pk"))))
    faults = faults.select_related("domain").order_by("domain__name", "pk")

    lines = []
    for case in cases[:MAX_LINES]:
        urls = case_urls.urls_up(case)
        line = Disclosure(domain=case.domain, case=case, what=_describe_case(case, urls), collected_at=case.opened_at)
        line.confirmation = case.confirmation
        line.quoted_at = case_urls.quoted_at(urls)
        lines.append(line)
    for fault in faults[:MAX_LINES]:
        text = f"{fault.domain.name}: {fault_title(fault.code)}, seen on {fault.seen_at:%Y-%m-%d}"
        lines.append(Disclosure(domain=fault.domain, fault=fault, what=text, collected_at=fault.seen_at))
    return lines


def _describe_case(case: Case, urls: Sequence[CaseUrl]) -> str:
    text = f"{defang(case.domain.name)}: {case.get_abuse_display()}"
    if case.origin != Origin.UNKNOWN:
        text += f" ({case.get_origin_display()})"
    text += f", seen on {case.opened_at:%Y-%m-%d}, case {case.pk}"
    if urls:
        text += ", at " + " ".join(defang(each.url) for each in urls)
    return text


def bring_up_to_date(line: Disclosure) -> bool:
    """Rewrites a line that is about to go out, so that it names the pages that are up. Tells whether it still holds."""
    if not line.case:
        return True
    if notices.why_outdated(line.case):
        return False
    urls = case_urls.urls_up(line.case)
    line.what = _describe_case(line.case, urls)
    Disclosure.objects.filter(pk=line.pk).update(what=line.what, quoted_at=case_urls.quoted_at(urls))
    return True


def draft(registrar: Registrar, lines: Sequence[Disclosure]) -> MailDraft:
    texts = dict.fromkeys(line.what for line in lines)
    values = {
        "registrar": registrar.name,
        "count": str(len(texts)),
        "lines": "\n".join(texts),
        "date": f"{timezone.now():%Y-%m-%d}",
    }
    text = notice_templates.render(notice_templates.find(Kind.DIGEST, languages_of(registrar)), values)
    return MailDraft(Kind.DIGEST, registrar.address, text.subject, text.body)


def why_not_sendable(lines: Sequence[Disclosure]) -> str:
    """Says why no digest can be queued now. Returns "" if one can."""
    return "" if lines else "There is nothing new to tell this registrar."


@transaction.atomic
def queue(registrar: Registrar, actor: str) -> Notice:
    """Queues the digest and registers its lines, or raises NotSendable. Of two calls at once, only one succeeds."""
    registrar = Registrar.objects.select_for_update(no_key=True).get(pk=registrar.pk)
    lines = new_lines(registrar)
    now = timezone.now()
    if reason := why_not_sendable(lines):
        raise NotSendable(reason)
    subject = draft(registrar, lines).subject
    notice = Notice.objects.create(
        registrar=registrar, kind=Kind.DIGEST, to=registrar.address, subject=subject, collected_at=now, queued_by=actor
    )
    for line in lines:
        line.digest = notice
        line.ground = notices.GROUNDS[Party.REGISTRAR]
        line.queued_by = actor
        line.to = f"{registrar.name} <{registrar.address}>"
    Disclosure.objects.bulk_create(lines, batch_size=500)
    Registrar.objects.filter(pk=registrar.pk).update(last_digest_at=now)
    return notice


def queue_automatically() -> int:
    """Queues the digests that are due, if an admin has made them automatic. Counts them."""
    queued = 0
    if mail.is_set_up() and NoticeSettings.objects.get().automatic_digests:
        for registrar in Registrar.objects.exclude(last_digest_at__gt=timezone.now() - INTERVAL):
            try:
                queue(registrar, notices.AUTOMATIC)
            except NotSendable:
                continue
            queued += 1
    return queued
