"""What every page of the registrars' site shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from core.models import RegistrarAccess
from core.tokens import REGISTRARS_SHUT_OUT
from schedules.operations import controls

View = Callable[..., HttpResponse]


def page(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    context |= {"title": title, "operator": controls.current_operator()}
    return render(request, f"registrar/{template}.html", context, status=status)


def refuse(request: HttpRequest, status: int, title: str, reason: str) -> HttpResponse:
    return page(request, "refused", title, status, reason=reason)


def for_registrars(view: View) -> View:
    """Lets only a registrar's user in, and gives the view that registrar's name."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if registrar := getattr(request, "registrar", None):  # see core.signin.confinement
            return view(request, registrar, **arguments)
        if not RegistrarAccess.is_on():
            return refuse(request, 404, "Not available", REGISTRARS_SHUT_OUT)
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        return refuse(request, 403, "For registrars only", "Your account belongs to no registrar.")

    return guarded
