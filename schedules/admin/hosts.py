"""Worker hosts: admitting and pausing them, and deciding about one that is cut off."""

import ipaddress
import re
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from core.admin.badges import Badge
from core.admin.base import AuditedAdmin
from core.alarms import clear_alarm
from core.audit import audit
from schedules.models import Batch, Host
from schedules.operations import controls, hosts, outages

_BADGES = {"admitted": "good", "pending": "warning", "paused": "warning", "blocked": "error"}


def badge(host: Host) -> str:
    return Badge(host.get_state_display(), _BADGES[host.state]).html()


def _parked_batches(host: Host) -> int:
    return Batch.objects.filter(host=host.name, parked=True).count()


def _normalised(text: str) -> str:
    return str(ipaddress.ip_network(text) if "/" in text else ipaddress.ip_address(text))


class HostForm(forms.ModelForm[Host]):
    def clean_addresses(self) -> str:
        try:
            typed = re.findall(r"[^\s,;]+", self.cleaned_data["addresses"])
            return ", ".join(map(_normalised, typed))
        except ValueError as error:
            raise forms.ValidationError(f"{error}.") from None


@admin.register(Host)
class HostAdmin(AuditedAdmin):
    form = HostForm
    list_display = ["name", "condition", "addresses", "running", "seen_at", "problem"]
    csv_fields = {"condition": ["state"]}
    ordering = ["name"]
    actions = None
    change_form_template = "admin/schedules/host/change_form.html"

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<int:pk>/decide/", self.decide, "decide", "change", post=True), *super().get_urls()]

    def get_fields(self, request: HttpRequest, obj: Host | None = None) -> list[Any]:
        return ["name", "addresses", *self.get_readonly_fields(request, obj)[1:]]

    def get_readonly_fields(self, request: HttpRequest, obj: Host | None = None) -> list[str]:
        return ["name", "running", "seen_at", "problem", "admitted_by", "admitted_at"] if obj else []

    @admin.display(description="State")
    def condition(self, host: Host) -> str:
        return badge(host)

    @admin.display(description="Workers")
    def running(self, host: Host) -> str:
        workers = hosts.live_workers().filter(host=host)
        return "; ".join(f"{each.slots} slots for {each.queues.replace(' ', ', ')}" for each in workers) or "none"

    def problem(self, host: Host) -> str:
        shut_out = [f"shut out of {each.scan_type} scans" for each in outages.open_outages().filter(host=host)]
        return "; ".join(filter(None, [host.trouble or host.shortage, *shut_out])) or "none"

    def describe(self, obj: Host) -> str:
        return f"{obj.name}: {obj.addresses or 'no addresses'}"

    def save_model(self, request: HttpRequest, obj: Host, form: Any, change: bool) -> None:
        obj.save(update_fields=["addresses"] if change else None)  # its workers write the rest meanwhile
        self.changed(request, obj, "changed" if change else "added")

    def has_delete_permission(self, request: HttpRequest, obj: Host | None = None) -> bool:
        in_use = obj and (hosts.live_workers().filter(host=obj).exists() or _parked_batches(obj))
        return super().has_delete_permission(request, obj) and not in_use

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [f"{host}. If it comes back, it must be admitted again." for host in objs], {"hosts": 1}, set(), []

    def delete_model(self, request: HttpRequest, obj: Host) -> None:
        for kind in ("blocked", "outage", "shortage", "silent"):
            clear_alarm(f"{kind}:{obj.name}")
        for outage in outages.open_outages().filter(host=obj):
            outages.end(outage)
        super().delete_model(request, obj)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if host := context.get("original"):
            context |= {
                "badge": badge(host),
                "kept": _parked_batches(host),
                "outages": outages.open_outages().filter(host=host),
            }
        return super().render_change_form(request, context, *args, **kwargs)

    def decide(self, request: HttpRequest, pk: int) -> HttpResponse:
        host = get_object_or_404(Host, pk=pk)
        actor = str(request.user)
        decision = request.POST.get("decision")
        # A page that was loaded before the block must not be able to end it.
        if request.POST.get("state") != host.state:
            self.message_user(request, f"Nothing changed: {host} is now {host.get_state_display()}.", messages.WARNING)
        elif decision == "admit":
            controls.admit(host, actor)
            self.message_user(request, f"{host} may scan.")
        elif decision == "pause":
            controls.pause_host(host, actor)
            self.message_user(request, f"{host} is paused.")
        elif decision == "release":
            count = controls.release_batches(host)
            audit(actor, "gave a host's batches to the others", f"{host}: {count}")
            self.message_user(request, f"The other hosts take over its batches. {host} stays stopped.")
        elif decision == "dismiss":
            for outage in outages.open_outages().filter(host=host, scan_type=request.POST.get("scan_type", "")):
                outages.dismiss(outage)
                audit(actor, "dismissed an outage", str(outage))
                self.message_user(request, f"{host} goes on with {outage.scan_type} scans, and records what fails.")
        return redirect("admin:schedules_host_change", pk)
