from collections.abc import Callable
from http import HTTPStatus

from django.contrib import messages
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from annotations.core.outages import classify_outage
from annotations.exceptions import GussetError

type RequestHandler = Callable[[HttpRequest], HttpResponse]


def verify_host_middleware(get_response: RequestHandler) -> RequestHandler:
    """Reject a Host that is not in `ALLOWED_HOSTS` with the remedy, which Django's own 400 page omits."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        try:
            request.get_host()
        except DisallowedHost:
            message = (
                f"Gusset does not serve the host {request.headers.get('Host')!r}. To allow it, add its name, without "
                "the port, to the environment variable GUSSET_ALLOWED_HOSTS and restart the server.\n"
            )
            return HttpResponse(message, "text/plain; charset=utf-8", status=HTTPStatus.BAD_REQUEST)
        return get_response(request)

    return handle_request


def verify_user_header_middleware(get_response: RequestHandler) -> RequestHandler:
    """Reject a request whose `X-Gusset-User` is not the session's user, so that unsent work never changes author."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        declared_key = request.headers.get("X-Gusset-User")
        if declared_key and declared_key != getattr(request.user, "browser_key", None):
            error = {"code": "not_authenticated", "detail": "You have been signed out."}
            return JsonResponse(error, status=HTTPStatus.UNAUTHORIZED)
        return get_response(request)

    return handle_request


def build_outage_response(exception: Exception) -> HttpResponse | None:
    """Return a 503 that needs no database, if `exception` comes from an outage."""
    outage = classify_outage(exception)
    return HttpResponse(str(outage), "text/plain; charset=utf-8", status=outage.status) if outage else None


class FormErrorRedirect(HttpResponseRedirect):
    """A redirect to the page of a form that was rejected."""


class ErrorResponseMiddleware(MiddlewareMixin):
    """Turn a `GussetError` into an error page or, for a form, into a message on the form's page.

    There, `forms.ts` restores the submitted values and moves the message into the form.
    """

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if response := build_outage_response(exception):
            return response
        if not isinstance(exception, GussetError):
            return None
        referrer = request.headers.get("Referer", "")
        if request.method == "POST" and url_has_allowed_host_and_scheme(referrer, request.get_host()):
            messages.error(request, str(exception))
            return FormErrorRedirect(referrer)
        return render(request, "error.html", {"reason": str(exception)}, status=exception.status)
