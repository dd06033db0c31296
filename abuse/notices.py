"""Drafts and queues notices to a domain's contact. `outbox` sends them."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from abuse import case_urls, mail, notice_templates
from abuse.defang import defang
from abuse.history import add_event
from abuse.models import Case, Fault, Notice, NoticeSettings
from abuse.models.cases import CaseState, Origin
from abuse.models.notices import NOT_DELIVERED
from abuse.notice_templates import Kind
from classification.models import Profile
from classification.models.profiles import has_finding
from classification.registry import finding_kinds
from core.clock import horizon
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.text import clean

AUTOMATIC = "automatic sending"
NO_MAIL = "No mail server is set up (ZONEWATCH_SMTP_URL and ZONEWATCH_MAIL_FROM), so nothing is sent."
UNCONFIRMED = "The latest scan had a failure that may be temporary. No notice goes out until it has been retried."
TIME_TO_REVERSE = timedelta(minutes=15)
ONE_INCIDENT = timedelta(days=7)  # after a restore, a case found again within this time is not sent again

CaseOrFault = Case | Fault


class NotSendable(Exception):
    """A notice, digest or hand-over cannot be sent. The message tells the analyst why."""


@dataclass(frozen=True, slots=True)
class MailDraft:
    kind: str
    to: str
    subject: str
    body: str


def fault_title(code: str) -> str:
    kind = finding_kinds().get(code)
    return kind.title if kind else code


def draft(subject: CaseOrFault) -> MailDraft:
    domain = subject.domain
    values = {"registrar": clean(domain.registrar) or "not known to us"}
    if isinstance(subject, Case):
        # Only a registration known to be malicious gets the stern text.
        kind = Kind.MALICIOUS if subject.origin == Origin.MALICIOUS else Kind.HACKED
        values |= {
            "domain": defang(domain.name),
            "abuse": subject.get_abuse_display(),
            "url": "\n    ".join(defang(each.url) for each in case_urls.urls_up(subject)) or defang(domain.name),
            "date": f"{subject.opened_at:%Y-%m-%d}",
            "reference": f"case {subject.pk}",
        }
    else:
        kind = Kind.FAULT
        values |= {
            "domain": domain.name,
            "fault": fault_title(subject.code),
            "details": defang_links(subject.message),
            "date": f"{subject.seen_at:%Y-%m-%d}",
            "reference": f"fault {subject.pk}",
        }
    text = notice_templates.render(kind, values)
    return MailDraft(kind, domain.contact, text.subject, text.body)


def defang_links(text: str) -> str:
    """Defangs the URLs in a finding, which may repeat what a stranger put in a DNS record."""
    return " ".join(defang(word) if "://" in word else word for word in clean(text).split())


def is_unconfirmed(domain_id: int) -> bool:
    """Tells whether the domain's latest scan waits for a retry, or was made while the clock was ahead."""
    return Profile.objects.filter(Q(unconfirmed=True) | Q(scanned_at__gt=horizon()), pk=domain_id).exists()


def why_outdated(subject: CaseOrFault) -> str:
    """Says why a case or fault must not be reported to anyone. Returns "" if it still holds."""
    if isinstance(subject, Case):
        if subject.ended_at:
            return "This case has ended."
        if subject.state == CaseState.MITIGATED:
            return "The abuse has stopped."
        if subject.state != CaseState.CONFIRMED:
            return "Only a confirmed case can be sent to anyone."
        return ""
    still_found = Profile.objects.filter(has_finding(subject.code), pk=subject.domain_id).exists()
    if subject.ended_at or not still_found:
        return "This fault is no longer found."
    return ""


def _notices_of(subject: CaseOrFault) -> QuerySet[Notice]:
    if isinstance(subject, Case):
        return Notice.objects.filter(case=subject, confirmation=subject.confirmation)
    return Notice.objects.filter(fault=subject)


def why_not_sendable(subject: CaseOrFault) -> str:
    """Says why no notice can be queued now. Returns "" if one can."""
    domain = subject.domain
    if earlier := _notices_of(subject).exclude(state__in=NOT_DELIVERED).first():
        return f"A notice goes out once, and this one is marked “{earlier.get_state_display()}”."
    if reason := why_outdated(subject):
        return reason
    if not domain.active:
        return "The name has left the zone."
    if not domain.contact:
        return "The registry has no contact for this domain, and a notice goes to nobody else."
    if not mail.mailbox(domain.contact):
        return "The domain's contact is not one plain e-mail address."
    if is_unconfirmed(domain.pk):
        return UNCONFIRMED
    return "" if mail.is_set_up() else NO_MAIL


@transaction.atomic
def queue(subject: CaseOrFault, actor: str) -> Notice:
    """Queues the notice about a case or fault, or raises NotSendable. Of two calls at once, only one succeeds."""
    domain = Domain.objects.select_for_update(no_key=True).get(pk=subject.domain_id)
    subject.refresh_from_db()
    subject.domain = domain
    if reason := why_not_sendable(subject):
        raise NotSendable(reason)
    _notices_of(subject).delete()  # one that failed or was cancelled
    text = draft(subject)
    notice = Notice(domain=domain, kind=text.kind, to=text.to, subject=text.subject, body=text.body, queued_by=actor)
    if isinstance(subject, Case):
        notice.case = subject
        notice.collected_at = subject.opened_at
        notice.confirmation = subject.confirmation
        notice.quoted_at = case_urls.quoted_at(case_urls.urls_up(subject))
        add_event([subject], "Queued a notice to the contact.", actor=actor)
    else:
        notice.fault = subject
        notice.collected_at = subject.seen_at
    notice.save()
    return notice


def queue_automatically() -> int:
    """Queues the kinds of notice that an admin has made automatic, but none that was tried before. Counts them."""
    if not mail.is_set_up():
        return 0
    settings = NoticeSettings.objects.get()
    cutoff = cutoffs()["web"]
    waiting: list[QuerySet[Case] | QuerySet[Fault]] = []
    if settings.automatic_abuse and settings.automatic_abuse_since:
        period = (settings.automatic_abuse_since, timezone.now() - TIME_TO_REVERSE)
        tried = Notice.objects.filter(case=OuterRef("pk"), confirmation=OuterRef("confirmation"))
        confirmed = Case.objects.filter(state=CaseState.CONFIRMED, confirmed_at__range=period, opened_at__gte=cutoff)
        waiting.append(confirmed.filter(~Exists(tried)))
    if settings.automatic_faults:
        faults = Fault.objects.filter(mended_at=None, code__in=settings.fault_codes, seen_at__gte=cutoff)
        waiting.append(faults.filter(notice=None))
    queued = 0
    for subjects in waiting:
        reachable = subjects.filter(ended_at=None, domain__active=True).exclude(domain__contact="")
        for pk in list(reachable.values_list("pk", flat=True)):
            try:
                queue(subjects.model.objects.get(pk=pk), AUTOMATIC)
            except (NotSendable, subjects.model.DoesNotExist):
                continue
            queued += 1
    return queued
