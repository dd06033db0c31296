"""The login page of staff and registrars. It hands the user to allauth, which asks for the second factor."""

from typing import Any

from allauth.account.utils import perform_login
from django.conf import settings
from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import views as auth_views
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpResponse

from core.models import Membership, RegistrarAccess
from core.signin import lockout
from core.tokens import REGISTRARS_SHUT_OUT


class LoginForm(AdminAuthenticationForm):
    error_messages = {
        **AdminAuthenticationForm.error_messages,
        "invalid_login": "Please enter the correct username and password. Both are case-sensitive.",
    }

    def confirm_login_allowed(self, user: User) -> None:
        if not Membership.registrar_of(user.pk):
            super().confirm_login_allowed(user)
        elif not RegistrarAccess.is_on():
            raise ValidationError(REGISTRARS_SHUT_OUT, code="shut_out")

    def clean(self) -> dict[str, Any]:
        assert self.request
        # Counted before the slow check of the password, so that guesses made at once all count.
        attempts = lockout.count_attempt(self.request, self.cleaned_data.get("username", ""))
        cleaned = super().clean()
        if self.get_user():
            for attempt in attempts:
                attempt.rollback()
        return cleaned


class LoginView(auth_views.LoginView):
    form_class = LoginForm
    template_name = "admin/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        page = {
            "title": "Log in",
            "app_path": self.request.get_full_path(),
            "username": self.request.user.get_username(),
            "has_provider": bool(settings.ZONEWATCH_OIDC),
        }
        return super().get_context_data(**kwargs) | admin.site.each_context(self.request) | page

    def form_valid(self, form: Any) -> HttpResponse:
        user = form.get_user()
        response: HttpResponse = perform_login(self.request, user, redirect_url=self.get_success_url())
        lockout.remember_browser(response, user.username)
        return response
