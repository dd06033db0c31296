"""The pages on which a registrar's user manages tokens and the password."""

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from core import tokens
from core.accounts import auditing_user
from core.models import Token
from reports.registrars.pages import page

SCOPES = ("read", "cases")


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="What will use it")
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=tokens.LONGEST, required=False, help_text="Empty: never."
    )


def _user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def manage_tokens(request: HttpRequest, registrar: str) -> HttpResponse:
    user = _user(request)
    form = TokenForm(request.POST if request.method == "POST" else None)
    secret = ""
    if form.is_valid():
        _, secret = tokens.issue(user, scopes=SCOPES, actor=str(user), **form.cleaned_data)
        form = TokenForm()
    own = Token.objects.filter(user=user).order_by("-pk")
    example = request.build_absolute_uri("/api/v1/registrar/faults")
    return page(request, "tokens", "API tokens", form=form, secret=secret, tokens=own, example=example)


@require_POST
def revoke_token(request: HttpRequest, registrar: str, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, user=request.user, pk=pk)
    tokens.revoke(token, str(request.user))
    messages.success(request, f"{token} is revoked.")
    return redirect("registrar:tokens")


@sensitive_post_parameters()
def change_password(request: HttpRequest, registrar: str) -> HttpResponse:
    user = _user(request)
    form = PasswordChangeForm(user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return page(request, "password", "Change password", form=form)
    with auditing_user(str(user), user.pk):
        form.save()
    update_session_auth_hash(request, user)
    messages.success(request, "Your password is changed.")
    return redirect("registrar:scorecard")
