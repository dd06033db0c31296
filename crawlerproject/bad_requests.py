"""Says why a request was refused, where Django would answer with a bare 400."""

from django.conf import settings
from django.contrib.admin.exceptions import DisallowedModelAdminLookup
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        return _refuse(request, 413, f"The text is larger than {limit} MiB. Upload it as a file, or send it in parts.")
    if isinstance(exception, TooManyFieldsSent):
        limit = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
        return _refuse(request, 413, f"The request has more than {limit} fields. Send it in parts.")
    if isinstance(exception, DisallowedModelAdminLookup):
        return _refuse(request, 400, "This list has no such filter. Use the filters beside it.")
    return defaults.bad_request(request, exception)


def _refuse(request: HttpRequest, status: int, reason: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status)
    return HttpResponse(reason, status=status, content_type="text/plain; charset=utf-8")
