"""The registrars' addresses, to which notices and digests go."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from abuse import mail
from abuse.admin import desk, sending
from abuse.models import Registrar
from abuse.parties import registrar_import
from core.admin.base import PagesAdmin
from core.audit import audit
from scans.importers.rows import Unreadable
from scans.models import Domain


class RegistrarForm(forms.ModelForm[Registrar]):
    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if not mail.mailbox(address):
            raise forms.ValidationError("Give one plain e-mail address.")
        return address


class ImportForm(forms.Form):
    file = forms.FileField(
        help_text="A CSV file or a workbook with the columns “registrar” and “email”, and perhaps “language”. "
        "Registrars that it leaves out stay as they are."
    )

    def clean_file(self) -> list[Registrar]:
        try:
            return registrar_import.read(self.cleaned_data["file"])
        except Unreadable as error:
            raise forms.ValidationError(str(error)) from None


@admin.register(Registrar)
class RegistrarAdmin(PagesAdmin):
    form = RegistrarForm
    list_display = ["name", "address", "language", "last_digest_at", "next_digest"]
    csv_fields = {"next_digest": []}
    search_fields = ["name"]

    def get_urls(self) -> list[URLPattern]:
        return [
            path("<int:pk>/digest/", self.admin_site.admin_view(sending.digest), name="abuse_registrar_digest"),
            self.route("import/", self.import_page, "import", "add"),
            *super().get_urls(),
        ]

    def import_page(self, request: HttpRequest) -> HttpResponse:
        desk.require(request, "abuse.change_registrar")
        form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
        if form.is_valid():
            result = registrar_import.save(form.cleaned_data["file"], str(request.user))
            messages.success(request, f"Registrars: {result}")
            if result.warning:
                messages.warning(request, result.warning)
            return redirect(desk.list_url(Registrar))
        adminform = AdminForm(form, [(None, {"fields": ["file"]})], {})  # type: ignore[arg-type]
        return self.page(request, "admin/submit_form.html", "Import addresses", adminform=adminform, button="Import")

    def next_digest(self, registrar: Registrar) -> str:
        url = reverse("admin:abuse_registrar_digest", args=[registrar.pk])
        return format_html('<a href="{}">Preview and send</a>', url)

    def save_model(self, request: HttpRequest, obj: Registrar, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "registrar's address set", f"{obj.name}: {obj.address}")
        if "name" in form.changed_data and not Domain.objects.filter(registrar=obj.name).exists():
            messages.warning(request, f"No domain has the registrar “{obj.name}” yet. Check its spelling.")
