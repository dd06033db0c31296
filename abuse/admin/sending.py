"""The previews from which notices, digests and hand-overs are queued."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize

from abuse import digests, handover, notices
from abuse.admin import desk
from abuse.admin.case_forms import HandOverForm
from abuse.models import Case, Fault, Recipient, Registrar
from abuse.models.notices import Party
from abuse.parties import addressees, hosters
from abuse.parties.addressees import Addressee
from scans.limits import cutoffs
from schedules.models import Operator

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class PreviewRow:
    subject: Case | Fault | Registrar
    refusal: str  # why nothing can be sent about it, or ""


def _queue_each(request: HttpRequest, subjects: Iterable[T], queue: Callable[[T], object], what: str) -> None:
    waits = desk.why_sending_waits() if what == "hand-over" else desk.why_no_mail()
    queued = 0
    refusals = Counter[str]()
    for subject in subjects:
        try:
            queue(subject)
            queued += 1
        except notices.NotSendable as refusal:
            refusals[str(refusal)] += 1
    if queued:
        when = waits or "Sending starts within a minute."
        messages.success(request, f"Queued {queued} {what}{pluralize(queued)}. {when}")
    for reason, count in refusals.most_common(10):
        messages.warning(request, f"Not queued ({count}): {reason}")


def _back_to(cases: Sequence[Case]) -> str:
    return desk.case_url(cases[0].pk) if len(cases) == 1 else f"{desk.list_url(Case)}?show=confirmed"


def _notify(
    request: HttpRequest, model: type[Case | Fault], mails: Sequence[tuple[Case | Fault, Addressee]], back: str
) -> HttpResponse:
    if request.method == "POST":
        _queue_each(request, mails, lambda mail: notices.queue(mail[0], str(request.user), mail[1]), "notice")
        return redirect(back)
    rows = [PreviewRow(subject, notices.why_not_sendable(subject, addressee)) for subject, addressee in mails]
    ready = [mail for mail, row in zip(mails, rows, strict=True) if not row.refusal]
    previewable = ready or [mail for mail in mails if not notices.why_outdated(mail[0])]
    return desk.render(
        request,
        "notify",
        model,
        title=f"Notice to the {mails[0][1].title}" if len(mails) == 1 else f"{len(mails)} notices",
        rows=rows,
        ready=len(ready),
        draft=notices.draft(*previewable[0]) if previewable else None,
        show_address=request.user.has_perm("scans.view_contact"),
        no_mail=desk.why_no_mail(),
        back=back,
    )


def notify_of_cases(request: HttpRequest) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.NOTIFY)
    cases = desk.selected_cases(request)
    party = request.GET.get("party", Party.HOLDER)
    if party not in Party.values:
        raise BadRequest(f"expected a party: {', '.join(Party.values)}")
    if party == Party.HOSTER:
        hosters.look_up(case for case in cases if not notices.why_outdated(case))
    mails = [(case, addressee) for case in cases for addressee in addressees.find(case, party)]
    return _notify(request, Case, mails, _back_to(cases))


def notify_of_faults(request: HttpRequest) -> HttpResponse:
    desk.require(request, "abuse.view_fault", desk.NOTIFY)
    faults = Fault.objects.filter(pk__in=desk.parse_ids(request.GET.getlist("ids")), seen_at__gte=cutoffs()["web"])
    mails = [(fault, notices.holder_of(fault)) for fault in faults.select_related("domain").order_by("pk")]
    return _notify(request, Fault, mails, desk.list_url(Fault))


def digest(request: HttpRequest, pk: int) -> HttpResponse:
    desk.require(request, "abuse.view_registrar", desk.VIEW, desk.NOTIFY)
    registrar = get_object_or_404(Registrar, pk=pk)
    back = desk.list_url(Registrar)
    if request.method == "POST":
        _queue_each(request, [registrar], lambda each: digests.queue(each, str(request.user)), "digest")
        return redirect(back)
    lines = digests.new_lines(registrar)
    refusal = digests.why_not_sendable(lines)
    return desk.render(
        request,
        "notify",
        Registrar,
        title=f"Digest for {registrar}",
        rows=[PreviewRow(registrar, refusal)],
        ready=0 if refusal else 1,
        draft=digests.draft(registrar, lines) if lines else None,
        show_address=True,
        no_mail=desk.why_no_mail(),
        back=back,
    )


def hand_over(request: HttpRequest) -> HttpResponse:
    desk.require(request, desk.VIEW, desk.DISCLOSE)
    cases = desk.selected_cases(request)
    recipients = list(Recipient.objects.filter(active=True))
    sender = Operator.objects.order_by("pk").values_list("name", flat=True).last() or ""
    wanted = request.POST.get("recipient") or request.GET.get("recipient")
    recipient = next((each for each in recipients if wanted in (None, str(each.pk))), None)
    form = HandOverForm(
        request.POST or None, initial={"recipient": recipient, "ground": recipient and recipient.ground}
    )
    if form.is_valid():
        values = form.cleaned_data | {"actor": str(request.user), "sender": sender}
        _queue_each(request, cases, lambda case: handover.queue(case, **values), "hand-over")
        return redirect(_back_to(cases))
    refusals = {case: handover.why_not_sendable(case, recipient) for case in cases} if recipient else {}
    rows = [PreviewRow(case, refusal) for case, refusal in refusals.items()]
    ready = [case for case, refusal in refusals.items() if not refusal]
    return desk.render(
        request,
        "hand_over",
        Case,
        title="Hand over the incident" if len(cases) == 1 else f"Hand over {len(cases)} incidents",
        ids=",".join(str(case.pk) for case in cases),
        recipients=recipients,
        recipient=recipient,
        rows=rows,
        ready=len(ready),
        payload=handover.payload(ready[0], recipient, sender) if ready and recipient else "",
        form=form,
        back=_back_to(cases),
    )
