"""Distinguishes transient failures of the disk, the database and S3 from bugs, so that clients and jobs retry."""

import errno
import logging
from http import HTTPStatus

from django.db import InterfaceError, OperationalError

from annotations.exceptions import ServiceUnavailableError

DATABASE_ERRORS = (OperationalError, InterfaceError)
DISK_FULL_MESSAGES = ("disk is full", "No space left")  # From SQLite and PostgreSQL.

logger = logging.getLogger(__name__)


def is_storage_outage(error: BaseException) -> bool:
    """Return whether S3 was unreachable or overloaded. A missing object or a denied request is not an outage."""
    if not type(error).__module__.startswith("botocore"):  # It is installed only with the `server` extra.
        return False
    from botocore import exceptions

    if isinstance(error, exceptions.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
    return isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError)


def classify_outage(error: Exception) -> ServiceUnavailableError | None:
    """Return the 503 error for a transient failure, or None for any other exception."""
    if _is_disk_full(error):
        cause = "disk is full"
    elif isinstance(error, DATABASE_ERRORS):
        cause = "database is not answering"
    elif is_storage_outage(error):
        cause = "file storage is not answering"
    else:
        return None
    logger.error("Responding with 503: %s", error)
    return ServiceUnavailableError(f"The server's {cause}. Try again later.")


def _is_disk_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, OperationalError) and any(message in str(error) for message in DISK_FULL_MESSAGES)
