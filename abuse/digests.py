"""A registrar's digest: the confirmed cases and faults of its domains that it has not been told of."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from abuse import mail, notices, wording
from abuse.defang import defang
from abuse.models import Case, Disclosure, Fault, Notice, NoticeSettings, Registrar
from abuse.models.cases import Origin, State
from abuse.models.notices import NOT_DELIVERED
from abuse.notices import Draft, Refused
from abuse.wording import Kind
from scans.limits import cutoffs

EVERY = timedelta(days=7)
MAX_LINES = 1000  # of each sort; the rest wait for the next digest
GROUND = "It is the domain's registrar."


def new_lines(registrar: Registrar) -> list[Disclosure]:
    """Not yet saved."""
    cutoff = cutoffs()["web"]
    told = Disclosure.objects.filter(recipient=None).exclude(state__in=NOT_DELIVERED)
    theirs = Q(domain__registrar=registrar.name, domain__active=True, ended_at=None)
    theirs &= ~Q(domain__profile__unconfirmed=True)
    cases = Case.objects.filter(theirs, ~Exists(told.filter(case=OuterRef("pk"))), state=State.CONFIRMED)
    cases = cases.filter(opened_at__gte=cutoff).select_related("domain").order_by("domain__name", "pk")
    faults = Fault.objects.filter(theirs, ~Exists(told.filter(fault=OuterRef("pk"))), mended_at=None)
    faults = faults.filter(seen_at__gte=cutoff).select_related("domain").order_by("domain__name", "pk")
    lines: list[Disclosure] = []
    incidents: dict[tuple[int, str], str] = {}  # a report and a signal may be two cases of one incident
    for case in cases[:MAX_LINES]:
        origin = "" if case.origin == Origin.UNKNOWN else f" ({case.get_origin_display()})"
        what = f"{defang(case.domain.name)}: {case.get_abuse_display()}{origin}, seen on {case.opened_at:%Y-%m-%d}"
        what += f", case {case.pk}" + (f", at {defang(case.best_url)}" if case.url else "")
        what = incidents.setdefault((case.domain_id, case.abuse), what)
        lines.append(Disclosure(domain=case.domain, case=case, what=what, collected_at=case.opened_at))
    for fault in faults[:MAX_LINES]:
        what = f"{fault.domain.name}: {notices.fault_title(fault.code)}, seen on {fault.seen_at:%Y-%m-%d}"
        lines.append(Disclosure(domain=fault.domain, fault=fault, what=what, collected_at=fault.seen_at))
    return lines


def draft(registrar: Registrar, lines: Sequence[Disclosure]) -> Draft:
    texts = dict.fromkeys(line.what for line in lines)
    values = {
        "registrar": registrar.name,
        "count": str(len(texts)),
        "lines": "\n".join(texts),
        "date": f"{timezone.now():%Y-%m-%d}",
    }
    return Draft(Kind.DIGEST, registrar.address, *wording.write(Kind.DIGEST, values))


def obstacle(lines: Sequence[Disclosure]) -> str:
    if not lines:
        return "There is nothing new to tell this registrar."
    return "" if mail.is_set_up() else notices.NO_MAIL


@transaction.atomic
def queue(registrar: Registrar, actor: str) -> Notice:
    """Raises Refused. Of two calls at once, one wins."""
    registrar = Registrar.objects.select_for_update(no_key=True).get(pk=registrar.pk)
    lines, now = new_lines(registrar), timezone.now()
    if reason := obstacle(lines):
        raise Refused(reason)
    subject = draft(registrar, lines).subject
    notice = Notice.objects.create(
        registrar=registrar, kind=Kind.DIGEST, to=registrar.address, subject=subject, collected_at=now, queued_by=actor
    )
    for line in lines:
        line.digest, line.ground, line.queued_by = notice, GROUND, actor
        line.to = f"{registrar.name} <{registrar.address}>"
    Disclosure.objects.bulk_create(lines, batch_size=500)
    Registrar.objects.filter(pk=registrar.pk).update(last_digest_at=now)
    return notice


def queue_automatically() -> int:
    queued = 0
    if NoticeSettings.objects.get().automatic_digests:
        for registrar in Registrar.objects.exclude(last_digest_at__gt=timezone.now() - EVERY):
            try:
                queue(registrar, notices.AUTOMATIC)
            except Refused:
                continue
            queued += 1
    return queued
