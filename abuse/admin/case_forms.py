from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q

from abuse.models import Recipient
from abuse.models.cases import Abuse, Origin, Verdict

MAX_NOTE = 10_000


class NoteForm(forms.Form):
    note = forms.CharField(max_length=MAX_NOTE, required=False, widget=forms.Textarea({"rows": 2}))


class VerdictForm(NoteForm):
    verdict = forms.ChoiceField(choices=Verdict.choices)
    abuse = forms.ChoiceField(label="If confirmed, it is", choices=[("", "as flagged"), *Abuse.choices], required=False)
    origin = forms.ChoiceField(label="Origin", choices=[("", "as each case says"), *Origin.choices], required=False)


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
