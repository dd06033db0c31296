"""The recipients of hand-overs, and the register of disclosures."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html

from abuse.admin import desk
from abuse.models import Disclosure, Recipient
from core.audit import audit

MIN_SECRET_LENGTH = 16


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def checked_url(url: str) -> str:
    """Returns the URL of a service that an admin names. Raises ValidationError."""
    try:
        parts = urlsplit(url)
        valid = parts.port != 0 and parts.scheme in ("http", "https") and not set(url) & set(" \\")
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        valid = False
    if not valid or not host or not url.isprintable():
        raise forms.ValidationError("Give a whole URL, such as https://host.example/path.")
    if parts.username is not None:
        raise forms.ValidationError("Leave credentials out of the URL, which others can read.")
    if parts.scheme == "http" and not _is_loopback(host):
        raise forms.ValidationError("Use https: what is sent must not travel unencrypted.")
    return url


class RecipientForm(forms.ModelForm[Recipient]):
    secret = forms.CharField(
        max_length=500,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="A webhook's signing key, MISP's API key, or the Authorization header for IntelMQ or XARF. "
        "It is never shown again; leave it empty to keep it.",
    )

    distribution = forms.TypedChoiceField(
        label="MISP distribution",
        choices=[("", "Choose who sees the events"), *Recipient.Distribution.choices],
        coerce=int,
        empty_value=None,
        required=False,
        help_text="With “the key's organisation only”, nobody else on that server sees the events. "
        "If the key belongs to your own organisation, they never reach the other team.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.format != Recipient.Format.MISP:
            self.initial["distribution"] = None

    def clean_url(self) -> str:
        return checked_url(self.cleaned_data["url"])

    def clean_distribution(self) -> int:
        chosen: int | None = self.cleaned_data["distribution"]
        if chosen is None and self.cleaned_data.get("format") == Recipient.Format.MISP:
            raise forms.ValidationError("Choose who may see the events on that MISP server.")
        return chosen or Recipient.Distribution.ORGANISATION

    def clean_sharing_group(self) -> int | None:
        group: int | None = self.cleaned_data["sharing_group"]
        needs_one = self.cleaned_data.get("distribution") == Recipient.Distribution.SHARING_GROUP
        if needs_one and not group:
            raise forms.ValidationError("Give the sharing group's ID.")
        if group is not None and not needs_one:
            raise forms.ValidationError(
                "MISP would ignore it. Choose the distribution “a sharing group”, or empty this."
            )
        return group

    def clean(self) -> None:
        values = self.cleaned_data
        if not values.get("secret") and self.instance.secret and "url" in self.changed_data:
            self.add_error("secret", "Enter the secret again: it is not carried over to another URL.")
            return
        secret = values["secret"] = values.get("secret") or self.instance.secret
        if not (secret.isascii() and secret.isprintable()):
            self.add_error("secret", "Use plain ASCII characters.")
        elif values.get("format") == Recipient.Format.WEBHOOK and len(secret) < MIN_SECRET_LENGTH:
            self.add_error("secret", f"A webhook needs a signing key of at least {MIN_SECRET_LENGTH} characters.")
        elif values.get("format") == Recipient.Format.MISP and not secret:
            self.add_error("secret", "MISP needs an API key.")


@admin.register(Recipient)
class RecipientAdmin(admin.ModelAdmin[Recipient]):
    form = RecipientForm
    list_display = ["name", "format", "url", "seen_by", "active"]

    @admin.display(description="In MISP, seen by")
    def seen_by(self, recipient: Recipient) -> str:
        return recipient.get_distribution_display() if recipient.format == Recipient.Format.MISP else ""

    def get_fields(self, request: HttpRequest, obj: Recipient | None = None) -> Any:
        # A field that is read-only shows its value.
        may_edit = self.has_change_permission(request, obj) if obj else True
        return [
            "name",
            "format",
            "url",
            *(["secret"] if may_edit else []),
            "distribution",
            "sharing_group",
            "ground",
            "active",
        ]

    def save_model(self, request: HttpRequest, obj: Recipient, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "hand-over recipient set", f"{obj.name}: {', '.join(form.changed_data)}")


@admin.register(Disclosure)
class DisclosureAdmin(desk.ExpiringRowsAdmin[Disclosure]):
    list_display = ["queued_at", "domain", "to", "ground", "queued_by", "status"]
    csv_fields = {"status": ["state"]}
    list_display_links = ["domain"]
    list_filter = ["state"]
    list_select_related = ["domain"]
    search_fields = ["domain__name", "to"]
    sortable_by = ()
    fields = [
        "domain",
        "case",
        "to",
        "ground",
        "queued_by",
        "queued_at",
        "status",
        "sent_at",
        "attempts",
        "trouble",
        "text",
    ]

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"title": "Register of disclosures"}

    @admin.display(description="State")
    def status(self, disclosure: Disclosure) -> str:
        return desk.badge(disclosure.state, disclosure.get_state_display())

    @admin.display(description="What")
    def text(self, disclosure: Disclosure) -> str:
        return format_html('<pre class="mail">{}</pre>', disclosure.what)
