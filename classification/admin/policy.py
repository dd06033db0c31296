"""Brands and thresholds."""

import re
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse

from classification.models import Threshold, WatchedBrand
from classification.policy import add_missing_thresholds
from classification.signals import abuse_signals
from core.audit import audit
from scans.probes.names import BadName, normalise

_SHORTEST_KEYWORD = 3


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in re.split(r"[\s,;]+", text.lower()) if word))


class BrandForm(forms.ModelForm[WatchedBrand]):
    def clean_keywords(self) -> str:
        words = _words(self.cleaned_data["keywords"])
        if not words:
            raise forms.ValidationError("Give at least one keyword.")
        for word in words:
            if not word.replace("-", "").isalnum():
                raise forms.ValidationError(f"“{word}” cannot stand in a label: use letters, digits and hyphens.")
            if len(word) < _SHORTEST_KEYWORD:
                raise forms.ValidationError(f"“{word}” is too short: it would match a large part of the zone.")
        return " ".join(words)

    def clean_own_domains(self) -> str:
        names = []
        for word in _words(self.cleaned_data["own_domains"]):
            try:
                names.append(normalise(word))
            except BadName as error:
                raise forms.ValidationError(f"“{word}” is refused: {error}.") from None
            if "." not in names[-1]:
                raise forms.ValidationError(f"“{word}” would exempt a whole top-level domain.")
        return " ".join(names)


@admin.register(WatchedBrand)
class BrandAdmin(admin.ModelAdmin[WatchedBrand]):
    form = BrandForm
    list_display = ["name", "keywords", "own_domains"]
    search_fields = ["name", "keywords", "own_domains"]

    def save_model(self, request: HttpRequest, obj: WatchedBrand, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "brand changed" if change else "brand added", obj.name)

    def delete_model(self, request: HttpRequest, obj: WatchedBrand) -> None:
        audit(str(request.user), "brand removed", obj.name)
        super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        for brand in queryset:
            self.delete_model(request, brand)


@admin.register(Threshold)
class ThresholdAdmin(admin.ModelAdmin[Threshold]):
    list_display = ["title", "score", "default"]
    list_editable = ["score"]
    fields = ["score"]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if self.has_view_permission(request):
            add_missing_thresholds()
        hint = "A score at or over its threshold opens a case, from the next scan on. Empty means the default."
        return super().changelist_view(request, {"title": "Thresholds of the abuse signals", "subtitle": hint})

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).filter(signal__in=abuse_signals())

    @admin.display(description="Signal")
    def title(self, threshold: Threshold) -> str:
        return str(threshold)

    def default(self, threshold: Threshold) -> float:
        return abuse_signals()[threshold.signal].threshold

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Threshold | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Threshold, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        before, after = (score or "the default" for score in (form.initial["score"], obj.score))
        audit(str(request.user), "threshold changed", f"{obj}: from {before} to {after}")
