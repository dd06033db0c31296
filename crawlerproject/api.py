"""The REST API: the `router` of each app's `api` package, under one root."""

from importlib import import_module
from typing import Any

from django.apps import apps
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.module_loading import module_has_submodule
from ninja import NinjaAPI
from ninja.errors import AuthenticationError
from ninja.openapi.docs import DocsBase

from crawlerproject.api_contract import StrictApi


class LocalDocs(DocsBase):
    """Serves the API's documentation from local files. Ninja's page uses a CDN unless ninja is an installed app."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        options = {"url": self.get_openapi_url(api, kwargs), "deepLinking": True, "validatorUrl": None}
        return render(request, "api/docs.html", {"options": options})


api = StrictApi(
    title="zonewatch",
    version=settings.ZONEWATCH_VERSION,
    description="Send `Authorization: Bearer TOKEN`. Tokens are made in the admin, or with `zonewatch token`.",
    urls_namespace="api",
    docs=LocalDocs(),
    auth=lambda request: None,  # a route that does not say what it needs is closed
)


@api.exception_handler(AuthenticationError)
def ask_for_token(request: HttpRequest, error: Any) -> HttpResponse:
    detail = "Send a valid token as `Authorization: Bearer TOKEN`."
    response = api.create_response(request, {"detail": detail}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


for _app in apps.get_app_configs():
    if (
        _app.name != "crawlerproject"
        and not _app.name.startswith("django")
        and module_has_submodule(_app.module, "api")
    ):
        api.add_router("", import_module(f"{_app.name}.api").router)
