"""Opt-outs, and rates per network."""

import ipaddress
from typing import Any

from django import forms
from django.contrib import admin

from core.admin.base import AuditedAdmin
from frontier.models import AddressRate, OptOut
from frontier.models.gate import validate_network
from scans.probes.names import BadName, is_address, normalise
from scans.probes.typed import host_in
from scans.scan_types import scan_types


class _NetworkForm(forms.ModelForm[Any]):
    def clean_network(self) -> str:
        if not (text := self.cleaned_data["network"]):
            return ""
        validate_network(text)
        return str(ipaddress.ip_network(text, strict=False))


class OptOutForm(_NetworkForm):
    protocol = forms.ChoiceField(
        label="Scan type",
        choices=lambda: [("", "all of them"), *((name, name) for name in scan_types())],
        required=False,
        help_text="An opt-out from web covers content too.",
    )

    def clean_domain(self) -> str:
        if not (text := self.cleaned_data["domain"]):
            return ""
        if is_address(host := host_in(text).removeprefix("*.")):
            raise forms.ValidationError("That is an address. Put it under Network.")
        try:
            return normalise(host)
        except BadName as error:
            raise forms.ValidationError(f"That is not a domain name: {error}.") from None

    def clean(self) -> dict[str, Any] | None:
        # So that the model does not also complain that neither was given.
        for field in self.errors.keys() & {"domain", "network"}:
            setattr(self.instance, field, self.data[field])
        return super().clean()


@admin.register(OptOut)
class OptOutAdmin(AuditedAdmin):
    form = OptOutForm
    fields = ["domain", "network", "protocol", "asked_by", "reason"]
    list_display = ["__str__", "asked_by", "reason", "created_at"]
    search_fields = ["domain", "network", "asked_by"]
    ordering = ["-id"]


@admin.register(AddressRate)
class AddressRateAdmin(AuditedAdmin):
    form = _NetworkForm
    list_display = ["network", "limit", "note"]
    ordering = ["network"]

    def describe(self, obj: AddressRate) -> str:
        return f"{obj.network}: {self.limit(obj)}"

    def limit(self, obj: AddressRate) -> str:
        return f"{obj.rate:g} a second to each address" if obj.rate else "no limit"
