"""The admin of whatever is fetched on a schedule. Its address and header can be written, but never read back."""

import re
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.timesince import timesince

from core.admin.badges import Badge
from core.alarms import clear_alarm
from core.audit import audit
from core.csv_export import CsvExportMixin
from scans.list_services import is_phishtank_without_key
from scans.models.imports import Fetched

_HEADER = re.compile(r"[A-Za-z0-9-]+: *[!-~][ -~]*")


class WriteOnly(forms.TextInput):
    def __init__(self, attrs: dict[str, str] | None = None) -> None:
        super().__init__({"autocomplete": "off", "class": "vLargeTextField", "spellcheck": "false", **(attrs or {})})

    def format_value(self, value: Any) -> None:
        return None


class FetchedForm(forms.ModelForm[Any]):
    schemes: tuple[str, ...] = ("https://", "http://")

    address = forms.CharField(max_length=2000, widget=WriteOnly)
    header = forms.CharField(
        label="Secret header",
        max_length=2000,
        required=False,
        widget=WriteOnly,
        help_text="If the server wants one, like “Auth-Key: 1a2b3c”. It is kept until the address changes.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if address := self.fields.get("address"):
            address.required = not self.instance.address
            examples = ", ".join(f"{scheme}…" for scheme in self.schemes[:3])
            address.help_text = (
                f"{examples} or the full path of a file on the workers. "
                "A URL may hold a key or password, so it is never shown again."
            )
            if not address.required:
                address.help_text += " Leave this empty to keep it."

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if not address:
            return str(self.instance.address)
        if not address.startswith(("/", *self.schemes)):
            raise forms.ValidationError(f"It must start with {', '.join(self.schemes)} or /.")
        try:
            parts = urlsplit(address)
            servers = parts.netloc.rpartition("@")[2].split(",")  # PostgreSQL takes several, for failover
            ports = [urlsplit(f"//{server}").port for server in servers]
            valid = 0 not in ports and (not address.startswith("http") or (parts.hostname and len(servers) == 1))
        except ValueError:
            valid = False
        # With a slash in a password, a part of the password would be taken for the host, which is shown.
        if not valid or (not address.startswith("/") and address.count("@") > parts.netloc.count("@")):
            raise forms.ValidationError("It is not a valid URL. Percent-encode a password's symbols, and any other @.")
        if address != self.instance.address:
            self.instance.not_before = None
        return address

    def clean_header(self) -> str:
        header: str = self.cleaned_data["header"]
        if header and not _HEADER.fullmatch(header):
            raise forms.ValidationError("Write it as “Name: value”.")
        # A new address drops the header, or whoever may change the address could have the secret sent to them.
        moved = self.cleaned_data.get("address") != self.instance.address
        return header or ("" if moved else str(self.instance.header))


def _health(item: Fetched) -> Badge:
    if not item.enabled:
        return Badge("off")
    if item.error:
        return Badge("failing", "error")
    if item.is_stale:
        return Badge("stale", "warning")
    return Badge("up to date", "good") if item.succeeded_at else Badge("waiting")


class FetchedAdmin(CsvExportMixin):
    csv_fields = {"health": ["health_text"]}
    actions = ["fetch_now"]
    allowed_lookups = ["enabled__exact"]
    ordering = ["name"]
    settings_fields: list[str]
    secret_fields = ["address", "header"]
    state_fields = ["place", "health", "succeeded_at", "due_at", "last_error"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = self.settings_fields
        if obj and not self.has_change_permission(request, obj):  # a read-only page prints its fields' values
            fields = [field for field in fields if field not in self.secret_fields]
        settings = ("Settings", {"fields": fields})
        return [(None, {"fields": self.state_fields}), settings] if obj else [settings]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return self.state_fields

    @admin.display(description="From")
    def place(self, item: Fetched) -> str:
        return item.place

    @admin.display(description="Last error")
    def last_error(self, item: Fetched) -> str:
        return item.error or "none"

    @admin.display(description="Age")
    def last_success(self, item: Fetched) -> str:
        return timesince(item.succeeded_at) if item.succeeded_at else "never fetched"

    @admin.display(description="Health")
    def health(self, item: Fetched) -> str:
        return _health(item).html()

    def health_text(self, item: Fetched) -> str:
        return _health(item).text

    @admin.action(description="Fetch now", permissions=["change"])
    def fetch_now(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        now = timezone.now()
        enabled = queryset.filter(enabled=True)
        for item in enabled.filter(not_before__gt=now):
            until = f"{item.not_before:%Y-%m-%d %H:%M} UTC"
            self.message_user(request, f"The server of “{item}” allows no download before {until}.", messages.WARNING)
        if count := enabled.exclude(not_before__gt=now).update(due_at=now):
            self.message_user(
                request, f"{count} will be fetched within a minute, unless sending is paused or not approved."
            )
        elif not enabled:
            self.message_user(request, "Nothing will be fetched, because none of these is enabled.", messages.WARNING)

    def save_model(self, request: HttpRequest, obj: Fetched, form: Any, change: bool) -> None:
        if obj.error or not obj.succeeded_at or form.data.get("address"):
            obj.due_at = timezone.now()
        else:
            obj.due_at = obj.succeeded_at + obj.interval
        obj.due_at = max(obj.due_at, obj.not_before or obj.due_at)
        if obj.interval > timedelta(minutes=obj.every_minutes):
            hours = obj.interval // timedelta(hours=1)
            hint = " A key in the address lifts that limit." if is_phishtank_without_key(obj.address) else ""
            self.message_user(request, f"It will be fetched every {hours} hours, as its server requires.{hint}")
        super().save_model(request, obj, form, change)
        if not obj.enabled:
            clear_alarm(obj.alarm_key)
        audit(str(request.user), f"{self.opts.verbose_name} {'changed' if change else 'added'}", f"{obj}: {obj.place}")

    def delete_model(self, request: HttpRequest, obj: Fetched) -> None:
        clear_alarm(obj.alarm_key)
        audit(str(request.user), f"{self.opts.verbose_name} removed", obj.name)
        super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for item in queryset:
            self.delete_model(request, item)
