"""The form for an opt-out. It asks before it takes one that covers much more, or less, than was probably meant."""

import ipaddress
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest

from core.admin.base import AuditedAdmin
from frontier.models import OptOut
from scans.models import Domain, Zone
from scans.probes.names import BadName, is_address, is_public_suffix, normalise, parent_of
from scans.probes.typed import host_in
from scans.scan_types import scan_types
from schedules.admin.politeness import NetworkForm

_WIDEST_UNASKED = {4: 16, 6: 32}  # prefix lengths, by IP version


def _is_zone(name: str) -> bool:
    """Is the name a zone of ours, above one, or a public suffix?"""
    return is_public_suffix(name) or Zone.objects.filter(Q(name=name) | Q(name__endswith=f".{name}")).exists()


def _without_www(name: str) -> str:
    """Gives the domain that a www host belongs to. Right under a zone, www is a registered name of its own."""
    parent = parent_of(name)
    if not name.startswith("www."):
        return name
    return name if _is_zone(parent) and not Domain.objects.filter(name=parent).exists() else parent


def _question_about_name(name: str) -> str:
    if _is_zone(name):
        return f"{name} is a whole zone. This stops the scans of every domain in it."
    above = parent_of(name)
    while above and not _is_zone(above):
        if Domain.objects.filter(name=above).exists():
            return f"This covers only {name} and the names under it. {above} itself will still be scanned."
        above = parent_of(above)
    return ""


def _question_about_network(text: str) -> str:
    network = ipaddress.ip_network(text)
    if network.prefixlen >= _WIDEST_UNASKED[network.version]:
        return ""
    if not network.prefixlen:
        return f"{network} is every IPv{network.version} address. This stops the scans of all servers that have one."
    return f"{network} is a very large network. This stops the scans of every server in it."


class OptOutForm(NetworkForm):
    protocol = forms.ChoiceField(
        label="Scan type",
        choices=lambda: [("", "all of them"), *((name, name) for name in scan_types())],
        required=False,
        help_text="An opt-out from web covers content too.",
    )
    # It holds the name or network that was confirmed, so that an answer does not carry over to another.
    confirmed = forms.Field(label="Is that meant?", required=False, widget=forms.HiddenInput)

    def clean_domain(self) -> str:
        if not (text := self.cleaned_data["domain"]):
            return ""
        if text == self.instance.domain:
            return str(text)
        if is_address(host := host_in(text).removeprefix("*.")):
            raise forms.ValidationError("That is an address. Put it under Network.")
        try:
            return _without_www(normalise(host))
        except BadName as error:
            raise forms.ValidationError(f"That is not a domain name: {error}.") from None

    def clean(self) -> dict[str, Any] | None:
        # So that the model does not also complain that neither was given.
        for field in self.errors.keys() & {"domain", "network"}:
            setattr(self.instance, field, self.data[field])
        self._ask_if_in_doubt()
        return super().clean()

    def _ask_if_in_doubt(self) -> None:
        domain = self.cleaned_data.get("domain")
        network = self.cleaned_data.get("network")
        if bool(domain) == bool(network):
            return
        target = str(domain or network)
        was_saved = target in (self.instance.domain, self.instance.network) and "protocol" not in self.changed_data
        if was_saved or target == self.cleaned_data.get("confirmed"):
            return
        if question := _question_about_name(target) if domain else _question_about_network(target):
            self.fields["confirmed"].widget = forms.CheckboxSelectMultiple(choices=[(target, f"Yes, opt out {target}")])
            self.add_error("confirmed", question)


@admin.register(OptOut)
class OptOutAdmin(AuditedAdmin):
    form = OptOutForm
    list_display = ["__str__", "asked_by", "reason", "created_at"]
    search_fields = ["domain", "network", "asked_by"]
    ordering = ["-id"]

    def get_fields(self, request: HttpRequest, obj: OptOut | None = None) -> list[Any]:
        is_read_only = obj is not None and not self.has_change_permission(request, obj)
        return ["domain", "network", *([] if is_read_only else ["confirmed"]), "protocol", "asked_by", "reason"]
