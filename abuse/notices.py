"""Says whether a notice may go out, and queues it. `notice_drafts` writes the text, and `outbox` sends it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from abuse import case_urls, mail, notice_drafts
from abuse.history import add_event
from abuse.models import Case, Disclosure, Fault, Notice, NoticeSettings
from abuse.models.cases import CaseState
from abuse.models.notices import NOT_DELIVERED, Delivery, Party
from abuse.notice_drafts import MailDraft
from abuse.parties import addressees
from abuse.parties.addressees import Addressee
from classification.models import Profile
from classification.models.profiles import has_finding
from core.clock import horizon
from scans.limits import cutoffs
from scans.models import Domain

AUTOMATIC = "automatic sending"
NO_MAIL = "No mail server is set up (ZONEWATCH_SMTP_URL and ZONEWATCH_MAIL_FROM), so nothing is sent."
UNCONFIRMED = "The latest scan had a failure that may be temporary. No notice goes out until it has been retried."
STILL_QUEUED = "The first notice has not gone out yet, so it is too early for a reminder."
TIME_TO_REVERSE = timedelta(minutes=15)
ONE_INCIDENT = timedelta(days=7)  # after a restore, a case found again within this time is not sent again
GET_XARF = (Party.REGISTRAR, Party.HOSTER)
GROUNDS: dict[str, str] = {
    Party.TECH: "It is the domain's technical contact.",
    Party.REGISTRAR: "It is the domain's registrar.",
    Party.HOSTER: "RDAP names it as the abuse contact of the address that serves the abuse.",
}

CaseOrFault = Case | Fault


class NotSendable(Exception):
    """A notice, digest, hand-over or request to the registry cannot be sent. The message tells the analyst why."""


def holder_of(subject: CaseOrFault) -> Addressee:
    if isinstance(subject, Case):
        return addressees.find(subject, Party.HOLDER)[0]
    return addressees.holder(subject.domain)


def draft(subject: CaseOrFault, addressee: Addressee | None = None, reminder: int = 0) -> MailDraft:
    """Writes the notice to an addressee, who is the holder unless another is given."""
    addressee = addressee or holder_of(subject)
    if isinstance(subject, Case):
        return notice_drafts.about_case(subject, addressee, reminder)
    return notice_drafts.about_fault(subject, addressee)


def is_unconfirmed(domain_id: int) -> bool:
    """Tells whether the domain's latest scan waits for a retry, or was made while the clock was ahead."""
    return Profile.objects.filter(Q(unconfirmed=True) | Q(scanned_at__gt=horizon()), pk=domain_id).exists()


def why_outdated(subject: CaseOrFault) -> str:
    """Says why a case or fault must not be reported to anyone. Returns "" if it still holds."""
    if isinstance(subject, Case):
        if subject.ended_at:
            return "This case has ended."
        if subject.state == CaseState.MITIGATED or (subject.needs_verdict and case_urls.gone_at(subject)):
            return "The abuse has stopped."
        if subject.state != CaseState.CONFIRMED:
            return "Only a confirmed case can be sent to anyone."
        return ""
    still_found = Profile.objects.filter(has_finding(subject.code), pk=subject.domain_id).exists()
    if subject.ended_at or not still_found:
        return "This fault is no longer found."
    return ""


def _same_notices(subject: CaseOrFault, addressee: Addressee, reminder: int) -> QuerySet[Notice]:
    if isinstance(subject, Fault):
        return Notice.objects.filter(fault=subject)
    same = Notice.objects.filter(case=subject, confirmation=subject.confirmation, reminder=reminder)
    return same.filter(party=addressee.party, to=addressee.email)


def why_not_sendable(subject: CaseOrFault, addressee: Addressee | None = None, reminder: int = 0) -> str:
    """Says why no notice can be queued now. Returns "" if one can."""
    addressee = addressee or holder_of(subject)
    if earlier := _same_notices(subject, addressee, reminder).exclude(state__in=NOT_DELIVERED).first():
        return f"A notice goes out once, and this one is marked “{earlier.get_state_display()}”."
    if reason := why_outdated(subject) or addressee.problem:
        return reason
    if not subject.domain.active:
        return "The name has left the zone."
    if is_unconfirmed(subject.domain_id):
        return UNCONFIRMED
    if reminder and mail.is_set_up() and _same_notices(subject, addressee, 0).filter(state=Delivery.QUEUED).exists():
        return STILL_QUEUED
    return ""


