"""Makes every POST form idempotent: a double click, a reload or Back never repeats its effect."""

import hashlib
import json
import time
from datetime import timedelta
from http import HTTPStatus

from django.contrib import messages
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotations.accounts.models import FormSubmission
from annotations.core.middleware import FormErrorRedirect, RequestHandler, build_outage_response

RETENTION_PERIOD = timedelta(days=14)  # The session's lifetime.
DOUBLE_CLICK_INTERVAL = timedelta(seconds=2)
WAIT_TIMEOUT = timedelta(seconds=60)
POLL_INTERVAL_SECONDS = 0.1


class IdempotentFormMiddleware:
    """Process each submission of a signed-in user once, and redirect a duplicate to the original's result.

    Django masks the CSRF token differently on each render, so equal tokens and values identify a duplicate, and forms
    need no field of their own. A view signals success with a redirect, or with 201 if its page shows a secret.
    Any other response releases the key, so that the same values can be submitted again.
    """

    def __init__(self, get_response: RequestHandler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            return self._process_once(request) if _is_form_submission(request) else self.get_response(request)
        except DatabaseError as error:
            if response := build_outage_response(error):
                return response
            raise

    def _process_once(self, request: HttpRequest) -> HttpResponse:
        idempotency_key = _compute_idempotency_key(request)
        while True:
            submission, created = FormSubmission.objects.get_or_create(idempotency_key=idempotency_key)
            if created:
                return self._process_submission(request, submission)
            if submission.redirect_url or timezone.now() - submission.created_at > WAIT_TIMEOUT:
                return _redirect_duplicate(request, submission)
            time.sleep(POLL_INTERVAL_SECONDS)

    def _process_submission(self, request: HttpRequest, submission: FormSubmission) -> HttpResponse:
        response = self.get_response(request)
        if response.status_code == HTTPStatus.CREATED:
            submission.redirect_url = request.get_full_path()
        elif isinstance(response, HttpResponseRedirect) and not isinstance(response, FormErrorRedirect):
            submission.redirect_url = response.url
        else:
            submission.delete()
            return response
        submission.save(update_fields=["redirect_url"])
        FormSubmission.objects.filter(created_at__lt=timezone.now() - RETENTION_PERIOD).delete()
        return response


def _is_form_submission(request: HttpRequest) -> bool:
    return (
        request.method == "POST"
        and not request.path.startswith("/api/")
        and request.user.is_authenticated
        and "csrfmiddlewaretoken" in request.POST
    )


def _compute_idempotency_key(request: HttpRequest) -> str:
    """Return an HMAC, because the values can include a password."""
    file_hashes = []
    for _, files in request.FILES.lists():
        for file in files:
            file_hash = hashlib.sha256()
            for chunk in file.chunks():
                file_hash.update(chunk)
            file_hashes.append(file_hash.hexdigest())
            file.seek(0)
    content = json.dumps([request.user.pk, request.get_full_path(), list(request.POST.lists()), file_hashes])
    return salted_hmac("gusset.form", content, algorithm="sha256").hexdigest()


def _redirect_duplicate(request: HttpRequest, submission: FormSubmission) -> HttpResponse:
    if timezone.now() - submission.created_at > DOUBLE_CLICK_INTERVAL:
        messages.warning(request, "This form was already submitted, so it was not processed again.")
    return HttpResponseRedirect(submission.redirect_url or "/")
