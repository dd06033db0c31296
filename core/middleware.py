"""Explains a wrong encryption key, in place of a bare server error."""

import logging

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from core.encryption import WrongKey

log = logging.getLogger(__name__)


class WrongKeyMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, WrongKey):
            return None
        log.error("%s", error)
        return HttpResponse(f"{error}\n", status=503, content_type="text/plain; charset=utf-8")
