"""Keeps the session of a registrar's user to the registrars' site, whatever groups or status that user has."""

from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin

from core.models import Membership, RegistrarAccess
from core.tokens import REGISTRARS_SHUT_OUT

_OWN_PATHS = ("/registrar/", "/accounts/")


class ConfinementMiddleware(MiddlewareMixin):
    """Sets `request.registrar`. On any other page than its own, a registrar's user counts as not signed in."""

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        assert request.resolver_match
        if not (registrar := Membership.registrar_of(request.user.pk)):
            return None
        is_own_page = request.path_info.startswith(_OWN_PATHS)
        is_admin_page = request.resolver_match.app_name == "admin"
        if not RegistrarAccess.is_on():
            auth.logout(request)
            if not (is_own_page or is_admin_page):
                return None
            messages.error(request, REGISTRARS_SHUT_OUT)
            return redirect("admin:login")
        if is_own_page:
            request.registrar = registrar  # type: ignore[attr-defined]
            return None
        request.user = AnonymousUser()
        is_signing_in = request.resolver_match.view_name == "admin:login" and request.method == "POST"
        return redirect("registrar:scorecard") if is_admin_page and not is_signing_in else None
