"""The registrars that get digests."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from abuse import mail
from abuse.admin import sending
from abuse.models import Registrar
from core.audit import audit
from core.csv_export import CsvExportMixin
from scans.models import Domain


class RegistrarForm(forms.ModelForm[Registrar]):
    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if not mail.mailbox(address):
            raise forms.ValidationError("Give one plain e-mail address.")
        return address


@admin.register(Registrar)
class RegistrarAdmin(CsvExportMixin):
    form = RegistrarForm
    list_display = ["name", "address", "last_digest_at", "next_digest"]
    csv_fields = {"next_digest": []}
    search_fields = ["name"]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(sending.digest)
        return [path("<int:pk>/digest/", view, name="abuse_registrar_digest"), *super().get_urls()]

    def next_digest(self, registrar: Registrar) -> str:
        url = reverse("admin:abuse_registrar_digest", args=[registrar.pk])
        return format_html('<a href="{}">Preview and send</a>', url)

    def save_model(self, request: HttpRequest, obj: Registrar, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "digest address set", f"{obj.name}: {obj.address}")
        if "name" in form.changed_data and not Domain.objects.filter(registrar=obj.name).exists():
            messages.warning(request, f"No domain has the registrar “{obj.name}” yet. Check its spelling.")
