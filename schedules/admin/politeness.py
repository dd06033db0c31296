"""Rates per network."""

import ipaddress
from typing import Any

from django import forms
from django.contrib import admin

from core.admin.base import AuditedAdmin
from frontier.models import AddressRate
from frontier.models.gate import validate_network


class NetworkForm(forms.ModelForm[Any]):
    def clean_network(self) -> str:
        if not (text := self.cleaned_data["network"]):
            return ""
        validate_network(text)
        return str(ipaddress.ip_network(text, strict=False))


@admin.register(AddressRate)
class AddressRateAdmin(AuditedAdmin):
    form = NetworkForm
    list_display = ["network", "limit", "note"]
    ordering = ["network"]

    def describe(self, obj: AddressRate) -> str:
        return f"{obj.network}: {self.limit(obj)}"

    def limit(self, obj: AddressRate) -> str:
        return f"{obj.rate:g} a second to each address" if obj.rate else "no limit"
