"""The proof page, the list of purges, and the card on the front page."""

from typing import Any

import msgspec
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern

from core.clock import WrongClock
from core.locks import Busy
from core.models import Alarm, AuditEntry
from retention import proof
from retention.admin.base import RecordAdmin, require
from retention.admin.holder_requests import find_domain_view
from retention.models import Proof, Purge
from retention.purge import purge
from scans.admin.panels import overview_cards
from scans.limits import limits_in_force
from schedules.admin.operator import retention_checks

VIEW = "retention.view_proof"
_DECISIONS = (
    "limit shortened",
    "limit announced",
    "limit withdrawn",
    "erasure",
    "data downloaded",
    "purge failed",
    "journal replayed",
)


@admin.register(Proof)
class ProofAdmin(RecordAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "proof_changelist"),
            self.route("proof.json", self.as_json, "proof_json"),
            self.route("purge/", self.purge_now, "proof_purge"),
            self.route("find/", find_domain_view, "find_domain"),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require(request, VIEW)
        trail = AuditEntry.objects.filter(action__in=_DECISIONS).order_by("-at")[:20]
        return self.page(request, "proof", "Proof of retention", proof=proof.proof(), trail=trail)

    def as_json(self, request: HttpRequest) -> HttpResponse:
        require(request, VIEW)
        return HttpResponse(msgspec.json.format(msgspec.json.encode(proof.proof())), content_type="application/json")

    def purge_now(self, request: HttpRequest) -> HttpResponse:
        require(request, "retention.add_purge")
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        try:
            record = purge(str(request.user), wait=False)
        except Busy:
            messages.warning(request, "A purge is running already.")
        except WrongClock as error:
            messages.error(request, f"Nothing was purged: {error}.")
        else:
            if record.error:
                messages.error(request, f"The purge is not complete: {record.error}.")
            else:
                messages.success(request, f"The purge is done. Items removed: {record.total:,}.")
        return redirect("admin:retention_proof_changelist")


@admin.register(Purge)
class PurgeAdmin(RecordAdmin):
    list_display = ["started_at", "actor", "outcome", "items_removed", "over_the_limit"]
    fields = ["started_at", "finished_at", "actor", "outcome", "what_it_removed", "over_the_limit"]

    def outcome(self, record: Purge) -> str:
        if record.error:
            return f"failed: {record.error}"
        if record.warning:
            return f"done, but {record.warning}"
        return "done" if record.finished_at else "not finished"

    def items_removed(self, record: Purge) -> str:
        return f"{record.total:,}"

    def what_it_removed(self, record: Purge) -> str:
        return render_to_string("admin/retention/counts.html", {"lines": record.lines})

    @admin.display(description="Found over the limit")
    def over_the_limit(self, record: Purge) -> str:
        return ", ".join(record.overdue) or "nothing"


@overview_cards.add(70)
def retention_card(request: HttpRequest) -> str:
    """Renders the card. It checks itself whether the purge is late, because no alarm is raised while beat is down."""
    if not request.user.has_perm(VIEW):
        return ""
    alarms = Alarm.objects.filter(key__in=[proof.OVER, proof.UNSEEN, proof.LATE], cleared_at=None)
    context = {
        "problems": {*proof.purge_problems(), *alarms.values_list("key", flat=True)},
        "last": proof.last_purge(),
        "limits": limits_in_force().items(),
    }
    return render_to_string("admin/retention/card.html", context, request)


def _problems_for_the_notice() -> list[str]:
    over = Alarm.objects.filter(key=proof.OVER, cleared_at=None).values_list("message", flat=True)
    return [*proof.purge_problems().values(), *over]


retention_checks.append(_problems_for_the_notice)
