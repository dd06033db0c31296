"""The desk on the front page and on a domain's page."""

from datetime import timedelta

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from abuse import mail
from abuse.admin import desk
from abuse.models import Case, Fault, InboxMessage, Notice, PlaybookRun, RegistryRequest
from abuse.models.cases import CaseState
from abuse.models.notices import Delivery
from abuse.notice_drafts import fault_title
from core.admin.base import COUNT_LIMIT
from scans.admin.panels import domain_cards, overview_cards
from scans.limits import cutoffs
from scans.models import Domain


def _capped(count: int) -> str:
    return f"{count:,}{'+' if count == COUNT_LIMIT else ''}"


@overview_cards.add(20)
def queue_card(request: HttpRequest) -> str:
    if not request.user.has_perm(desk.VIEW):
        return ""
    now = timezone.now()
    waiting = Case.objects.unexpired().undecided()
    parts = {"all": waiting, "overdue": waiting.filter(deadline__lt=now), "mine": waiting.filter(owner=request.user.pk)}
    parts["confirmed"] = Case.objects.unexpired().filter(state=CaseState.CONFIRMED)
    unread = InboxMessage.objects.filter(needs_attention=True, received_at__gte=cutoffs()["content"])
    undelivered = (Delivery.FAILED, Delivery.UNCERTAIN)
    context = {
        "counts": {name: _capped(cases[:COUNT_LIMIT].count()) for name, cases in parts.items()},
        "first": waiting.select_related("domain").order_by("-rank", "id")[:5],
        "undelivered": Notice.objects.filter(state__in=undelivered, attempt_at__gt=now - timedelta(days=7)).count(),
        "steps_due": PlaybookRun.objects.due()[:COUNT_LIMIT].count(),
        "to_approve": RegistryRequest.objects.filter(state=RegistryRequest.State.PROPOSED)[:COUNT_LIMIT].count(),
        "unread": unread[:COUNT_LIMIT].count() if request.user.has_perm("abuse.view_inboxmessage") else 0,
        "no_mail": not mail.is_set_up(),
    }
    return render_to_string("admin/abuse/desk/queue_card.html", context, request)


@domain_cards.add(20)
def domain_card(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm(desk.VIEW):
        return ""
    faults = Fault.objects.filter(domain=domain, mended_at=None, ended_at=None, seen_at__gte=cutoffs()["web"])
    context = {
        "cases": Case.objects.unexpired().filter(domain=domain).order_by("-pk")[:20],
        "faults": [(fault, fault_title(fault.code)) for fault in faults.select_related("notice")],
    }
    return render_to_string("admin/abuse/desk/domain_card.html", context, request)
