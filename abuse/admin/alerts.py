"""The channels that alerts go to."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from abuse import mail
from abuse.alerts import channels, events
from abuse.models import AlertChannel
from abuse.models.alerts import AlertKind
from abuse.notice_templates import MailText
from core.admin.base import AuditedAdmin
from core.alarms import clear_alarm

_TEST = MailText("zonewatch, a test", "An admin has sent this to try the channel.")


class AlertChannelForm(forms.ModelForm[AlertChannel]):
    url = forms.CharField(
        label="Or an Apprise URL",
        max_length=2000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="Such as slack://TOKEN/CHANNEL, mmosts://HOST/TOKEN, or jsons://HOST/PATH for a webhook. "
        "It is never shown again; leave it empty to keep it.",
    )
    kinds = forms.MultipleChoiceField(
        label="Alert to",
        initial=AlertKind.values,
        choices=[(kind.value, kind.label.capitalize()) for kind in AlertKind],
        widget=forms.CheckboxSelectMultiple,
    )

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if address and not mail.mailbox(address):
            raise forms.ValidationError("Give one plain e-mail address.")
        return address

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if url and not channels.is_known(url):
            raise forms.ValidationError("Apprise cannot use this URL. For a webhook, write jsons:// for https://.")
        return url

    def clean(self) -> None:
        values = self.cleaned_data
        if self.errors:
            return
        if not values["address"]:
            values["url"] = values["url"] or self.instance.url
        if bool(values["address"]) == bool(values["url"]):
            raise forms.ValidationError("Give either an e-mail address or a URL.")


@admin.register(AlertChannel)
class AlertChannelAdmin(AuditedAdmin):
    form = AlertChannelForm
    list_display = ["name", "address", "alerts_to", "enabled", "sent_at", "trouble"]
    actions = ["send_test"]

    class Media:
        css = {"all": ["zonewatch/desk.css"]}

    def get_fields(self, request: HttpRequest, obj: AlertChannel | None = None) -> Any:
        # A field that is read-only shows its value.
        may_edit = self.has_change_permission(request, obj) if obj else True
        return ["name", "address", *(["url", "kinds"] if may_edit else ["alerts_to"]), "minutes", "enabled"]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Leaves out the alerts, which may be thousands."""
        return [str(each) for each in objs], {self.opts.verbose_name_plural: len(objs)}, set(), []

    def alerts_to(self, channel: AlertChannel) -> str:
        return ", ".join(kind.label for kind in AlertKind if kind in channel.kinds)

    def changed(self, request: HttpRequest, obj: AlertChannel, verb: str) -> None:
        super().changed(request, obj, verb)
        clear_alarm(events.alarm_key(obj))  # it is raised again if the channel still fails

    @admin.action(description="Send a test message", permissions=["change"])
    def send_test(self, request: HttpRequest, queryset: QuerySet[AlertChannel]) -> None:
        for channel in queryset:
            try:
                channels.send(channel, _TEST)
                messages.success(request, f"“{channel}” has taken the test message.")
            except channels.NotDelivered as error:
                messages.error(request, f"“{channel}”: {error}")
