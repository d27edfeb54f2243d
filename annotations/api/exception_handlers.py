"""One error shape for the whole API: {"code", "detail"}, and "fields" for validation errors."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import Http404
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response

from annotations.core.outages import classify_outage
from annotations.core.serialization import format_errors
from annotations.exceptions import GussetError

# Django answers these with a page that names no cause.
LIMIT_MESSAGES: dict[type[Exception], str] = {
    TooManyFilesSent: f"One request holds {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files at most. Send a zip.",
    TooManyFieldsSent: f"One request holds {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields at most.",
    RequestDataTooBig: f"A request's text is {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB at most.",
}


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # It reads the settings that name this module.

    error = classify_outage(error) or error
    if isinstance(error, GussetError):
        return Response({"code": error.code, "detail": str(error)}, status=error.status)
    if message := LIMIT_MESSAGES.get(type(error)):
        return Response({"code": "too_large", "detail": message}, status=400)
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, ValidationError):
        response.data = {"code": "invalid", "detail": " ".join(format_errors(error.detail)), "fields": error.detail}
    elif isinstance(error, Http404):
        response.data = {"code": "not_found", "detail": "It doesn't exist, or you aren't a member of its project."}
    else:
        response.data = {"code": response.data["detail"].code, "detail": response.data["detail"]}
    return response
