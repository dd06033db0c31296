"""Whole-site crawls: their list and pages, the form that starts one, and its buttons on a domain and a case."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from classification.records import records
from core.admin.base import CappedPaginator, PagesAdmin
from scans.admin.panels import Slot, domain_buttons, domain_cards
from scans.models import Domain
from scans.probes.web.urls import split
from schedules.crawls import blockers, steering, todo
from schedules.models import Crawl

VIEW = "schedules.view_crawl"
START = "schedules.add_crawl"
STEER = "schedules.change_crawl"
PAGES_SHOWN = 100
_CHANGES = {"pause": steering.pause, "resume": steering.resume, "cancel": steering.cancel}

crawl_buttons = Slot()  # (request, crawl): an <a class="button"> at the top of a crawl's page


class StartForm(forms.ModelForm[Crawl]):
    url = forms.CharField(
        label="Start URL",
        widget=forms.TextInput({"class": "vURLField", "autofocus": True}),
        help_text="The crawl follows links on this domain and its subdomains, as slowly as a scan does.",
    )

    class Meta:
        model = Crawl
        fields = ("max_pages", "max_depth", "max_seconds")


def _front_page(domain: Domain) -> str:
    """Gives the URL to start from: the origin where the last scan found the site, if that is the domain's own."""
    found = records([domain])[0]["labels"].get("web.final_url")
    if found and todo.is_on_site(found, domain.name):
        return f"{split(found).origin}/"
    return f"http://{domain.name}/"


@admin.register(Crawl)
class CrawlAdmin(PagesAdmin):
    list_display = ("name", "start", "status", "progress", "flagged", "created_at", "started_by")
    csv_fields = {"start": ["url"], "status": ["state"], "progress": ["fetched"]}
    list_filter = ("state",)
    allowed_lookups = ["domain"]
    ordering = ("-pk",)
    sortable_by = ()
    actions = None
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> QuerySet[Crawl]:
        return Crawl.objects.unexpired().select_related("domain").defer("journal").order_by("-pk")

    def has_delete_permission(self, request: HttpRequest, obj: Crawl | None = None) -> bool:
        return False  # that is for retention to do

    @admin.display(description="Crawl")
    def name(self, crawl: Crawl) -> str:
        return f"{crawl.pk}: {crawl.domain.name}"

    @admin.display(description="Start URL")
    def start(self, crawl: Crawl) -> str:
        return format_html('<span class="mono">{}</span>', Truncator(crawl.url).chars(80))

    @admin.display(description="State")
    def status(self, crawl: Crawl) -> str:
        return render_to_string("admin/schedules/crawl/state.html", {"crawl": crawl})

    @admin.display(description="Pages")
    def progress(self, crawl: Crawl) -> str:
        return f"{crawl.fetched:,}"

    def get_urls(self) -> list[URLPattern]:
        steer = self.admin_site.admin_view(self.steer_view)
        return [path("<int:crawl_id>/steer/<slug:change>/", steer, name="schedules_crawl_steer"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Site crawls"})

    def add_view(self, request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
        if not request.user.has_perms([VIEW, START]):
            raise PermissionDenied
        asked = request.GET.get("domain", "")
        is_id = asked.isdecimal() and len(asked) < 19
        domain = Domain.objects.filter(pk=int(asked)).first() if is_id else None
        initial = {"url": _front_page(domain)} if domain else {}
        form = StartForm(request.POST if request.method == "POST" else None, initial=initial)
        if form.is_valid():
            limits = dict(form.cleaned_data)
            try:
                crawl = steering.start(limits.pop("url"), str(request.user), **limits)
            except steering.AlreadyCrawling as error:
                self.message_user(request, f"Nothing was started: {error}.", "warning")
                return redirect("admin:schedules_crawl_change", error.crawl.pk)
            except steering.InvalidCrawl as error:
                form.add_error("url", f"Nothing was started: {error}.")
            else:
                return redirect("admin:schedules_crawl_change", crawl.pk)
        fields: Any = [(None, {"fields": ["url", *StartForm.Meta.fields]})]
        adminform = AdminForm(form, fields, {})
        return self.page(request, "admin/submit_form.html", title="Crawl a site", adminform=adminform, button="Start")

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        if not request.user.has_perm(VIEW):
            raise PermissionDenied
        if not (crawl := self.get_object(request, object_id)):
            raise Http404
        only_flagged = "flagged" in request.GET
        pages = crawl.pages.exclude(signals="") if only_flagged else crawl.pages.all()
        return self.page(
            request,
            "admin/schedules/crawl/page.html",
            title=f"Crawl of {crawl.domain.name}",
            crawl=crawl,
            queue=todo.queue_of(crawl),
            waiting_for=blockers.waiting_for(crawl),
            pages=Paginator(pages.order_by("pk"), PAGES_SHOWN).get_page(request.GET.get("p")),
            only_flagged=only_flagged,
            buttons=crawl_buttons.render(request, crawl),
        )

    def steer_view(self, request: HttpRequest, crawl_id: int, change: str) -> HttpResponse:
        if not request.user.has_perm(STEER):
            raise PermissionDenied
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        if change not in _CHANGES:
            raise Http404
        crawl = get_object_or_404(self.get_queryset(request), pk=crawl_id)
        if not _CHANGES[change](crawl, str(request.user)):
            self.message_user(request, f"Nothing was changed: the crawl is {crawl.state}.", "warning")
        return redirect("admin:schedules_crawl_change", crawl.pk)


def start_button(request: HttpRequest, domain_id: int) -> str:
    if not request.user.has_perms([VIEW, START]):
        return ""
    form = reverse("admin:schedules_crawl_add")
    return format_html('<a class="button" href="{}?domain={}">Crawl the site</a>', form, domain_id)


@domain_buttons.add(40)
def domain_button(request: HttpRequest, domain: Domain) -> str:
    return start_button(request, domain.pk)


@domain_cards.add(60)
def domain_card(request: HttpRequest, domain: Domain) -> str:
    crawls = Crawl.objects.unexpired().filter(domain=domain).defer("journal").order_by("-pk")[:5]
    if not request.user.has_perm(VIEW) or not crawls:
        return ""
    return render_to_string("admin/schedules/crawl/domain_card.html", {"crawls": crawls}, request)
