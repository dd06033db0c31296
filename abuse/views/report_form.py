"""The public page for reporting abuse. Its answer is the same whatever we know of the domain."""

from allauth.core.internal.httpkit import get_client_ip
from django import forms
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from abuse.inbox import public_form
from abuse.models import ReportForm
from abuse.models.cases import Abuse
from abuse.suspicious.indicators import Indicator, join_spaced_dots, read_indicator
from scans.importers.rows import quote
from scans.limits import limits_in_force
from scans.probes.names import BadName, is_address
from schedules.operations.controls import current_operator

MAX_URLS = 20
_signer = signing.Signer(salt="report receipt")  # or anyone could have our page show a text of theirs


class PublicForm(forms.Form):
    urls = forms.CharField(
        label="Where is it?",
        max_length=20_000,
        widget=forms.Textarea({"rows": 4, "spellcheck": "false"}),
        help_text=f"The full address of each page, or the domain name. One on each line, up to {MAX_URLS}.",
    )
    abuse = forms.ChoiceField(
        label="What is it?",
        required=False,
        choices=[("", "I am not sure"), *((kind.value, kind.label.capitalize()) for kind in Abuse)],
    )
    description = forms.CharField(
        label="What did you see? (optional)", max_length=5000, required=False, widget=forms.Textarea({"rows": 5})
    )
    email = forms.EmailField(
        label="Your e-mail address (optional)",
        required=False,
        help_text="Only for our questions. It is not given to the domain's holder.",
    )

    def clean_urls(self) -> list[Indicator]:
        entries = [word.strip(",;<>\"'") for word in join_spaced_dots(self.cleaned_data["urls"]).split()]
        if len(entries) > MAX_URLS:
            raise forms.ValidationError(f"Give at most {MAX_URLS} addresses, and put any remarks in the field below.")
        found = []
        for entry in entries:
            try:
                found.append(read_indicator(entry))
            except BadName as error:
                raise forms.ValidationError(f"{quote(entry)} is not a web address or domain name: {error}.") from None
            if is_address(found[-1].host):
                raise forms.ValidationError(f"{quote(entry)} has no domain name. Report it to its network's operator.")
        return found


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def report_form(request: HttpRequest) -> HttpResponse:
    limits = ReportForm.current()
    if not limits.enabled:
        raise Http404
    form = PublicForm(request.POST if request.method == "POST" else None, label_suffix="")
    is_limited = form.is_valid() and not public_form.take_turn(get_client_ip(request) or "", limits)
    if form.is_valid() and not is_limited:
        values = form.cleaned_data
        receipt = public_form.submit(values["urls"], values["abuse"], values["description"], values["email"])
        return redirect(f"{request.path}?receipt={_signer.sign(receipt)}")
    context = {
        "form": form,
        "receipt": _receipt(request),
        "is_limited": is_limited,
        "operator": current_operator(),
        "days": limits_in_force()["content"],
    }
    response = render(request, "public/report.html", context, status=429 if is_limited else 200)
    if is_limited:
        response["Retry-After"] = int(public_form.WINDOW.total_seconds())
    return response


def _receipt(request: HttpRequest) -> str:
    try:
        return _signer.unsign(request.GET.get("receipt", ""))
    except signing.BadSignature:
        return ""
