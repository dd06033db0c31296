from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q

from abuse import attachments
from abuse.case_details import MAX_LISTED
from abuse.case_urls import urls_of
from abuse.models import Case, CaseUrl, Recipient
from abuse.models.cases import Abuse, Origin, Verdict

MAX_NOTE = 10_000


class NoteForm(forms.Form):
    note = forms.CharField(max_length=MAX_NOTE, required=False, widget=forms.Textarea({"rows": 2}))


class VerdictForm(NoteForm):
    verdict = forms.ChoiceField(choices=Verdict.choices)
    abuse = forms.ChoiceField(label="If confirmed, it is", choices=[("", "as flagged"), *Abuse.choices], required=False)
    origin = forms.ChoiceField(label="Origin", choices=[("", "as each case says"), *Origin.choices], required=False)


class AttachForm(forms.Form):
    file = forms.FileField(label="A screenshot, a saved page or a text")
    url = forms.ModelChoiceField(CaseUrl.objects.none(), label="It shows", required=False)
    note = forms.CharField(label="Where it came from", max_length=2000, required=False)

    def __init__(self, case: Case, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.label_suffix = ""
        self.auto_id = "attach_%s"
        url: Any = self.fields["url"]
        url.queryset = case.urls.all()
        listed = [(each.pk, each.url[:100]) for each in urls_of(case)[:MAX_LISTED]]
        url.widget.choices = [*listed, ("", "the case as a whole")]

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > attachments.MAX_BYTES:
            raise forms.ValidationError(attachments.TOO_LARGE)
        return self.cleaned_data["file"]


class PlanForm(forms.Form):
    owner = forms.ModelChoiceField(User.objects.none(), required=False, empty_label="nobody")
    deadline = forms.DateTimeField(
        label="Deadline (UTC)", widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
    )
    on_hold = forms.BooleanField(required=False)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.label_suffix = ""
        may_decide = Q(is_superuser=True) | Q(user_permissions__codename="change_case")
        may_decide |= Q(groups__permissions__codename="change_case")
        analysts = User.objects.filter(may_decide, is_active=True, is_staff=True)
        owner: Any = self.fields["owner"]
        owner.queryset = analysts.distinct().order_by("username")


class HandOverForm(forms.Form):
    recipient = forms.ModelChoiceField(Recipient.objects.filter(active=True), widget=forms.HiddenInput)
    ground = forms.CharField(max_length=MAX_NOTE, widget=forms.Textarea({"rows": 2}))
