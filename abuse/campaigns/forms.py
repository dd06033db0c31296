"""Reads the domain list's filters and a campaign's text from a request."""

from typing import Any

from django import forms
from django.contrib.admin.views.main import ALL_VAR, ERROR_FLAG, ORDER_VAR, PAGE_VAR, SEARCH_VAR
from django.http import HttpRequest

from abuse.admin import desk
from abuse.campaigns.selection import Selection
from abuse.models import Campaign, NoticeTemplate
from abuse.notice_templates import Kind
from abuse.parties import languages
from classification import versions
from classification.admin import holders
from classification.admin.filters import ResultFilter
from scans.models import Domain

_NO_FILTERS = {ALL_VAR, ERROR_FLAG, ORDER_VAR, PAGE_VAR}
_MAX_ADVICE = 5000  # characters


def selection_of(request: HttpRequest) -> tuple[Selection, str]:
    """Reads a query of the domain list, and gives its search text apart. Raises ValueError."""
    parameters = dict(request.GET.lists())
    results = ResultFilter(request, parameters, Domain, None)  # which takes its own parameters out
    search = parameters.pop(SEARCH_VAR, [""])[-1].replace("\0", "")
    zone = parameters.pop("zone", [None])[-1]
    if parameters.pop("active__exact", ["1"]) != ["1"]:
        raise ValueError("A campaign is only about names that are in their zone")
    # To ignore a filter would be to write to more people than the list showed.
    if parameters.keys() - _NO_FILTERS or (zone is not None and not desk.is_id(zone)):
        raise ValueError("The list has a filter that a campaign cannot use")
    selection = Selection(
        labels=tuple(results.chosen["label"]),
        findings=tuple(results.chosen["finding"]),
        ranges=tuple(versions.parse(text).text for text in results.chosen["version"]),
        match_any=results.match_any,
        registrars=tuple(results.chosen["registrar"]),
        zone=None if zone is None else int(zone),
        has_search=bool(search),
        searches_holders=holders.may_see(request),
    )
    selection.domains(search)
    return selection, search


def _advice_field(label: str, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": 5, "class": "vLargeTextField"})
    return forms.CharField(label=label, max_length=_MAX_ADVICE, widget=widget, **options)


class CampaignForm(forms.ModelForm[Campaign]):
    advice = _advice_field("Advice", help_text="What is wrong, and what to do. It goes into each mail as it is.")

    class Meta:
        model = Campaign
        fields = ["title", "advice", "tell_holders", "tell_registrars"]
        widgets = {"title": forms.TextInput({"class": "vLargeTextField"})}
        help_texts = {"title": "It goes into the subject, such as “Security hole in WordPress below 6.4.3”."}
        labels = {"tell_holders": "Send each holder one mail", "tell_registrars": "Send each registrar one digest"}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        templates = NoticeTemplate.objects.filter(kind__in=(Kind.CAMPAIGN, Kind.CAMPAIGN_DIGEST), active=True)
        in_use = set(templates.values_list("language", flat=True))
        self.languages = {code: name for code, name in languages.choices() if code in in_use}
        for code, name in self.languages.items():
            initial = self.instance.translations.get(code)
            self.fields[f"advice_{code}"] = _advice_field(name, required=False, initial=initial)

    def clean_title(self) -> str:
        return " ".join(self.cleaned_data["title"].split())

    def save(self, commit: bool = True) -> Campaign:
        texts = {code: self.cleaned_data[f"advice_{code}"] for code in self.languages}
        self.instance.translations = {code: text for code, text in texts.items() if text}
        return super().save(commit)

    @property
    def fieldsets(self) -> list[Any]:
        translations = {
            "fields": [f"advice_{code}" for code in self.languages],
            "classes": [] if self.instance.translations else ["collapse"],
            "description": "A mail is in its reader's language. Without a translation, it has the advice above.",
        }
        return [(None, {"fields": self.Meta.fields}), ("The advice in other languages", translations)]
