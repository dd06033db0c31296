"""Categories, and their lists of names."""

import re
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from core import bulk
from core.admin.base import AuditedAdmin
from scans.importers.reading import zone_name
from scans.importers.rows import Unreadable
from scans.models import Domain
from schedules.choosing import known_domains
from schedules.models import Category, Membership
from schedules.operations.controls import request_replan

Rule = Category.Rule


def holds(category: Category) -> str:
    """Says in words which domains the category holds."""
    if category.rule == Rule.LISTED:
        count = category.members.count()
        return f"a list of {count:,} name{pluralize(count)}"
    if category.rule == Rule.ZONE:
        return f"the zone {category.value or '.'}"
    if category.rule == Rule.REGISTRAR:
        return f"the registrar {category.value}"
    if category.rule == Rule.OTHERS:
        return category.get_rule_display()
    return f"{category.get_rule_display()}, for {category.watch_days} day{pluralize(category.watch_days)}"


class NamesField(forms.CharField):
    def __init__(self, help_text: str) -> None:
        widget = forms.Textarea({"class": "vLargeTextField", "rows": 8, "spellcheck": "false"})
        super().__init__(required=False, widget=widget, help_text=help_text)

    def clean(self, value: Any) -> Any:
        return re.findall(r"[^\s,;]+", super().clean(value))


class CategoryForm(forms.ModelForm[Category]):
    names = NamesField("For a category with a list: its domains, one a line. They must have been imported.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if rule := self.fields.get("rule"):
            rule.choices = [choice for choice in Rule.choices if choice[0] != Rule.OTHERS]  # type: ignore[attr-defined]
        if self.instance.pk:
            listed = self.instance.members.order_by("domain__name").values_list("domain__name", flat=True)
            self.initial["names"] = "\n".join(listed)
            if self.instance.rule == Rule.ZONE:
                self.initial["value"] = self.instance.value or "."

    def clean_names(self) -> list[Domain]:
        try:
            return known_domains(self.cleaned_data["names"])
        except ValueError as error:
            raise forms.ValidationError(f"{error}.") from None

    def clean_position(self) -> int:
        position: int = self.cleaned_data["position"]
        rest = Category.objects.exclude(pk=self.instance.pk)
        if self.instance.rule == Rule.OTHERS:
            if rest.filter(position__gte=position).exists():
                raise forms.ValidationError("It takes every domain, so it must come after all other categories.")
        elif last := rest.filter(rule=Rule.OTHERS, position__lte=position).first():
            raise forms.ValidationError(f"It must be below {last.position}, where {last} takes every domain.")
        return position

    def clean(self) -> None:
        super().clean()
        given, rule = self.cleaned_data, self.cleaned_data.get("rule")
        if given.get("names") and rule != Rule.LISTED:
            self.add_error("names", "Only a category with a list has names. Empty this, or choose that kind.")
        if rule not in (Rule.ZONE, Rule.REGISTRAR):
            if given.get("value"):
                self.add_error("value", "This kind of category takes no zone or registrar.")
        elif not given.get("value"):
            self.add_error("value", f"Name the {rule}.")
        elif rule == Rule.ZONE:
            try:
                given["value"] = zone_name(given["value"])
            except Unreadable as error:
                self.add_error("value", str(error))


@admin.register(Category)
class CategoryAdmin(AuditedAdmin):
    form = CategoryForm
    list_display = ["name", "position", "holds"]
    actions = None

    def holds(self, category: Category) -> str:
        return holds(category)

    def get_fields(self, request: HttpRequest, obj: Category | None = None) -> list[Any]:
        if obj and obj.rule == Rule.OTHERS:
            return ["name", "position"]
        if obj and not self.has_change_permission(request):
            return ["name", "position", "holds"]
        return ["name", "position", "rule", "names", "value", "watch_days"]

    def has_delete_permission(self, request: HttpRequest, obj: Category | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.rule == Rule.OTHERS)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Describes what a deletion removes, without Django's line for each name on the list."""
        return [f"{category}: {holds(category)}. The domains stay." for category in objs], {"categories": 1}, set(), []

    def save_model(self, request: HttpRequest, obj: Category, form: Any, change: bool) -> None:
        obj.save()
        wanted = {domain.pk for domain in form.cleaned_data.get("names", ())}
        listed = set(obj.members.values_list("domain_id", flat=True))
        for chunk in bulk.chunks(listed - wanted, 5000):
            obj.members.filter(domain__in=chunk).delete()
        bulk.insert(Membership, ["category", "domain"], [(obj.pk, pk) for pk in wanted - listed], "DO NOTHING")
        self.changed(request, obj, "changed" if change else "added")

    def describe(self, obj: Category) -> str:
        return f"{obj}, at position {obj.position}: {holds(obj)}"

    def changed(self, request: HttpRequest, obj: Category, verb: str) -> None:
        super().changed(request, obj, verb)
        request_replan()

    def response_post_save_add(self, request: HttpRequest, obj: Category) -> Any:
        return self.response_post_save_change(request, obj)

    def response_post_save_change(self, request: HttpRequest, obj: Category) -> Any:
        page = "interval" if request.user.has_perm("schedules.view_interval") else "category"
        response: HttpResponse = redirect(f"admin:schedules_{page}_changelist")
        return response
