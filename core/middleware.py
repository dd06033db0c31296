"""Corrects two kinds of reply for the whole site."""

import logging

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils.deprecation import MiddlewareMixin

from core.encryption import WrongKey

log = logging.getLogger(__name__)


class HeadMiddleware(MiddlewareMixin):
    """Drops the body of a reply to HEAD. Django leaves that to the server, and waitress to the application."""

    def process_response(
        self, request: HttpRequest, response: HttpResponse | StreamingHttpResponse
    ) -> HttpResponse | StreamingHttpResponse:
        if request.method != "HEAD":
            return response
        if isinstance(response, StreamingHttpResponse):
            response.streaming_content = []
        else:
            response.content = b""
        return response


class WrongKeyMiddleware(MiddlewareMixin):
    """Explains a wrong encryption key, in place of a bare server error."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, WrongKey):
            return None
        log.error("%s", error)
        return HttpResponse(f"{error}\n", status=503, content_type="text/plain; charset=utf-8")