def _cancel_superseded(case: Case, addressee: Addressee) -> None:
    """Cancels what still waits about an earlier confirmation. The new notice names those pages too."""
    older = Notice.objects.filter(case=case, party=addressee.party, to=addressee.email, state=Delivery.QUEUED)
    ids = list(older.filter(confirmation__lt=case.confirmation).select_for_update().values_list("pk", flat=True))
    values = {"state": Delivery.CANCELLED, "trouble": "A later notice has taken its place."}
    Notice.objects.filter(pk__in=ids).update(**values)
    Disclosure.objects.filter(digest__in=ids).update(**values)


def _as_registered(notice: Notice) -> str:
    attached = "\n(Attached: an XARF report of the same, with the IP address.)" if notice.party in GET_XARF else ""
    return f"{notice.subject}\n\n{notice.body}{attached}"


def _register(notice: Notice, case: Case, addressee: Addressee) -> None:
    """Enters a notice to a third party in the register of disclosures. Its state follows the notice's."""
    # The register is read by users who may not see a domain's contacts.
    to = "the technical contact" if addressee.party == Party.TECH else f"{addressee.name} <{addressee.email}>"
    notice.lines.create(
        domain=case.domain,
        case=case,
        confirmation=notice.confirmation,
        party=addressee.party,
        to=to,
        ground=GROUNDS[addressee.party],
        what=_as_registered(notice),
        collected_at=notice.collected_at,
        quoted_at=notice.quoted_at,
        queued_by=notice.queued_by,
    )


@transaction.atomic
def queue(subject: CaseOrFault, actor: str, addressee: Addressee | None = None, reminder: int = 0) -> Notice:
    """Queues the notice about a case or fault, or raises NotSendable. Of two calls at once, only one succeeds.

    `reminder` tells a case's reminders apart, and is 0 for a first notice. Without a mail server the notice stays in
    the queue, where it can be read.
    """
    domain = Domain.objects.select_for_update(no_key=True).get(pk=subject.domain_id)
    subject.refresh_from_db()
    subject.domain = domain
    addressee = addressee or holder_of(subject)
    if reason := why_not_sendable(subject, addressee, reminder):
        raise NotSendable(reason)
    _same_notices(subject, addressee, reminder).delete()  # one that failed or was cancelled
    text = draft(subject, addressee, reminder)
    notice = Notice(domain=domain, kind=text.kind, to=text.to, subject=text.subject, body=text.body, queued_by=actor)
    if isinstance(subject, Fault):
        notice.fault = subject
        notice.collected_at = subject.seen_at
        notice.save()
        return notice
    _cancel_superseded(subject, addressee)
    notice.case = subject
    notice.confirmation = subject.confirmation
    notice.party = addressee.party
    notice.reminder = reminder
    notice.collected_at = subject.opened_at
    notice.quoted_at = case_urls.quoted_at(addressee.urls)
    notice.save()
    add_event([subject], f"Queued a {notice.title}.", actor=actor)
    if addressee.party != Party.HOLDER:
        _register(notice, subject, addressee)
    return notice


def bring_up_to_date(notice: Notice) -> Addressee:
    """Rewrites a notice that is about to go out, so that it names the pages that are up now. Raises NotSendable."""
    subject = notice.case or notice.fault
    assert subject
    if reason := why_outdated(subject):
        raise NotSendable(reason)
    candidates = addressees.find(subject, notice.party) if isinstance(subject, Case) else [holder_of(subject)]
    addressee = next((each for each in candidates if each.email == notice.to), None)
    if not addressee or not subject.domain.active:
        raise NotSendable(f"The domain's {notice.get_party_display()} has changed.")
    if isinstance(subject, Case):
        text = draft(subject, addressee, notice.reminder)
        notice.subject = text.subject
        notice.body = text.body
        both = {"quoted_at": case_urls.quoted_at(addressee.urls), "confirmation": subject.confirmation}
        with transaction.atomic():
            Notice.objects.filter(pk=notice.pk).update(kind=text.kind, subject=text.subject, body=text.body, **both)
            notice.lines.update(what=_as_registered(notice), **both)
    return addressee


def queue_automatically() -> int:
    """Queues the notices to holders that an admin has made automatic, but none that was tried before. Counts them."""
    if not mail.is_set_up():
        return 0
    settings = NoticeSettings.objects.get()
    cutoff = cutoffs()["web"]
    waiting: list[QuerySet[Case] | QuerySet[Fault]] = []
    if settings.automatic_abuse and settings.automatic_abuse_since:
        period = (settings.automatic_abuse_since, timezone.now() - TIME_TO_REVERSE)
        tried = Notice.objects.filter(case=OuterRef("pk"), confirmation=OuterRef("confirmation"), party=Party.HOLDER)
        cases = Case.objects.filter(state=CaseState.CONFIRMED, confirmed_at__range=period, opened_at__gte=cutoff)
        waiting.append(cases.filter(~Exists(tried)))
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
