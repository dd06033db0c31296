"""Erasing and downloading one domain's data, and the receipts."""

import tempfile
import uuid
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from kombu.exceptions import OperationalError

from retention.admin.base import RecordAdmin, require
from retention.download import write_download
from retention.erasure import all_steps, request_erasure
from retention.models import Erasure
from retention.models.records import REASON_LENGTH
from retention.tasks.erasing import run_erasures
from scans.admin.panels import domain_buttons
from scans.models import Domain
from scans.probes.names import BadName, normalise

ERASE = "retention.add_erasure"
DOWNLOAD = ("retention.download_domain", "scans.view_contact")  # the download holds the contact


class EraseForm(forms.Form):
    form_id = forms.UUIDField(required=False, initial=uuid.uuid4, widget=forms.HiddenInput)
    name = forms.CharField(label="Type the domain's name to confirm")
    reason = forms.CharField(
        required=False,
        max_length=REASON_LENGTH,
        help_text="For the receipt, which is kept for good: a ticket number, not a person's details.",
    )
    opt_out = forms.BooleanField(
        label="Opt out",
        required=False,
        initial=True,
        help_text="Never scan it, or a name under it, again. Otherwise its next scan collects data again.",
    )

    def __init__(self, data: Any, domain: Domain) -> None:
        super().__init__(data)
        self.domain = domain

    def clean_name(self) -> str:
        try:
            if normalise(self.cleaned_data["name"]) == self.domain.name:
                return self.domain.name
        except BadName:
            pass
        raise forms.ValidationError(f"That is not {self.domain.unicode_name}.")


@admin.register(Erasure)
class ErasureAdmin(RecordAdmin):
    list_display = ["__str__", "domain", "started_at", "actor", "finished", "opted_out", "reason"]
    list_select_related = ["domain"]
    search_fields = ["domain__name"]

    @admin.display(boolean=True)
    def finished(self, receipt: Erasure) -> bool:
        return receipt.finished_at is not None

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "erasure_changelist"),
            self.route("<int:pk>/", self.receipt, "erasure_change"),
            self.route("domain/<int:pk>/erase/", self.erase_domain, "erase"),
            self.route("domain/<int:pk>/download/", self.download, "download"),
        ]

    def receipt(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not (self.has_view_permission(request) or request.user.has_perm(ERASE)):
            raise PermissionDenied
        receipt = get_object_or_404(Erasure, pk=pk)
        steps = len(all_steps()) + 1  # the last clears the database's files
        context = {
            "receipt": receipt,
            "running": not (receipt.tried_at or receipt.finished_at),
            "steps": steps,
            "steps_done": max(0, steps - 1 - len(receipt.pending)),
            "earlier": Erasure.objects.filter(domain=receipt.domain, pk__lt=pk).last(),
        }
        return self.page(request, "receipt", f"Receipt of erasure {pk}", **context)

    def erase_domain(self, request: HttpRequest, pk: int) -> HttpResponse:
        require(request, ERASE)
        domain = get_object_or_404(Domain, pk=pk)
        form = EraseForm(request.POST or None, domain)
        if form.is_valid():
            chosen = {name: form.cleaned_data[name] for name in ("opt_out", "reason", "form_id")}
            receipt = request_erasure(domain, str(request.user), **chosen)
            with suppress(OperationalError):  # without a broker, the periodic task takes it up
                run_erasures.apply_async(retry=False)
            return redirect("admin:retention_erasure_change", receipt.pk)
        context = {"domain": domain, "form": form, "may_download": request.user.has_perms(DOWNLOAD)}
        return self.page(request, "erase", f"Erase {domain.unicode_name}", **context)

    def download(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        require(request, *DOWNLOAD)
        if request.method != "POST":  # it is a disclosure, and goes into the audit trail
            return HttpResponseNotAllowed(["POST"])
        domain = get_object_or_404(Domain, pk=pk)
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        write_download(domain, str(request.user), file)
        file.seek(0)
        return FileResponse(file, as_attachment=True, filename=f"{domain.name}.zip")


@domain_buttons.add(90)
def retention_buttons(request: HttpRequest, domain: Domain) -> str:
    allowed = {"may_download": request.user.has_perms(DOWNLOAD), "may_erase": request.user.has_perm(ERASE)}
    if not any(allowed.values()):
        return ""
    return render_to_string("admin/retention/buttons.html", {"domain": domain, **allowed}, request)
