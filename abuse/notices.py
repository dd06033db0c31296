"""Drafts and queues notices to a domain's contact. `outbox` sends them."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from abuse import mail, wording
from abuse.defang import defang
from abuse.models import Case, Fault, Notice, NoticeSettings
from abuse.models.cases import Origin, State
from abuse.models.notices import NOT_DELIVERED
from abuse.verdicts import record
from abuse.wording import Kind
from classification.models import Profile
from classification.models.profiles import has_finding
from classification.registry import finding_kinds
from core.clock import horizon
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.text import clean

AUTOMATIC = "automatic sending"
NO_MAIL = "No mail server is set up (ZONEWATCH_SMTP_URL and ZONEWATCH_MAIL_FROM), so nothing is sent."
UNCONFIRMED = "The latest scan met a failure that may pass. No notice goes out until it has been tried again."
TIME_TO_REVERSE = timedelta(minutes=15)
ONE_INCIDENT = timedelta(days=7)  # within this time, a domain's cases of the same abuse are told once

Subject = Case | Fault


class Refused(Exception):
    """Its message tells the analyst why."""


@dataclass(frozen=True, slots=True)
class Draft:
    kind: str
    to: str
    subject: str
    body: str


def fault_title(code: str) -> str:
    kind = finding_kinds().get(code)
    return kind.title if kind else code


def draft(subject: Subject) -> Draft:
    domain = subject.domain
    values = {"registrar": clean(domain.registrar) or "not known to us"}
    if isinstance(subject, Case):
        # Only a registration known to be malicious gets the stern text.
        kind = Kind.MALICIOUS if subject.origin == Origin.MALICIOUS else Kind.HACKED
        values |= {
            "domain": defang(domain.name),
            "abuse": subject.get_abuse_display(),
            "url": defang(subject.best_url or domain.name),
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
    return Draft(kind, domain.contact, *wording.write(kind, values))


def defang_links(text: str) -> str:
    """A finding may repeat what a stranger put in a record."""
    return " ".join(defang(word) if "://" in word else word for word in clean(text).split())


def is_unconfirmed(domain_id: int) -> bool:
    """Also when its latest scan was made with the clock ahead."""
    return Profile.objects.filter(Q(unconfirmed=True) | Q(scanned_at__gt=horizon()), pk=domain_id).exists()


def no_longer_true(subject: Subject) -> str:
    """Why there is nothing to tell anyone, or nothing."""
    if isinstance(subject, Case):
        if subject.ended_at:
            return "This case has ended."
        return "" if subject.state == State.CONFIRMED else "Only a confirmed case is told to anyone."
    still_found = Profile.objects.filter(has_finding(subject.code), pk=subject.domain_id).exists()
    return "" if still_found and not subject.ended_at else "This fault is no longer found."


def _notices_of(subject: Subject) -> QuerySet[Notice]:
    return Notice.objects.filter(case=subject) if isinstance(subject, Case) else Notice.objects.filter(fault=subject)


def obstacle(subject: Subject) -> str:
    """Why no notice can be queued now, or nothing."""
    domain = subject.domain
    if earlier := _notices_of(subject).exclude(state__in=NOT_DELIVERED).first():
        return f"A notice goes out once, and this one is marked “{earlier.get_state_display()}”."
    if reason := no_longer_true(subject):
        return reason
    if not domain.active:
        return "The name has left the zone."
    if not domain.contact:
        return "The registry has no contact for this domain, and a notice goes to nobody else."
    if not mail.mailbox(domain.contact):
        return "The domain's contact is not one plain e-mail address."
    if is_unconfirmed(domain.pk):
        return UNCONFIRMED
    if isinstance(subject, Case) and subject.decided_at:
        told = Notice.objects.filter(domain=domain, case__abuse=subject.abuse, case__ended_at=None, to=domain.contact)
        if other := told.filter(queued_at__gt=subject.decided_at - ONE_INCIDENT).exclude(state__in=NOT_DELIVERED)[:1]:
            return f"The contact is told of this under case {other[0].case_id}."
    return "" if mail.is_set_up() else NO_MAIL


@transaction.atomic
def queue(subject: Subject, actor: str) -> Notice:
    """Raises Refused. Of two calls at once, one wins."""
    domain = Domain.objects.select_for_update(no_key=True).get(pk=subject.domain_id)
    subject.refresh_from_db()
    subject.domain = domain
    if reason := obstacle(subject):
        raise Refused(reason)
    _notices_of(subject).delete()  # one that failed or was cancelled
    text = draft(subject)
    notice = Notice(domain=domain, kind=text.kind, to=text.to, subject=text.subject, body=text.body, queued_by=actor)
    if isinstance(subject, Case):
        notice.case, notice.collected_at = subject, subject.opened_at
        record([subject], actor, "Queued a notice to the contact.")
    else:
        notice.fault, notice.collected_at = subject, subject.seen_at
    notice.save()
    return notice


def queue_automatically() -> int:
    """Only what an admin has turned on, and nothing that has been tried before."""
    settings, cutoff = NoticeSettings.objects.get(), cutoffs()["web"]
    waiting: list[QuerySet[Case] | QuerySet[Fault]] = []
    if settings.automatic_abuse and settings.automatic_abuse_since:
        span = (settings.automatic_abuse_since, timezone.now() - TIME_TO_REVERSE)
        waiting.append(Case.objects.filter(state=State.CONFIRMED, decided_at__range=span, opened_at__gte=cutoff))
    if settings.automatic_faults:
        waiting.append(Fault.objects.filter(mended_at=None, code__in=settings.fault_codes, seen_at__gte=cutoff))
    queued = 0
    for subjects in waiting if mail.is_set_up() else ():
        reachable = subjects.filter(ended_at=None, notice=None, domain__active=True).exclude(domain__contact="")
        for pk in list(reachable.values_list("pk", flat=True)):
            try:
                queue(subjects.model.objects.get(pk=pk), AUTOMATIC)
            except (Refused, subjects.model.DoesNotExist):
                continue
            queued += 1
    return queued
