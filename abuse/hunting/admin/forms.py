"""The fields for a hunt's or a standing rule's conditions."""

from typing import Any

from django import forms
from django.http import HttpRequest

from abuse.hunting.conditions import CONTACT_PERMISSION, REGISTRY_FIELDS, BadCondition, Conditions
from abuse.models import StandingRule
from core.text import clean


def _lines_field(label: str, rows: int, help_text: str) -> forms.CharField:
    widget = forms.Textarea({"class": "vLargeTextField code", "rows": rows, "spellcheck": "false"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


def _lines(text: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in text.splitlines() if line.strip())


def initial_values(conditions: Conditions) -> dict[str, Any]:
    lists = {"indicators": "\n".join(conditions.indicators), "labels": "\n".join(conditions.labels)}
    return {"text": conditions.text, "yara": conditions.yara, "assets": conditions.assets} | lists | conditions.registry


class ConditionsForm(forms.Form):
    """Once it is valid, `conditions` has them. Only those who may see contacts get the fields for a holder's data."""

    text = forms.CharField(
        required=False,
        widget=forms.TextInput({"class": "vLargeTextField", "spellcheck": "false"}),
        help_text="As a reader sees it, or as it stands in the source. Case and the amount of space do not count.",
    )
    yara = _lines_field("Or a YARA rule", 4, "It is matched against the page's bytes.")
    assets = forms.BooleanField(label="Search scripts, style sheets and images too", required=False)
    indicators = _lines_field(
        "Indicators", 2, "One a line, such as an analytics ID, script host or wallet address. Any one of them will do."
    )
    labels = _lines_field(
        "Labels", 2, "One a line, such as content.cms:wordpress. Values of one label are alternatives."
    )

    def __init__(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        may_see_contacts = request.user.has_perm(CONTACT_PERMISSION)
        self.registry = [name for name, each in REGISTRY_FIELDS.items() if may_see_contacts or not each.is_personal]
        self.is_forbidden = any(self.data.get(name) for name in REGISTRY_FIELDS if name not in self.registry)
        for name in self.registry:
            self.fields[name] = forms.CharField(label=REGISTRY_FIELDS[name].title, required=False)

    def fieldsets(self) -> list[Any]:
        is_used = any(self[name].value() for name in self.registry)
        on_pages = [name for name in ("text", "yara", "assets", "indicators", "labels") if name in self.fields]
        return [
            ("Look for", {"fields": on_pages, "description": "A domain has to meet all that you fill in."}),
            ("Registry data", {"fields": self.registry, "classes": [] if is_used else ["collapse"]}),
        ]

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if self.is_forbidden:
            raise forms.ValidationError("Conditions on a holder's data need the right to see contacts.")
        if self.errors:
            return
        self.conditions = Conditions(
            text=given["text"],
            yara=given["yara"].replace("\r\n", "\n"),
            assets=given.get("assets", False),
            indicators=_lines(given["indicators"]),
            labels=_lines(given["labels"]),
            registry={name: given[name] for name in self.registry if given[name]},
        )
        try:
            self.conditions.check()
        except BadCondition as error:
            self.add_error(error.field or None, str(error))


class RuleForm(ConditionsForm, forms.ModelForm[StandingRule]):
    assets = None  # type: ignore[assignment]  # a scan is judged before they have been fetched

    class Meta:
        model = StandingRule
        fields = ["name", "label", "watches", "opens_case", "abuse"]

    def fieldsets(self) -> list[Any]:
        actions = ["opens_case", "abuse", "watches", "label"]
        return [(None, {"fields": ["name"]}), *super().fieldsets(), ("On every scan that matches", {"fields": actions})]

    def clean_name(self) -> str:
        return clean(self.cleaned_data["name"])

    def clean(self) -> None:
        super().clean()
        if not self.errors and not any(self.cleaned_data[name] for name in ("label", "watches", "opens_case")):
            raise forms.ValidationError("Choose what the rule does: open a case, watch or label.")
