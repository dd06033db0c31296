"""Writes the text of a notice about a case or a fault."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils import timezone

from abuse import notice_templates
from abuse.defang import defang, defang_links
from abuse.models import Case, CaseUrl, Fault, Notice
from abuse.models.cases import Origin
from abuse.models.notices import NOT_DELIVERED, Party
from abuse.notice_templates import Kind
from abuse.parties.addressees import Addressee
from classification.registry import finding_kinds
from core.text import clean

MAX_URLS = 50


@dataclass(frozen=True, slots=True)
class MailDraft:
    kind: str
    to: str
    subject: str
    body: str


def fault_title(code: str) -> str:
    kind = finding_kinds().get(code)
    return kind.title if kind else code


def first_notice(case: Case, addressee: Addressee) -> Notice | None:
    """Finds the notice that tells this addressee of the case's latest confirmation, unless it was not delivered."""
    told = Notice.objects.filter(case=case, party=addressee.party, to=addressee.email, reminder=0)
    return told.filter(confirmation=case.confirmation).exclude(state__in=NOT_DELIVERED).first()


def _kind_of(case: Case, party: str, reminder: int) -> str:
    if reminder:
        return Kind.REMINDER
    if party in (Party.REGISTRAR, Party.HOSTER):
        return Kind(party)
    # Only a registration known to be malicious gets the stern text.
    return Kind.MALICIOUS if case.origin == Origin.MALICIOUS else Kind.HACKED


def _url_lines(urls: Sequence[CaseUrl]) -> str:
    lines = list(dict.fromkeys(defang(each.url) for each in urls))
    if len(lines) > MAX_URLS:
        lines[MAX_URLS:] = [f"… (+{len(lines) - MAX_URLS})"]
    return "\n    ".join(lines)


def about_case(case: Case, addressee: Addressee, reminder: int = 0) -> MailDraft:
    template = notice_templates.find(_kind_of(case, addressee.party, reminder), addressee.languages)
    words = notice_templates.words(template.language)
    first = first_notice(case, addressee) if reminder else None
    notified_at = (first.sent_at or first.queued_at) if first else case.confirmed_at or timezone.now()
    values = {
        "domain": defang(case.domain.name),
        "abuse": words.get(case.abuse) or case.get_abuse_display(),
        "url": _url_lines(addressee.urls) or defang(case.domain.name),
        "date": f"{case.opened_at:%Y-%m-%d}",
        "registrar": clean(case.domain.registrar) or words["not_known"],
        "reference": f"{words['case']} {case.pk}",
        "origin": words[case.origin],
        "address": ", ".join(addressee.ip_addresses),
        "notified": f"{notified_at:%Y-%m-%d}",
    }
    text = notice_templates.render(template, values)
    return MailDraft(template.kind, addressee.email, text.subject, text.body)


def about_fault(fault: Fault, addressee: Addressee) -> MailDraft:
    template = notice_templates.find(Kind.FAULT, addressee.languages)
    values = {
        "domain": fault.domain.name,
        "fault": fault_title(fault.code),
        "details": defang_links(fault.message),
        "date": f"{fault.seen_at:%Y-%m-%d}",
        "registrar": clean(fault.domain.registrar) or notice_templates.words(template.language)["not_known"],
        "reference": f"fault {fault.pk}",
    }
    text = notice_templates.render(template, values)
    return MailDraft(Kind.FAULT, addressee.email, text.subject, text.body)
