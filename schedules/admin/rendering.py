"""The policy that says which pages are rendered, and the button that asks for one."""

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from core.admin.base import ReadOnlyAdmin
from core.audit import audit
from scans.admin.panels import domain_buttons
from scans.models import Domain
from schedules.admin.domain_actions import render_and_report
from schedules.models import RenderPolicy
from schedules.operations import hosts


class PolicyForm(forms.ModelForm[RenderPolicy]):
    class Meta:
        model = RenderPolicy
        fields = ["scripted", "reported", "flagged", "everything"]


@admin.register(RenderPolicy)
class RenderPolicyAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        ask = self.admin_site.admin_view(require_POST(self.render_now))
        return [
            self.route("", self.edit, "changelist", "view"),
            path("now/<int:domain_id>/", ask, name="schedules_renderpolicy_render_now"),
        ]

    def edit(self, request: HttpRequest) -> HttpResponse:
        may_change = request.user.has_perm("schedules.change_renderpolicy")
        if request.method == "POST" and not may_change:
            raise PermissionDenied
        # A form with no box ticked posts nothing of its own.
        form = PolicyForm(request.POST if request.method == "POST" else None, instance=RenderPolicy.current())
        if form.is_valid():
            policy = form.save()
            if form.changed_data:
                audit(str(request.user), "changed which pages are rendered", str(policy))
            self.message_user(request, "The policy is saved. It holds from the next scan on.")
            return redirect("admin:schedules_renderpolicy_changelist")
        return self.page(
            request,
            "admin/schedules/rendering.html",
            "Which pages are rendered",
            adminform=AdminForm(form, [(None, {"fields": list(form.fields)})], {}),
            button="Save",
            policy=form.instance,
            may_change=may_change,
            problem=hosts.why_nobody_renders(),
        )

    def render_now(self, request: HttpRequest, domain_id: int) -> HttpResponse:
        if not request.user.has_perm("schedules.add_run"):
            raise PermissionDenied
        render_and_report(request, [get_object_or_404(Domain, pk=domain_id)])
        return redirect("admin:scans_domain_change", domain_id)


@domain_buttons.add(11)
def render_now_button(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm("schedules.add_run"):
        return ""
    return render_to_string("admin/schedules/cards/render_now.html", {"domain": domain}, request)
