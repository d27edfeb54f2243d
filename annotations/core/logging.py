"""Tags each log record with the id of the request or job that produced it."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.http import HttpRequest, HttpResponse

REQUEST_ID_LENGTH = 12

_correlation_id: ContextVar[str] = ContextVar("correlation_id", default="-")
logger = logging.getLogger(__name__)


@contextmanager
def log_context(correlation_id: str) -> Iterator[None]:
    """Tag the records logged inside the block with `correlation_id`, such as "job 12"."""
    token = _correlation_id.set(correlation_id)
    try:
        yield
    finally:
        _correlation_id.reset(token)


class CorrelationIdFilter(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        # Django logs a failed response after the middleware has returned, with the request in the record.
        request = getattr(record, "request", None)
        record.correlation_id = getattr(request, "correlation_id", None) or _correlation_id.get()
        return True


def request_id_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def handle_request(request: HttpRequest) -> HttpResponse:
        request_id = uuid.uuid4().hex[:REQUEST_ID_LENGTH]
        start_time = time.perf_counter()
        request.correlation_id = correlation_id = f"request {request_id}"  # type: ignore[attr-defined]
        with log_context(correlation_id):
            response = get_response(request)
            # Log the route, because the path can contain an invitation or reset token.
            route = request.resolver_match.route if request.resolver_match else "(no route)"
            duration_ms = 1000 * (time.perf_counter() - start_time)
            logger.info("%s /%s: %s in %.0f ms", request.method, route, response.status_code, duration_ms)
        response.headers["X-Request-ID"] = request_id
        return response

    return handle_request
