"""The playbooks, as admins edit them."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html_join

from abuse.models import Playbook, PlaybookStep
from abuse.models.notices import Party
from abuse.playbooks import replanning
from core.admin.base import AuditedAdmin


def _is_default(playbook: Playbook | None) -> bool:
    return bool(playbook and playbook.pk and Playbook.objects.filter(pk=playbook.pk, abuse="", origin="").exists())


def _describe_steps(playbook: Playbook) -> list[str]:
    return [
        f"{f'After {float(step.hours):g} hours' if step.hours else 'At once'}: {str(step).lower()}"
        for step in playbook.steps.all()
    ]


class StepForm(forms.ModelForm[PlaybookStep]):
    parties = forms.MultipleChoiceField(
        label="Whom", choices=Party.choices, required=False, widget=forms.CheckboxSelectMultiple
    )

    def clean(self) -> None:
        action = self.cleaned_data.get("action")
        if action == PlaybookStep.Action.SUSPEND:
            self.cleaned_data["parties"] = []
        elif action and not self.cleaned_data.get("parties"):
            self.add_error("parties", "Choose whom to write to.")


class StepInline(admin.TabularInline[PlaybookStep, Playbook]):
    model = PlaybookStep
    form = StepForm
    fields = ["hours", "action", "parties"]
    extra = 1
    max_num = 20


@admin.register(Playbook)
class PlaybookAdmin(AuditedAdmin):
    list_display = ["name", "abuse", "origin", "automatic", "what_happens"]
    csv_fields = {"what_happens": ["steps_as_text"]}
    empty_value_display = "any"
    fields = ["name", "abuse", "origin", "automatic"]
    inlines = [StepInline]
    actions = None

    class Media:
        css = {"all": ["zonewatch/desk.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Playbook]:
        return super().get_queryset(request).prefetch_related("steps")

    def get_readonly_fields(self, request: HttpRequest, obj: Playbook | None = None) -> list[str]:
        return ["abuse", "origin"] if _is_default(obj) else []

    def has_delete_permission(self, request: HttpRequest, obj: Playbook | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not _is_default(obj)

    @admin.display(description="Steps")
    def what_happens(self, playbook: Playbook) -> str:
        return format_html_join("", "<div>{}</div>", ([line] for line in _describe_steps(playbook))) or "None"

    @admin.display(description="Steps")
    def steps_as_text(self, playbook: Playbook) -> str:
        return "; ".join(_describe_steps(playbook))

    def describe(self, obj: Playbook) -> str:
        return f"{obj.name} ({'automatic' if obj.automatic else 'by hand'}). {self.steps_as_text(obj)}"

    def save_model(self, request: HttpRequest, obj: Playbook, form: Any, change: bool) -> None:
        if {"automatic", "abuse", "origin"} & set(form.changed_data):
            obj.automatic_since = timezone.now() if obj.automatic else None
        obj.save()  # it is audited with its steps

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        self.changed(request, Playbook.objects.get(pk=form.instance.pk), "changed" if change else "added")
        replanning.playbooks_changed()

    def delete_model(self, request: HttpRequest, obj: Playbook) -> None:
        super().delete_model(request, obj)
        replanning.playbooks_changed()
