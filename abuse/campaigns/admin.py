"""Starting a campaign from the domain list, its page, and the list of its domains."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from abuse.admin import desk
from abuse.campaigns import audience, lifecycle, mails
from abuse.campaigns.chart import chart
from abuse.campaigns.forms import CampaignForm, selection_of
from abuse.campaigns.selection import Selection
from abuse.models import Campaign, CampaignDomain, Notice
from abuse.models.campaigns import Status
from abuse.models.notices import Delivery
from abuse.tasks.campaigns import start
from core.admin.base import ReadOnlyAdmin
from core.audit import audit
from core.csv_export import PARAMETER as CSV_PARAMETER
from core.csv_export import csv_download
from scans.admin.panels import domain_list_links

State = Campaign.State


@domain_list_links.add()
def start_link(request: HttpRequest) -> str:
    if not request.user.has_perm("abuse.add_campaign"):
        return ""
    url = reverse("admin:abuse_campaign_add")
    return format_html('<a href="{}?{}">Start a campaign</a>', url, request.GET.urlencode())


def _previews(campaign: Campaign) -> list[dict[str, Any]]:
    return [
        {"party": party, "reach": audience.reach(campaign, party), "example": mails.example(campaign, party)}
        for party in audience.parties(campaign)
    ]


def _deliveries(campaign: Campaign) -> list[dict[str, Any]]:
    counts = campaign.notices.values_list("party", "kind", "state").annotate(Count("pk")).order_by("party", "state")
    return [
        {"party": party, "kind": kind, "state": state, "badge": desk.badge(state, Delivery(state).label), "count": n}
        for party, kind, state, n in counts
    ]


@admin.register(Campaign)
class CampaignAdmin(ReadOnlyAdmin):
    list_display = ["title", "state", "still_affected", "started_by", "created_at"]
    list_filter = ["state"]
    change_list_template = "admin/abuse/campaigns/list.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Campaign]:
        return lifecycle.unexpired().order_by("-id")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist", "view"),
            self.route("add/", self.start_view, "add", "add"),
            self.route("<int:pk>/", self.campaign_view, "change", "view"),
            self.route("<int:pk>/edit/", self.edit_view, "edit", "change"),
            self.route("<int:pk>/send/", self.send_view, "send", "send", post=True),
            self.route("<int:pk>/retry/", self.retry_view, "retry", "send", post=True),
            self.route("<int:pk>/count/", self.count_view, "count", "change", post=True),
            self.route("<int:pk>/stop/", self.stop_view, "stop", "change", post=True),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Campaigns"})

    def still_affected(self, campaign: Campaign) -> str:
        if not (count := campaign.counts.order_by("pk").last()):
            return ""
        return f"{count.domains[Status.AFFECTED]:,} of {sum(count.domains.values()):,}"

    def _show_form(self, request: HttpRequest, form: CampaignForm, title: str, selection: Selection) -> HttpResponse:
        context = {"adminform": AdminForm(form, form.fieldsets, {}), "button": "Preview", "selection": selection}
        return self.page(request, "admin/abuse/campaigns/form.html", title, **context)

    def start_view(self, request: HttpRequest) -> HttpResponse:
        desk.require(request, "scans.view_domain")
        try:
            selection, search = selection_of(request)
        except ValueError as error:
            messages.error(request, f"No campaign was started. {error}.")
            return redirect("admin:scans_domain_changelist")
        form = CampaignForm(request.POST if request.method == "POST" else None)
        if not form.is_valid():
            return self._show_form(request, form, "Start a campaign", selection)
        campaign = form.save(commit=False)
        lifecycle.create(campaign, selection, search, str(request.user))
        start(campaign.pk)
        return redirect("admin:abuse_campaign_change", campaign.pk)

    def edit_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        with transaction.atomic():
            campaign = get_object_or_404(lifecycle.unexpired().select_for_update(no_key=True), pk=pk)
            form = CampaignForm(request.POST if request.method == "POST" else None, instance=campaign)
            if campaign.state != State.DRAFT:
                messages.error(request, "Only a campaign that has not been sent can be changed.")
            elif form.is_valid():
                form.save()
                audit(str(request.user), "campaign changed", f"Campaign {pk}: {', '.join(form.changed_data)}")
            else:
                return self._show_form(request, form, "Change the campaign", Selection.decode(campaign.selection))
        return redirect("admin:abuse_campaign_change", pk)

    def campaign_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        campaign = get_object_or_404(lifecycle.unexpired(), pk=pk)
        counts = list(campaign.counts.order_by("pk"))
        if CSV_PARAMETER in request.GET:
            rows = ([count.at, *(count.domains[status] for status in Status)] for count in counts)
            return csv_download(request, self.opts, ["Counted", *(each.label.capitalize() for each in Status)], rows)
        deliveries = _deliveries(campaign)
        states = {each["state"] for each in deliveries}
        return self.page(
            request,
            "admin/abuse/campaigns/campaign.html",
            campaign.title,
            campaign=campaign,
            selection=Selection.decode(campaign.selection),
            chart=chart(counts),
            previews=_previews(campaign) if campaign.state == State.DRAFT else [],
            deliveries=deliveries,
            has_unsent=campaign.state != State.RUNNING or Delivery.QUEUED in states,
            has_failed=Delivery.FAILED in states,
            warning=desk.why_no_mail(),
            list_url=desk.list_url(Campaign),
        )

    def send_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if lifecycle.send(pk, str(request.user)):
            start(pk)
        else:
            messages.warning(request, "Nothing was added to the queue: a campaign is sent once, after its preview.")
        return redirect("admin:abuse_campaign_change", pk)

    def retry_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        messages.info(request, f"Mails queued again: {lifecycle.retry_failed(pk, str(request.user)):,}.")
        return redirect("admin:abuse_campaign_change", pk)

    def count_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if lifecycle.start_count(pk):
            start(pk)
        return redirect("admin:abuse_campaign_change", pk)

    def stop_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not lifecycle.stop(pk, str(request.user)):
            messages.info(request, "The campaign was over already.")
        return redirect("admin:abuse_campaign_change", pk)


def _delivery(notice: Notice | None) -> str:
    return notice.get_state_display() if notice else "not told"


@admin.register(CampaignDomain)
class CampaignDomainAdmin(desk.ExpiringRowsAdmin[CampaignDomain]):
    list_display = ["name", "campaign", "status", "found", "domain__registrar", "holder_mail", "registrar_mail"]
    csv_fields = {"name": ["domain__name"]}
    list_display_links = None
    list_filter = ["status"]
    list_select_related = ["campaign", "domain", "holder_notice", "registrar_notice"]
    allowed_lookups = ["campaign", "domain"]
    fields = ["domain", "campaign", "status", "found"]
    search_fields = ["domain__name"]
    sortable_by = ()

    @admin.display(description="Domain")
    def name(self, member: CampaignDomain) -> str:
        url = reverse("admin:scans_domain_change", args=[member.domain_id])
        return format_html('<a href="{}">{}</a>', url, member.domain.name)

    @admin.display(description="To holder")
    def holder_mail(self, member: CampaignDomain) -> str:
        return _delivery(member.holder_notice)

    @admin.display(description="To registrar")
    def registrar_mail(self, member: CampaignDomain) -> str:
        return _delivery(member.registrar_notice)
